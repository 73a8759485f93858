"""A test-driven coding agent whose "done" can be trusted."""
