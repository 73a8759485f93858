"""Each module measures one row of the table in docs/speed.md, beside its peer."""
