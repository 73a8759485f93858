"""Parse a change to Python code for the rules: its modules, constants and test values."""
