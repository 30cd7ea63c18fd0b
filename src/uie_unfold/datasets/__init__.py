"""Paired pictures on disk: finding, pairing and splitting them."""
