"""Forecasts: a numerical prior, three agents that read text, and the decoder that makes the paths."""

COUNT = 64
"""Sample paths, unless more or fewer are asked for."""
