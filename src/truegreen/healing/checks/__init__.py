"""Finds, runs and reports a repository's checks of a live service."""
