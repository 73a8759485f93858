"""Talks to models behind a server: finds it, sends requests, and classifies and retries failures."""
