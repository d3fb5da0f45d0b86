"""The language model with series spliced among its text."""
