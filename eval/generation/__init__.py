"""Suites for generating and editing series from text."""
