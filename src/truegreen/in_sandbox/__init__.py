"""Holds the code that runs in the project's interpreter, on Python 3.9+, the standard library and pytest."""
