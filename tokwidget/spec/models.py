"""The vocabularies, and how each cuts a piece into tokens."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

MAX_ID = 2**24 - 1


@dataclass(frozen=True, eq=False)
class BPE:
    vocab: Mapping[str, int] = field(repr=False)
    # A row per merge: left id, right id, merged id, rank. The lowest rank merges first, then the
    # leftmost. Ranks may tie; of two rows for one pair the later counts.
    merges: NDArray[np.int32] = field(repr=False)
    unk_token: str | None = None
    continuing_subword_prefix: str = ""
    end_of_word_suffix: str = ""
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False
    # Kept for a writer. Encoding applies every merge, or with 1 none.
    dropout: float = 0


@dataclass(frozen=True, eq=False)
class WordPiece:
    vocab: Mapping[str, int] = field(repr=False)
    unk_token: str
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: int = 100


@dataclass(frozen=True, eq=False)
class WordLevel:
    vocab: Mapping[str, int] = field(repr=False)
    unk_token: str | None
    # The vocabulary file is missing: a character outside `vocab` has no id, and is not unknown.
    incomplete: bool = False


@dataclass(frozen=True, eq=False)
class Unigram:
    pieces: list[str] = field(repr=False)
    scores: NDArray[np.float64] = field(repr=False)
    unk_id: int | None
    byte_fallback: bool = False
    # Pieces that never match their own spelling, as SentencePiece's control and byte pieces.
    unmatched: frozenset[int] = field(default=frozenset(), repr=False)
    # The score of an unknown character. None is the lowest of all scores, minus 10.
    unk_score: float | None = field(default=None, repr=False)


Model = BPE | WordPiece | WordLevel | Unigram
