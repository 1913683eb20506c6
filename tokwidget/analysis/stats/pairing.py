"""Which groups are translations of a base group, document by document, and what they cost."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget.analysis.stats.document_table import DocumentTable
from tokwidget.analysis.stats.intervals import Floats, RatioSums, ratio
from tokwidget.corpus.sparse_counts import Integers

# Fewer pairs cannot show that they are none.
LEAST_PAIRS = 30
LEAST_CORRELATION = 0.3
# These give the correlation to about 0.02.
_RANKED_PAIRS = 2048


def paired_counts(size: dict[str, Integers], base: int = 0) -> tuple[Integers, bool]:
    """By group, how many documents stand in line to be paired, and whether gaps are among them.

    A missing or blank document keeps its place, as it must in columns, or the later ones would meet
    the wrong translations. Gaps are passed over only if more groups then match the base's count.
    """
    present = size["documents"] + size["failed"]
    rows, texts = present + size["missing"], present - size["blank"]
    by_row = not len(rows) or np.sum(rows == rows[base]) >= np.sum(texts == texts[base])
    return rows if by_row else texts, bool(by_row)


class Pairing:
    """Without `table` only the `counts` are compared, and there are no premiums but the base's."""

    def __init__(
        self, table: DocumentTable | None, counts: Integers, base: int, *, by_row: bool
    ) -> None:
        self._table, self.counts, self.base, self._by_row = table, counts, base, by_row
        self._candidates = np.flatnonzero(counts == counts[base])
        self._base_row = int(np.searchsorted(self._candidates, base))
        # By group: the rank correlation of its lengths with the base's, where that can tell, and
        # the rows in which only one of the two has text.
        self.correlations = np.full(len(counts), np.nan)
        self.lone_rows = np.zeros(len(counts), np.int64)
        if table is not None and len(self._candidates) > 1:
            lengths = self._lengths()[self._documents()]
            self.correlations[self._candidates] = _rank_correlations(lengths, self._base_row)
            has_text = lengths != 0
            self.lone_rows[self._candidates] = np.sum(has_text != has_text[self._base_row], 1)
        self.is_paired = (counts == counts[base]) & ~(self.correlations < LEAST_CORRELATION)

    def _lengths(self) -> NDArray[np.int32]:
        """In visible characters. A conversation that the first template refuses has -1."""
        assert self._table is not None
        return self._table.column("visible") - self._table.column("failed")

    def _documents(self) -> NDArray[np.intp]:
        """A row for each candidate, with the positions of its documents."""
        assert self._table is not None
        groups = self._table.groups()
        in_line = (self.counts == self.counts[self.base])[groups]
        positions = np.flatnonzero(in_line if self._by_row else in_line & (self._lengths() != 0))
        # Narrow integers are sorted in linear time.
        narrow = groups[positions].astype(np.min_scalar_type(len(self.counts)))
        return positions[np.argsort(narrow, kind="stable")].reshape(len(self._candidates), -1)

    @cached_property
    def _sums(self) -> list[RatioSums]:
        """By tokenizer, over the pairs in which both sides have text."""
        assert self._table is not None
        documents, found = self._documents(), []
        for number in range(self._table.tokenizers):
            has_text = self._table.column("visible", number)[documents] > 0
            has_text &= has_text[self._base_row]
            tokens = self._table.column("tokens", number)[documents].astype(float)
            y, x = tokens * has_text, tokens[self._base_row] * has_text
            products = (np.einsum("ij,ij->i", *pair) for pair in ((y, y), (x, y), (x, x)))
            found.append(RatioSums(has_text.sum(1), y.sum(1), x.sum(1), *products))
        return found

    def premiums(self, tokenizer: int, level: float = 0.95) -> Floats:
        """Three rows: each group's tokens over the base's, and the bounds. NaN if unpaired."""
        found = np.full((3, len(self.counts)), np.nan)
        if self.is_paired.sum() > 1:
            found[:, self._candidates] = self._sums[tokenizer].interval(level)
        elif self.counts[self.base]:
            found[:, self.base] = RatioSums(self.counts[self.base], 1, 1, 1, 1, 1).interval(level)
        return np.where(self.is_paired, found, np.nan)


def _rank_correlations(lengths: NDArray[np.int32], base: int) -> Floats:
    """Spearman's, of each row with the base's row, where both are above 0."""
    filled = np.flatnonzero(lengths[base] > 0)
    if len(filled) < LEAST_PAIRS:
        return np.full(len(lengths), np.nan)
    # Not the first ones: a corpus may be sorted by length.
    sample = lengths[
        :, np.random.default_rng(0).choice(filled, min(len(filled), _RANKED_PAIRS), False)
    ]
    is_pair = sample > 0
    pairs = is_pair.sum(1)

    def centred_ranks(values: NDArray) -> Floats:
        ranks = pd.DataFrame(np.where(is_pair, values, np.nan)).rank(axis=1).to_numpy()
        return np.nan_to_num(ranks - (pairs[:, None] + 1) / 2)

    y, x = centred_ranks(sample), centred_ranks(sample[base])
    correlations = ratio(np.sum(x * y, 1), np.sqrt(np.sum(x * x, 1) * np.sum(y * y, 1)))
    return np.where(pairs < LEAST_PAIRS, np.nan, correlations)
