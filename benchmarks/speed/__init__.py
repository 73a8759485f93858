"""Each module measures one row of the table in docs/measurements.md, beside its peer."""
