"""Makes the probes of a live service, on the host and within what the user has named."""
