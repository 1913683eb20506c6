"""Confidence intervals for ratios of totals, by the delta method, with documents as the sample.

The ratio r = Σy / Σx varies as its residuals y - r·x do, and the sum of their squares follows from
Σy², Σxy and Σx². So sums are enough, and partitions can be added. Ten documents of 10 words, of
which half have 11 tokens and half have 15:

>>> words, tokens = np.full(10, 10), np.tile([11, 15], 5)
>>> sums = RatioSums(10, tokens.sum(), words.sum(), tokens @ tokens, tokens @ words, words @ words)
>>> np.round(sums.interval(0.95), 2).tolist()
[1.3, 1.16, 1.46]
"""

import functools
from itertools import combinations_with_replacement
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.analysis.stats.document_table import DocumentTable

Floats = NDArray[np.float64]
LEAST_DOCUMENTS = 10
# By measure, the columns whose sums it divides.
RATIOS = {
    "fertility": ("tokens", "words"),
    "chars_per_token": ("characters", "tokens"),
    "bytes_per_token": ("bytes", "tokens"),
    "lost_rate": ("lost", "visible"),
}
# A column's name, and the number of its tokenizer.
Column = tuple[str, int]


def ratio(numerator: Any, denominator: Any) -> Floats:
    """NaN where the denominator is zero."""
    return numerator / np.where(denominator == 0, np.nan, denominator)


class RatioSums(NamedTuple):
    """Numbers, or arrays with one for each group."""

    documents: Any
    y: Any
    x: Any
    yy: Any
    xy: Any
    xx: Any

    def interval(self, level: float) -> tuple[Floats, Floats, Floats]:
        """The ratio, and its bounds.

        They are worked out for its logarithm. So none is negative, and those of x / y are the
        inverses of those of y / x.
        """
        value = ratio(self.y, self.x)
        freedom = np.where(self.documents < LEAST_DOCUMENTS, np.nan, self.documents - 1)
        squares = np.maximum(self.yy - 2 * value * self.xy + value**2 * self.xx, 0)
        relative_error = np.sqrt(squares * self.documents / freedom) / np.maximum(self.y, 1)
        factor = np.exp(_student_quantile((1 + level) / 2, freedom) * relative_error)
        return value, value / factor, value * factor


def _student_quantile(share: float, freedom: Floats) -> Floats:
    """Fisher's expansion. From 9 degrees of freedom, it is within 0.1% up to a share of 0.9995."""
    z = NormalDist().inv_cdf(share)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return np.polyval(terms[::-1], 1 / freedom)


@functools.cache
def product_rows(tokenizers: int) -> dict[tuple[Column, Column], int]:
    """The row of `product_sums` for each two columns that a measure divides, in sorted order."""
    divided = [((y, at), (x, at)) for at in range(tokenizers) for y, x in RATIOS.values()]
    tokens = [("tokens", at) for at in range(tokenizers)]
    pairs = (combinations_with_replacement(sorted(each), 2) for each in [*divided, tokens])
    return {pair: row for row, pair in enumerate(sorted(set().union(*pairs)))}


def product_sums(table: DocumentTable, tokenizers: int, groups: int) -> Floats:
    """A column per group. Floats hold these whole numbers exactly below 2**53, in any order."""
    rows = product_rows(tokenizers)
    sums = np.zeros((len(rows), groups))
    for block in table.blocks:
        order = np.argsort(block.groups.astype(np.min_scalar_type(groups)), kind="stable")
        ordered = block.groups[order]
        starts = np.flatnonzero(np.diff(ordered, prepend=-1))
        # Tokenizers share the columns of the text, so those go by their identity.
        columns = {id(column): column for each in block.by_tokenizer for column in each.values()}
        floats = {key: column[order].astype(float) for key, column in columns.items()}
        own = block.by_tokenizer
        pairs = [(id(own[i][a]), id(own[j][b])) for (a, i), (b, j) in rows]
        found = {(a, b): np.add.reduceat(floats[a] * floats[b], starts) for a, b in set(pairs)}
        sums[:, ordered[starts]] += [found[pair] for pair in pairs]
    return sums
