"""Thin shells over the assistant."""
