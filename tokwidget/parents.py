"""The merge that builds each BPE token.

A vocabulary converted from tiktoken or SentencePiece lists every way to cut a token in two, but
encoding only ever takes one. To find it, the merges are replayed on all such tokens at once.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Ints = NDArray[np.int32]

_LEFT, _RIGHT, _MERGED, _RANK = range(4)
_NO_MERGE = np.iinfo(np.int64).max
# Replaying takes a round for each symbol, so a longer token keeps its merge of lowest rank.
_MAX_SYMBOLS = 256


def building_merges(merges: Ints) -> Ints:
    """A row of `BPE.merges` per merged token; of lowest rank if encoding completes none."""
    merges = merges[~pd.Index(_pairs(merges[:, _LEFT], merges[:, _RIGHT])).duplicated("last")]
    merges = merges[np.argsort(merges[:, _RANK], kind="stable")]
    tokens, rows, ways = np.unique(merges[:, _MERGED], return_index=True, return_counts=True)
    if (ways > 1).any():
        row_of = np.full(merges[:, :_RANK].max() + 1, -1)
        row_of[tokens] = rows
        last = _last_merges(merges, *_symbols(tokens[ways > 1], merges, row_of))
        row_of[merges[last, _MERGED]] = last
        rows = row_of[tokens]
    return merges[rows]


def _pairs(left: Ints, right: Ints) -> NDArray[np.int64]:
    # The odd multiplier spreads the pairs over pandas' hash table, and keeps them distinct.
    return left.astype(np.int64) * 0x9E3779B1 + right


def _symbols(tokens: Ints, merges: Ints, row_of: NDArray[np.int64]) -> tuple[Ints, Ints]:
    """The unmerged symbols of `tokens` end to end, and the token that each belongs to."""
    symbols = owners = tokens
    while (merged := row_of[symbols] >= 0).any():
        halves = merges[row_of[symbols[merged]], :_MERGED].ravel()
        symbols, owners, merged = (np.repeat(a, merged + 1) for a in (symbols, owners, merged))
        symbols[merged] = halves
        short = np.bincount(owners)[owners] <= _MAX_SYMBOLS
        symbols, owners = symbols[short], owners[short]
    return symbols, owners


def _last_merges(merges: Ints, symbols: Ints, owners: Ints) -> NDArray[np.int64]:
    """The rows that complete the tokens. Each round makes the next merge in every token."""
    table = pd.Index(_pairs(merges[:, _LEFT], merges[:, _RIGHT]))
    ranks = merges[:, _RANK].astype(np.int64) << 32
    completing = [np.empty(0, np.int64)]
    while len(symbols):
        rows = table.get_indexer(pd.Index(_pairs(symbols, np.roll(symbols, -1))))
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        sizes = np.diff(starts, append=len(owners))
        rows[starts + sizes - 1] = -1
        priorities = np.where(rows < 0, _NO_MERGE, ranks[rows] + np.arange(len(rows)))
        best = np.minimum.reduceat(priorities, starts)
        can_merge = best != _NO_MERGE
        at = best[can_merge] & 0xFFFFFFFF
        completing.append(rows[at[sizes[can_merge] == 2]])
        symbols[at] = merges[rows[at], _MERGED]
        kept = np.repeat(can_merge & (sizes > 2), sizes)
        kept[at + 1] = False
        symbols, owners = symbols[kept], owners[kept]
    return np.concatenate(completing)
