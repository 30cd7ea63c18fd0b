"""The work on one photo, clip, feed or survey."""
