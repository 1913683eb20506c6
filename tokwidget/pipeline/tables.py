"""Builds the hash tables and tries that kernels search."""

from collections.abc import Iterable, Sequence

import numpy as np

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.memory import Bytes, Ints
from tokwidget.kernels.pair_table import insert_entries, insert_rows


def utf8(text: str) -> Bytes:
    return np.frombuffer(text.encode(), np.uint8)


def integers(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int32)


def _empty_table(least_slots: int) -> Ints:
    return np.zeros((1 << max(least_slots, 8).bit_length(), 4), np.int32)


def pair_table(rows: Ints) -> Ints:
    """Most searches fail, and they end sooner in a table that is mostly free."""
    table = _empty_table(3 * len(rows))
    insert_rows(table, np.array(rows, np.int32, order="C"))
    return table


def trie(entries: Sequence[str], numbers: Ints) -> Ints:
    first = np.zeros(len(entries) + 1, np.int32)
    np.cumsum(integers(map(len, entries)), out=first[1:])
    text = utf8("".join(entries))
    # Real vocabularies have two or three nodes per entry.
    table = _empty_table(3 * len(entries))
    while insert_entries(table, text, first, numbers) == NO_ROOM:
        table = _empty_table(len(table))
    return table
