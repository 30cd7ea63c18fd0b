"""The one exception that stands for a user's mistake."""


class UserError(Exception):
    """A problem with the user's input. The message gives the cause and, if any, the way out."""
