"""Records the calls that tests make, varies them, and compares what two versions answer."""
