"""Judge Python code by its answers to inputs that no test holds."""
