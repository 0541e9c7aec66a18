"""Drawn pictures, for demonstrations, tests and training. None holds a real pixel."""
