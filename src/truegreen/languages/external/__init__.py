"""Driving a test runner that is not Python's: the base that each such language fills in."""
