"""Test runners and syntax, one folder for each language."""
