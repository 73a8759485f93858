"""One file for each phase. A phase does a step of work, and names the phase that comes next."""
