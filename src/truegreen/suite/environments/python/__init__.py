"""Python environments: reading what a project declares, installing it with uv, and building the project."""
