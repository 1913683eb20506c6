"""The documents behind a figure, out of those that the pass kept."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.analysis.stats.measured import Measurements
from tokwidget.analysis.stats.part import of_tokenizer
from tokwidget.analysis.stats.witnesses import lost_values
from tokwidget.analysis.stats.worst import KEPT_PER_LIST, MEASURES, Kept
from tokwidget.corpus import Conversation
from tokwidget.pipeline.output.results import Fate, Tally
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import internals


class DocumentFigures(NamedTuple):
    words: int
    visible: int
    tokens: int
    lost: int
    length: int


class Example(NamedTuple):
    """A document's start with its figures, or a passage from inside it, with none."""

    row_name: str
    group: int
    text: str
    is_whole: bool
    figures: DocumentFigures | None
    # In a corpus of chats. The depth is the least limit that leaves it an assistant token.
    conversation: Conversation | None = None
    depth: int | None = None


class Examples:
    """It holds none of the counts, so a view of it does not keep a `Stats` in memory."""

    def __init__(self, measured: Measurements) -> None:
        self._pipelines = [internals(tok).pipeline for tok in measured.tokenizers.values()]
        self._worst = measured.worst
        self._kept = measured.worst.all()
        self._witnesses = [witnesses.by_value for witnesses in measured.witnesses]
        rows = {kept.row for kept in self._kept}
        rows.update(witness.row for found in self._witnesses for witness in found.values())
        self._row_names = {row: measured.row_name(row) for row in rows}
        self._recent_tally: tuple[int, Tally] | None = None

    def listed(self, tokenizer: int, kind: str, key: int | None) -> list[Example]:
        """`kind` is a measure, within the group `key`; or "bin", "token" or "character"."""
        if kind in MEASURES or key is None:
            kept = self._worst.by_measure(tokenizer, kind, key)
        elif kind == "bin":
            kept = self._worst.by_length_bin(tokenizer, key)
        else:
            kept = self._containing(tokenizer, kind, key)
        examples = list(map(functools.partial(self._example, tokenizer), kept))
        witness = self._witnesses[tokenizer].get(key or 0) if kind == "character" else None
        if witness and all(witness.row != other.row for other in kept):
            name = self._row_names[witness.row]
            examples.append(Example(name, witness.group, witness.text, witness.is_whole, None))
        return examples

    def first_loss(self, tokenizer: int, text: str, value: int | None) -> int | None:
        """The position of the first lost character, or of the first with this lost value."""
        trace = self._pipelines[tokenizer].trace(text)
        for position in np.flatnonzero(trace.lost).tolist():
            if value in (None, 2 * ord(text[position]) + (trace.fates[position] == Fate.UNKNOWN)):
                return position
        return None

    def _example(self, tokenizer: int, kept: Kept) -> Example:
        own = of_tokenizer(kept.figures, tokenizer)[:3]
        figures = DocumentFigures(*kept.figures[:2].tolist(), *own.tolist())
        return Example(self._row_names[kept.row], kept.group, kept.text, kept.is_whole, figures)

    def _texts(self, tokenizer: int) -> Batch:
        return Batch.from_strings([kept.text for kept in self._kept])

    def _containing(self, tokenizer: int, kind: str, key: int) -> list[Kept]:
        """The kept documents that have the token, or lose the character, most often."""
        if self._recent_tally is None or self._recent_tally[0] != tokenizer:
            batch = self._texts(tokenizer)
            self._recent_tally = tokenizer, self._pipelines[tokenizer].tally(batch)
        tally = self._recent_tally[1]
        owners: NDArray
        if kind == "token":
            owners = np.searchsorted(tally.first, np.flatnonzero(tally.ids == key), "right") - 1
        else:
            owners = tally.lost_documents[lost_values(tally) == key]
        places, counts = np.unique(owners, return_counts=True)
        most = places[np.argsort(-counts, kind="stable")[:KEPT_PER_LIST]]
        return [self._kept[place] for place in most]
