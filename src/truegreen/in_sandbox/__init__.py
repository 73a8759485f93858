"""Code that runs in the sandbox, in the project's interpreter: Python 3.9+, the standard library, pytest."""
