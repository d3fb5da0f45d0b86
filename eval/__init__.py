"""Evaluation suites, their metrics and their baselines."""
