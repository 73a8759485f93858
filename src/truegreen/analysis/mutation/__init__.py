"""Makes small faults in changed code, which a good test would notice."""
