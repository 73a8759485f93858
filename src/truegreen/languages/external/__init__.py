"""Holds the base that each language other than Python builds on to drive its test runner."""
