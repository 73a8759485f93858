"""A repository's projects as one suite: finding them, their environments, and cached results."""
