"""How probable a claim about one or two series is on the data."""
