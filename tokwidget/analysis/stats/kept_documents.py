"""The few documents that a pass keeps, to show what its figures come from.

They are the longest, the costliest and those that lose the most, and for each character that a
tokenizer loses, the first passage that loses it.
"""

import bisect
import functools
import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.analysis.stats.batch_counter import Locator, lost_values
from tokwidget.analysis.stats.document_table import Figures
from tokwidget.corpus import Conversation, CorpusBatch, Place
from tokwidget.corpus.sparse_counts import Integers
from tokwidget.kernels import ranking
from tokwidget.kernels.memory import Ints
from tokwidget.pipeline.engine import Pipeline
from tokwidget.pipeline.output.results import BatchTokens, Fate
from tokwidget.pipeline.text.batch import Batch

EXCERPT_BYTES = 4096
KEPT_PER_LIST = 5
# Later groups compete only in the lists of the whole corpus, which bounds the memory.
RANKED_GROUPS = 256
# Characters that are first lost later than this many others have no passage.
MOST_PASSAGES = 4096
MEASURES = {"fertility": ranking.FERTILITY, "loss": ranking.LOSS, "length": ranking.LENGTH}
# The depth of a conversation that has no answer.
NEVER = 2**31 - 1
_NOBODY = -1
# The deepest answers are all listed. Below them, one for each bin of the histogram is enough.
_DEEPEST = 10
_WITHOUT_ANSWER = 3
# A passage ends with its word, if that is near.
_PASSAGE = re.compile(r".{1,1000}\S{0,200}", re.DOTALL)


class DocumentFigures(NamedTuple):
    """Under one tokenizer. The length of a missing document is -1."""

    words: int
    visible: int
    tokens: int
    lost: int
    length: int
    # Of a conversation with a mask: the least limit that leaves it an assistant token.
    depth: int = -1


# From a document's place to its start, whether that is all of it, and its conversation.
Excerpts = Callable[[int], tuple[str, bool, Conversation | None]]


class Candidates(NamedTuple):
    """Documents that may be among the worst, in corpus order."""

    rows: Integers
    groups: Ints
    # By tokenizer, the columns of `DocumentFigures`.
    figures: list[Figures]
    excerpt: Excerpts


class Kept(NamedTuple):
    row: int
    group: int
    # A row of `DocumentFigures` for each tokenizer. A passage has none.
    figures: Ints | None
    text: str
    is_whole: bool
    conversation: Conversation | None = None

    def under(self, tokenizer: int) -> DocumentFigures | None:
        return None if self.figures is None else DocumentFigures(*self.figures[tokenizer].tolist())


def text_excerpt(texts: Batch, place: int) -> tuple[str, bool, None]:
    text = texts.text[texts.offsets[place] : texts.offsets[place + 1]]
    return text[:EXCERPT_BYTES].tobytes().decode(errors="ignore"), len(text) <= EXCERPT_BYTES, None


