"""The exception that users catch, and the check that all integer arguments share."""

import operator
from typing import Any


class TokwidgetError(Exception):
    """A file, a text or an argument cannot be used. The message gives the cause and the way out."""


def whole_number(value: Any, argument: str) -> int:
    """Takes numpy's integers too, but no bool: `max_length=True` is a slip."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{argument} must be an int, not {type(value).__name__}.")
    return operator.index(value)
