"""A change to Python code as the rules read it: its modules, constants and test values."""
