"""The calls that the model writes, and the operations that answer them on the raw data."""
