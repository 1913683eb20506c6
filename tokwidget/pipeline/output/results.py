"""What the pipeline reports: one text's trace, a batch's tokens, a model's steps on a word."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec


class Fate(IntEnum):
    """What became of a source character. The greatest that fits counts."""

    KEPT = 0
    CHANGED = 1
    DROPPED = 2
    UNKNOWN = 3


def is_lost(fates: NDArray[np.uint8], is_space: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whitespace has a fate too, but never counts as lost."""
    return (fates >= Fate.DROPPED) & ~is_space


class PreToken(NamedTuple):
    """A pre-token after some stage, and its span in the source."""

    text: str
    start: int
    end: int
    added_id: int | None = None


class StageText(NamedTuple):
    """The text after one stage. `component` is None for the stages that extract added tokens."""

    role: Literal["added_tokens", "normalizer", "pre_tokenizer"]
    name: str
    component: spec.Normalizer | spec.PreTokenizer | None
    pre_tokens: list[PreToken]


@dataclass
class TextTokens:
    """One text's tokens, before truncation, offset trimming and templates."""

    # An id of -1 means that the files do not say.
    ids: list[int]
    tokens: list[str]
    offsets: list[tuple[int, int]]
    # Indexes the last stage's pre-tokens.
    word_ids: list[int]
    # No source character produced the token.
    inserted: list[bool]
    # None produced its first character.
    prefixed: list[bool]


@dataclass
class Trace(TextTokens):
    """A text's tokens, and what became of the text on the way."""

    # Per source character.
    fates: NDArray[np.uint8]
    is_space: NDArray[np.bool_]
    # For a dropped character, the index in `Pipeline.stage_names` of the stage that dropped it;
    # one past the last means the model.
    dropped_by: NDArray[np.int16]
    # The same for the first stage that rewrote or dropped a character that is not kept. It is -1
    # for a kept one, and for one that reached the model as written.
    changed_by: NDArray[np.int16]
    # Parallel to `Pipeline.stage_names`; empty unless asked for.
    stages: list[StageText]

    @property
    def lost(self) -> NDArray[np.bool_]:
        return is_lost(self.fates, self.is_space)


class BatchTokens(NamedTuple):
    """A batch's tokens and losses, without the tokens that a template adds."""

    # Document d has ids[first[d]:first[d + 1]].
    # A token that has no id is `Pipeline.id_limit` plus its code point.
    ids: NDArray[np.int32]
    first: NDArray[np.int32]
    # A row per lost character, in order: its document, its place there, its code point, its fate.
    lost_documents: NDArray[np.int32]
    lost_places: NDArray[np.int32]
    lost_characters: NDArray[np.int32]
    lost_fates: NDArray[np.uint8]
    # By document: the pre-tokens that reach the model plus the added tokens found, and the line
    # breaks that its known tokens hold.
    pre_tokens: NDArray[np.int32]
    kept_newlines: NDArray[np.int32]


class Words(NamedTuple):
    """The model's ids for many words: word w has ids[first[w]:first[w + 1]]."""

    ids: NDArray[np.int32]
    first: NDArray[np.int32]


# Positions below count the characters of the word as the model sees it.


class MergeNode(NamedTuple):
    """A node of a BPE merge tree. A leaf has no rank and no children."""

    id: int
    start: int
    end: int
    rank: int | None = None
    left: "MergeNode | None" = None
    right: "MergeNode | None" = None


class MergeSteps(NamedTuple):
    """A tree per token. `whole` says that `ignore_merges` took the word from the vocabulary."""

    trees: list[MergeNode]
    whole: bool


class Attempt(NamedTuple):
    """One longest-match search: `id` is None if no entry starts at `start`."""

    start: int
    end: int
    id: int | None
    # The shorter entries that matched too, as (end, id).
    shorter: list[tuple[int, int]]


class MatchSteps(NamedTuple):
    """WordPiece's searches, or WordLevel's one."""

    attempts: list[Attempt]
    too_long: bool = False


class Edge(NamedTuple):
    start: int
    end: int
    id: int
    score: float
    chosen: bool


class PathSteps(NamedTuple):
    """Every pre-token that Unigram weighed, and the chosen path's total score."""

    edges: list[Edge]
    score: float


Steps = MergeSteps | MatchSteps | PathSteps
