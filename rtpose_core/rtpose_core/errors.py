"""The one error that users are meant to read."""


class InputError(Exception):
    """A file, message or option cannot be used. The text names the cause and, if there is one, the remedy."""
