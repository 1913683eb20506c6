"""What an edit does to a corpus: tokens, loss, floor and changed documents, by group."""

import warnings
import zlib
from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tokwidget.analysis.stats import Stats, stats
from tokwidget.corpus import ReadOptions, is_grouped
from tokwidget.corpus.batches import CorpusBatch
from tokwidget.corpus.passes import PassResult, Place, run_pass
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.widgets.tables import Block
from tokwidget.wording import counted, percent

COLUMNS = ["", "Tokens", "Lost", "Floor", "Ids changed"]
_LEGEND = (
    "Floor: the fewest tokens that any vocabulary could give with these stages. Ids changed: the "
    "share of documents. Special tokens count only there."
)
_OPENING_CHARACTERS = 300
_LOSSY_TEXTS = 20
# A sample holds at most so many characters, besides one document of each of the first groups.
MAX_CHARACTERS = 2_000_000
MAX_DOCUMENTS = 20_000
ASSURED_GROUPS = 256
# Of a longer document, only the start is kept.
_LONGEST = 100_000
_LONGEST_ASSURED = 10_000


class Sample:
    """Documents that fit a budget, the same at every run.

    Each document draws a number, and those with the lowest numbers stay.
    """

    def __init__(self) -> None:
        # The columns are `text`, `group`, `draw` and `row`.
        self.kept = pd.DataFrame()
        self.documents = 0
        self.is_whole = True

    @classmethod
    def of_batch(cls, batch: CorpusBatch) -> "Sample":
        rows, texts = np.flatnonzero(~batch.missing), batch.texts
        draws = np.random.default_rng(zlib.crc32(texts.text.data)).random(len(rows))
        sizes = np.diff(texts.offsets)[rows]
        sample = cls()
        sample.documents = len(rows)
        sample.kept = pd.DataFrame({"group": batch.groups[rows], "draw": draws, "row": rows})
        documents = [texts.document(row) for row in rows.tolist()]
        sample.is_whole = sizes.max(initial=0) <= _LONGEST or max(map(len, documents)) <= _LONGEST
        sample.kept["text"] = pd.Series([text[:_LONGEST] for text in documents], dtype=object)
        return sample

    def add(self, other: "Sample", place: Place, /) -> None:
        self.documents += other.documents
        self.is_whole &= other.is_whole
        if len(new := other.kept):
            new = new.assign(group=place.groups[new["group"]], row=new["row"] + place.first_row)
            self.kept = pd.concat([self.kept, new], ignore_index=True) if len(self.kept) else new
            self._shrink()

    def as_subtotal(self) -> "Sample":
        return self

    def _shrink(self) -> None:
        kept = self.kept.sort_values("draw")
        fits = kept["text"].map(len).cumsum() <= MAX_CHARACTERS
        fits.iloc[MAX_DOCUMENTS:] = False
        if not fits.all():
            # A small group would vanish from an even sample.
            is_assured = ~kept["group"].duplicated() & (kept["group"] < ASSURED_GROUPS) & ~fits
            kept.loc[is_assured, "text"] = kept["text"][is_assured].str[:_LONGEST_ASSURED]
            self.kept, self.is_whole = kept[fits | is_assured].sort_values("row"), False


def _sample_corpus(corpus: Any, options: ReadOptions) -> PassResult[Sample]:
    return run_pass(corpus, options, Sample.of_batch, Sample, title="Reading the corpus")


class MeasuredEdit(NamedTuple):
    # `Figures`, in js/src/edit/session.ts. None without a corpus.
    table: dict[str, Any] | None
    # The lost characters, commonest first, and the shortest documents with an unknown token.
    lost: list[str]
    lossy_texts: list[str]


