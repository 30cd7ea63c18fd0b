"""Colour spaces and CIELAB."""
