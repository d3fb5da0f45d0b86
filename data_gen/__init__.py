"""Synthetic series with exact attributes, and the questions and answers made from them."""
