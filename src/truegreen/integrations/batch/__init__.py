"""Do many `run` and `verify` tasks, on this machine's cores or on a Dask cluster."""
