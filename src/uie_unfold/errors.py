"""The one exception that stands for a user's mistake."""


class UserError(Exception):
    """A problem with the user's input. The message gives the cause and, if any, the way out."""


def explain(error: BaseException) -> str:
    """One line about an error, to follow the name of the file that it concerns."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, MemoryError):
        return "needs more memory than is free."
    if reason := getattr(error, "strerror", None):
        return f"{reason}."
    return " ".join(f"{type(error).__name__}: {error}".split())
