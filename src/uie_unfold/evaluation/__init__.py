"""Scoring methods against references. Needs the `train` extra."""
