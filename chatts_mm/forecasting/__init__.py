"""Forecasts: a numerical prior, three agents that read text, and the decoder that makes the paths."""
