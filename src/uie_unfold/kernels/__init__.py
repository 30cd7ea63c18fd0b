"""Vector loops over pixels: writing them, compiling them, and sharing them among threads."""
