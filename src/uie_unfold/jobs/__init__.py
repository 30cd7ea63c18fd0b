"""Whole pieces of work, shared by the command line and the studio."""
