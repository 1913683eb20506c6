"""The statistics that take more than a division, as functions of counts."""

import math

import numpy as np
from numpy.typing import NDArray

from tokwidget.analysis.stats.intervals import Floats, ratio
from tokwidget.corpus.sparse_counts import Counts, Integers

_RENYI_ORDER = 2.5


def gini(values: Floats) -> Floats:
    """As an array of one."""
    weights = 2.0 * np.arange(len(values)) + 1 - len(values)
    return ratio(np.sum(weights * np.sort(values), keepdims=True), len(values) * values.sum())


def renyi_entropy(tokens: Counts, totals: Integers) -> Floats:
    shares = tokens.counts / totals[tokens.groups]
    powers = np.bincount(tokens.groups, shares**_RENYI_ORDER, len(totals))
    return np.log2(ratio(1, powers)) / (_RENYI_ORDER - 1)


def quantile(lengths: Counts, documents: Integers, percent: int) -> Floats:
    """Per group, interpolated as `Series.quantile` does on the lengths themselves."""
    filled = documents > 0
    before = (np.cumsum(documents) - documents)[filled]
    rank, hundredths = np.divmod((documents[filled] - 1) * percent, 100)
    running, values = np.cumsum(lengths.counts), lengths.values
    low = values[np.searchsorted(running, before + rank, side="right")]
    high = values[np.searchsorted(running, before + rank + (hundredths > 0), side="right")]
    result = np.full(len(documents), np.nan)
    result[filled] = low + (high - low) * hundredths / 100
    return result


def padded_widths(counts: Integers, batch_size: int) -> Floats:
    """How many documents are expected to be padded to each length, from how many have each.

    If k of all n documents are no longer than a length, then neither is a batch of b, with the
    chance C(k, b) / C(n, b). The last batch has what is left over.
    """
    if batch_size == 1:
        return counts.astype(float)
    running, documents = np.cumsum(counts).tolist(), int(counts.sum())
    rest, widths = documents % batch_size, np.zeros(len(counts))
    for size, held in (batch_size, documents - rest), (rest, rest):
        if held:
            ways = [math.lgamma(k + 1) - math.lgamma(k - size + 1) for k in running if k >= size]
            chances = np.exp(np.subtract(ways, ways[-1]))
            widths[-len(ways) :] += held * np.diff(chances, prepend=0)
    return widths


def log_odds_scores(counts: Integers, sizes: Integers, prior: Floats, total: int) -> Floats:
    """Monroe, Colaresi and Quinn's z, of a group against the rest. The prior is the corpus's."""
    own, other = counts + prior, 2 * prior - counts
    odds = ratio(own * (2 * total - sizes - other), other * (sizes + total - own))
    return np.log(odds) / np.sqrt(1 / own + 1 / other) * (sizes < total)


def highest(scores: Floats, groups: Integers, most: int) -> NDArray[np.intp]:
    """The places of each group's highest scores above 0. `groups` is sorted."""
    is_near = scores > 0
    edges = np.append(np.flatnonzero(np.diff(groups, prepend=-1)), len(groups))
    # Sorting is slow, so the large groups are thinned first.
    for at in np.flatnonzero(np.diff(edges) > 10 * most).tolist():
        own = slice(edges[at], edges[at + 1])
        is_near[own] &= scores[own] >= np.partition(np.nan_to_num(scores[own]), -most)[-most]
    near = np.flatnonzero(is_near)
    near = near[np.lexsort((-scores[near], groups[near]))]
    return near[np.arange(len(near)) - np.searchsorted(groups[near], groups[near]) < most]
