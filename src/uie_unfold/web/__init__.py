"""The pages that are served on loopback: the studio, the blind study and the live view."""
