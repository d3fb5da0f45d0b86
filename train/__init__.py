"""Recipes, and the training stages that run them."""
