"""The one exception whose message is meant for the user."""


class InputError(Exception):
    """A file, setting or course that cannot be used. The message is one line that names the cause."""
