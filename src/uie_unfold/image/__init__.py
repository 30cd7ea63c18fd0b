"""Pixels in memory: their planes, orientation, thumbnails and framing."""
