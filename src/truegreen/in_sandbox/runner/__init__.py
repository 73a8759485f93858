"""Runs pytest in a fork server, and reports each test with its coverage."""
