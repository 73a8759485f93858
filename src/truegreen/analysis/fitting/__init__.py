"""Finds code that games its tests: by its syntax, and by what it answers to other inputs."""
