"""Adapts each language's test runners and syntax to one protocol, in a folder for each language."""
