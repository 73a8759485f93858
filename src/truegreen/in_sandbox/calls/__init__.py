"""Records the tests' calls into the project, and makes them again with other inputs."""
