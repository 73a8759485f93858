"""What a version of a project is tested with: its dependencies, and what its build makes."""
