"""Recipes, sampling, the training loop and export."""
