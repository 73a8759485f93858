"""Drives a run as a small state graph, and journals every step."""
