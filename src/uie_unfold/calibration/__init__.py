"""Corrections measured on a colour chart or a grey card."""
