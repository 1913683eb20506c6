"""The exception that users catch."""


class TokwidgetError(Exception):
    """A file, a text or an argument cannot be used. The message gives the cause and the way out."""
