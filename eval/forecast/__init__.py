"""The forecast suite."""
