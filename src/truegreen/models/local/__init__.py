"""`local:`, an open-weight model that runs in this process. Only `model` can be imported without the extra."""
