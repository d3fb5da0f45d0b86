"""Words for times to come."""
