"""Models behind a server: where it is, how its failures are sorted and retried, and the clients."""
