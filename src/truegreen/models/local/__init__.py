"""Runs `local:` open-weight models in this process. Only `model` can be imported without the extra."""
