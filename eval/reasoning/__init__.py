"""The reasoning suite."""