class CorpusFigures:
    def __init__(self, before: Tokenizer, corpus: Any, options: ReadOptions) -> None:
        with warnings.catch_warnings():
            # The view shows them.
            warnings.simplefilter("ignore", UserWarning)
            passed = _sample_corpus(corpus, options)
        sample = passed.total
        if not sample.documents:
            raise TokwidgetError("The corpus has no text. Give another, or leave it out.")
        self._before, self._documents = before, sample.kept.reset_index(drop=True)
        self._labels = passed.labels[:ASSURED_GROUPS] if is_grouped(corpus, options) else []
        self.is_whole = sample.is_whole
        # The columns that were taken for the text, where `column=` named none.
        self.columns = list(dict.fromkeys(name for names in passed.log.columns for name in names))
        extent = f"All {counted(sample.documents, 'document')}."
        if not sample.is_whole:
            extent = (
                f"From a sample: {len(sample.kept):,} of {counted(sample.documents, 'document')}, "
                "long ones by their start. `tw.stats` measures them all."
            )
        if len(passed.labels) > ASSURED_GROUPS:
            extent += f" The first {ASSURED_GROUPS} of {len(passed.labels):,} groups are listed."
        elif self._labels:
            extent += f" {counted(len(self._labels), 'group')}."
        self._remarks = [f"{extent} {_LEGEND}", *passed.notes]

    def opening_text(self) -> str:
        """The start of the first document that loses a character there, or else of the first."""
        starts = [text[:_OPENING_CHARACTERS] for text in self._documents["text"] if text.strip()]
        measured, _ = self._measured_before
        lost = set() if measured is None else set(measured.lost["character"])
        return next((text for text in starts if not lost.isdisjoint(text)), "".join(starts[:1]))

    def of(self, after: Tokenizer) -> MeasuredEdit:
        """A cell is a figure before, then after if that differs, and whether that is "better"."""
        try:
            new, new_ids = self._measure(after)
        except TokwidgetError as error:
            return MeasuredEdit({"columns": [], "rows": [], "remarks": [str(error)]}, [], [])
        old, old_ids = self._measured_before
        is_changed = pd.Series(np.nan, new_ids.index)
        if old_ids is not None and not internals(after).spec.lacks_vocabulary:
            is_changed[:] = np.fromiter(map(_differ, old_ids, new_ids), float)
        shares = is_changed.groupby(self._documents["group"]).mean()
        rows = [_row("All", _line(old, None), _line(new, None), is_changed.mean())]
        for group, label in enumerate(self._labels):
            if group in shares.index:
                rows.append(_row(label, _line(old, group), _line(new, group), shares[group]))
        lost = new.lost.groupby("character", sort=False)["count"].sum()
        return MeasuredEdit(
            {"columns": COLUMNS, "rows": rows, "remarks": self._remarks},
            list(lost.sort_values(ascending=False, kind="stable").index),
            self._with_unknown(after, new_ids) if len(lost) else [],
        )

    def _with_unknown(self, tok: Tokenizer, ids: pd.Series) -> list[str]:
        unknown = internals(tok).pipeline.unk_id
        texts = self._documents["text"][[unknown in each for each in ids]]
        return sorted(texts, key=len)[:_LOSSY_TEXTS]

    @cached_property
    def _measured_before(self) -> tuple[Stats, pd.Series] | tuple[None, None]:
        """An edit may be what lets the tokenizer encode the corpus at all."""
        try:
            return self._measure(self._before)
        except TokwidgetError:
            return None, None

    def _measure(self, tok: Tokenizer) -> tuple[Stats, pd.Series]:
        with warnings.catch_warnings():
            # They repeat the tokenizer's notes, which the view shows.
            warnings.simplefilter("ignore", UserWarning)
            measured = stats(tok, self._documents, column="text", by="group", progress=False)
        return measured, tok.encode_batch(self._documents["text"])


def static_figures(figures: dict[str, Any]) -> list[Block]:
    rows = [
        [label, *(" → ".join(filter(None, [cell["before"], cell["after"]])) for cell in cells)]
        for label, cells in figures["rows"]
    ]
    return [{"rows": rows, "header": figures["columns"]}, *figures["remarks"]]


def _differ(old: np.ndarray, new: np.ndarray) -> bool:
    return not np.array_equal(old, new)


def _line(measured: Stats | None, group: int | None) -> dict[str, float]:
    columns = ["tokens", "lost_rate", "pieces"]
    if measured is None:
        return dict.fromkeys(columns, np.nan)
    table = measured.summary if group is None else measured.groups.loc[[group]]
    return {column: table[column].iloc[0] for column in columns}


def _row(label: Hashable, old: dict[str, float], new: dict[str, float], changed: float) -> Any:
    cells = [_cell(column, old[column], new[column]) for column in old]
    share = {"before": "–" if np.isnan(changed) else percent(changed), "after": None, "trend": None}
    name = " · ".join(map(str, label)) if isinstance(label, tuple) else str(label)
    return ["(none)" if label is None else name, [*cells, share]]


def _cell(column: str, old: float, new: float) -> dict[str, str | None]:
    """Only loss is judged: a tokenizer that loses text needs fewer tokens for it."""
    is_rate = column == "lost_rate"
    before, after = (
        "–" if np.isnan(value) else percent(value) if is_rate else f"{value:,}"
        for value in (old, new)
    )
    trend = "better" if new < old else "worse" if new > old else None
    is_same = trend is None and before == after
    return {
        "before": before,
        "after": None if is_same else after,
        "trend": trend if is_rate else None,
    }
