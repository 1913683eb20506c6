"""The vocabularies, and how each splits a word into tokens."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_ID = 2**24 - 1


@dataclass(frozen=True, eq=False)
class Merges:
    """BPE's merges. The lowest rank merges first, then the leftmost.

    Ranks may tie, and of two merges of one pair the later counts. `merges[where]` selects some,
    as with an array, and `+` joins two lists.
    """

    # Left id, right id, merged id, rank. The properties are views of it.
    rows: NDArray[np.int32]

    @classmethod
    def of(
        cls, left: ArrayLike, right: ArrayLike, merged: ArrayLike, rank: ArrayLike | None = None
    ) -> "Merges":
        """Without `rank`, they rank in the order given."""
        rank = np.arange(np.size(left)) if rank is None else rank
        return cls(np.stack([left, right, merged, rank], 1, dtype=np.int32, casting="unsafe"))

    @property
    def left(self) -> NDArray[np.int32]:
        return self.rows[:, 0]

    @property
    def right(self) -> NDArray[np.int32]:
        return self.rows[:, 1]

    @property
    def merged(self) -> NDArray[np.int32]:
        return self.rows[:, 2]

    @property
    def rank(self) -> NDArray[np.int32]:
        return self.rows[:, 3]

    @property
    def pairs(self) -> NDArray[np.int32]:
        """A row per merge: left and right."""
        return self.rows[:, :2]

    @property
    def ids(self) -> NDArray[np.int32]:
        """A row per merge: left, right and merged."""
        return self.rows[:, :3]

    def ranked(self, rank: ArrayLike | None = None) -> "Merges":
        """With other ranks; by default their places."""
        return Merges.of(self.left, self.right, self.merged, rank)

    def by_rank(self) -> "Merges":
        return self[np.argsort(self.rank, kind="stable")]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Merges) and np.array_equal(self.rows, other.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, where: Any) -> "Merges":
        return Merges(self.rows[where])

    def __add__(self, later: "Merges") -> "Merges":
        return Merges(np.concatenate([self.rows, later.rows]))


NO_MERGES = Merges.of([], [], [])


@dataclass(frozen=True, eq=False)
class BPE:
    vocab: Mapping[str, int] = field(repr=False)
    merges: Merges = field(repr=False)
    unk_token: str | None = None
    continuing_subword_prefix: str = ""
    end_of_word_suffix: str = ""
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False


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
