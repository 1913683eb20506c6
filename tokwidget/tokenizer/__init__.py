"""The tokenizer that users load and hold, and the way in for the rest of the package."""

from tokwidget.tokenizer.public import Tokenizer, internals

__all__ = ["Tokenizer", "internals"]
