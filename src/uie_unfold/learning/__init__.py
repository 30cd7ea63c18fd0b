"""A model learned from the edits that a user made."""
