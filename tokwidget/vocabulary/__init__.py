"""A tokenizer's tokens: their tables, what they stand for, and how they were built."""

from tokwidget.vocabulary.spelling import FALLBACK_BYTES, Spelling, readable
from tokwidget.vocabulary.tables import Vocabulary

__all__ = ["FALLBACK_BYTES", "Spelling", "Vocabulary", "readable"]
