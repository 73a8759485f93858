"""Find out what a change does, and whether it is fitted to its tests."""
