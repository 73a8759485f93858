"""Judge the last commits of real repositories, and compare with their own suites. See docs/history.md."""
