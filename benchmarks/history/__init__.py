"""Judge real commits, and compare with their own suites. See docs/measurements.md."""
