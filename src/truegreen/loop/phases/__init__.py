"""Holds one module for each phase. Its `step` does the work and returns the phase that comes next."""
