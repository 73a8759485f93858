"""`local:`, an open-weight model in this process. Only `model` can be imported without the extra."""