def length_bin_ends() -> list[int]:
    """The greatest length in each of the bins that `rank_documents` uses."""
    doublings = range(1, ranking.LENGTH_BINS // 4 - 1)
    return [*range(1, 9), *(end << shift for shift in doublings for end in range(5, 9))]


class Worst:
    """For each tokenizer: a list for each bin of depths, then those of `rank_documents`."""

    def __init__(self, tokenizers: int) -> None:
        lists = 2 * ranking.LENGTH_BINS + ranking.MEASURES * (1 + RANKED_GROUPS)
        self._scores = np.full((tokenizers, lists, KEPT_PER_LIST), -1.0)
        self._owners = np.full(self._scores.shape, _NOBODY, np.int64)
        self._kept: dict[int, Kept] = {}
        # Only conversations have a depth.
        self._names: tuple[str, ...] = DocumentFigures._fields[:-1]
        self._prune_at = 0

    def add(self, candidates: Candidates, place: Place) -> None:
        rows, groups = candidates.rows + place.first_row, place.groups[candidates.groups]
        entered: set[int] = set()
        ranked = {"depth": slice(ranking.LENGTH_BINS), "length": slice(ranking.LENGTH_BINS, None)}
        for own, scores, owners in zip(candidates.figures, self._scores, self._owners, strict=True):
            sizes = own["words"], own["visible"], own["tokens"], own["lost"]
            for name, lists in ranked.items():
                if name in own and ranking.rank_documents(
                    rows, groups, *sizes, own[name], scores[lists], owners[lists]
                ):
                    entered.update(owners[owners >= place.first_row].tolist())
        if not entered:
            return
        self._names = tuple(filter(candidates.figures[0].__contains__, DocumentFigures._fields))
        places = np.searchsorted(rows, list(entered))
        figures = np.array([[own[n][places] for n in self._names] for own in candidates.figures])
        for number, (row, at) in enumerate(zip(entered, places.tolist(), strict=True)):
            excerpt = candidates.excerpt(at)
            self._kept[row] = Kept(row, int(groups[at]), figures[..., number].copy(), *excerpt)
        if len(self._kept) > self._prune_at:
            self._kept = {kept.row: kept for kept in self.all()}
            self._prune_at = len(self._kept) * 5 // 4 + 256

    def all(self) -> list[Kept]:
        """Every document that is in some list, in corpus order."""
        return self._listed(np.unique(self._owners))

    def by_measure(self, tokenizer: int, measure: str, group: int | None) -> list[Kept]:
        if group is not None and group >= RANKED_GROUPS:
            return [
                kept for kept in self.by_measure(tokenizer, measure, None) if kept.group == group
            ]
        scope = 0 if group is None else group + 1
        slot = 2 * ranking.LENGTH_BINS + ranking.MEASURES * scope + MEASURES[measure]
        return self._listed(self._owners[tokenizer, slot])

    def by_length_bin(self, tokenizer: int, length_bin: int) -> list[Kept]:
        return self._listed(self._owners[tokenizer, ranking.LENGTH_BINS + length_bin])

    def by_depth(self, tokenizer: int) -> list[Kept]:
        """Conversations to show for every limit, by rising depth."""
        *bins, last = map(self._listed, self._owners[tokenizer, : len(length_bin_ends())])
        found: list[Kept] = []
        for kept in reversed(bins):
            found += kept if len(found) < _DEEPEST else kept[:1]
        return found[::-1] + last[:_WITHOUT_ANSWER]

    def _listed(self, rows: Integers) -> list[Kept]:
        return [self._kept[row] for row in rows[rows != _NOBODY].tolist()]

    def as_candidates(self) -> Candidates:
        kept = self.all()
        shape = len(kept), len(self._scores), len(self._names)
        figures = np.array([each.figures for each in kept], np.int32).reshape(shape)
        return Candidates(
            np.array([each.row for each in kept], np.int64),
            np.array([each.group for each in kept], np.int32),
            [dict(zip(self._names, own, strict=True)) for own in figures.transpose(1, 2, 0).copy()],
            [(each.text, each.is_whole, each.conversation) for each in kept].__getitem__,
        )


# From lost values to their passages. Only the total knows which are new, so it asks subtotals.
Finder = Callable[[list[int]], dict[int, Kept]]


def batch_finder(batch: CorpusBatch, locate: Locator) -> Finder:
    @functools.cache
    def read(row: int) -> tuple[list[str], list[int]]:
        passages = _PASSAGE.findall(batch.texts.document(row))
        return passages, list(itertools.accumulate(map(len, passages)))

    def find(wanted: list[int]) -> dict[int, Kept]:
        found = {}
        for value, (row, place) in locate(wanted).items():
            passages, ends = read(row)
            passage = passages[bisect.bisect(ends, place)]
            found[value] = Kept(row, int(batch.groups[row]), None, passage, len(passages) == 1)
        return found

    return find


class LossExamples:
    """One tokenizer's passages, by lost value."""

    def __init__(self) -> None:
        self.by_value: dict[int, Kept] = {}

    def add(self, lost: NDArray, find: Finder, place: Place) -> None:
        room = MOST_PASSAGES - len(self.by_value)
        new = [value for value in np.unique(lost).tolist() if value not in self.by_value][:room]
        for value, passage in find(new).items() if new else ():
            row, group = passage.row + place.first_row, int(place.groups[passage.group])
            self.by_value[value] = passage._replace(row=row, group=group)

    def find(self, wanted: list[int]) -> dict[int, Kept]:
        return {value: self.by_value[value] for value in wanted if value in self.by_value}


class Example(NamedTuple):
    """A document's start with its figures, or a passage from inside it, with none."""

    row: int
    row_name: str
    group: int
    text: str
    is_whole: bool
    figures: DocumentFigures | None
    # In a corpus of chats, whose `text` is what the conversation opens with.
    conversation: Conversation | None
    # In the list "unanswered".
    depth: int | None


class Examples:
    """The documents behind a figure. It holds no counts, so a view of it takes little memory."""

    def __init__(
        self,
        pipelines: list[Pipeline],
        worst: Worst,
        loss_examples: list[LossExamples],
        row_name: Callable[[int], str],
        renderers: list[Callable] | None,
    ) -> None:
        self._pipelines, self._renderers = pipelines, renderers
        self._worst, self._kept = worst, worst.all()
        self._passages = [each.by_value for each in loss_examples]
        every = itertools.chain(self._kept, *(passages.values() for passages in self._passages))
        self._row_names = {kept.row: row_name(kept.row) for kept in every}
        self._recent_tokens: tuple[int, BatchTokens] | None = None

    def listed(
        self, tokenizer: int, kind: str, key: int | None, group: int | None = None
    ) -> list[Example]:
        """`kind` is "unanswered", or goes with its `key`: "bin", "token", "character", a measure.

        A measure's key is a group. `group` narrows a list for a token.
        """
        if kind == "unanswered":
            found = self._worst.by_depth(tokenizer)
        elif kind in MEASURES or key is None:
            found = self._worst.by_measure(tokenizer, kind, key)
        elif kind == "bin":
            found = self._worst.by_length_bin(tokenizer, key)
        else:
            found = self._containing(tokenizer, kind, key, group)
            passage = self._passages[tokenizer].get(key) if kind == "character" else None
            if passage and all(passage.row != other.row for other in found):
                found.append(passage)
        return [self._example(tokenizer, kind, kept) for kept in found]

    def first_loss(self, tokenizer: int, text: str, value: int | None) -> int | None:
        """The position of the first lost character, or of the first with this lost value."""
        trace = self._pipelines[tokenizer].trace(text)
        for position in np.flatnonzero(trace.lost).tolist():
            if value in (None, 2 * ord(text[position]) + (trace.fates[position] == Fate.UNKNOWN)):
                return position
        return None

    def _example(self, tokenizer: int, kind: str, kept: Kept) -> Example:
        row, group, _, text, is_whole, conversation = kept
        figures = kept.under(tokenizer)
        depth = figures.depth if figures and kind == "unanswered" else None
        name = self._row_names[row]
        return Example(row, name, group, text, is_whole, figures, conversation, depth)

    def _containing(self, tokenizer: int, kind: str, key: int, group: int | None) -> list[Kept]:
        """The kept documents that have the token, or lose the character, most often."""
        if self._recent_tokens is None or self._recent_tokens[0] != tokenizer:
            if self._renderers:
                batch = self._renderers[tokenizer]([kept.conversation for kept in self._kept]).batch
            else:
                batch = Batch.from_strings([kept.text for kept in self._kept])
            self._recent_tokens = tokenizer, self._pipelines[tokenizer].tokenize_batch(batch)
        found = self._recent_tokens[1]
        owners: NDArray
        if kind == "token":
            owners = np.searchsorted(found.first, np.flatnonzero(found.ids == key), "right") - 1
        else:
            owners = found.lost_documents[lost_values(found) == key]
        places, counts = np.unique(owners, return_counts=True)
        ranked = (self._kept[place] for place in places[np.argsort(-counts, kind="stable")])
        return [kept for kept in ranked if group in (None, kept.group)][:KEPT_PER_LIST]
