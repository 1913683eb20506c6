"""A hash table keyed by two integers. It holds merges, compositions, and the edges of tries.

A table is `int32[slots, 4]`, with a power of two of slots that is never full. A row is the first
key plus one (zero marks a free slot), the second key, and two values.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Ints, load8, lowest_bit, prefetch, u, wide
from tokwidget.kernels.utf8 import read_char
from tokwidget.kernels.vectors import equal_longs

# An array with named fields.
Records = NDArray[Any]
# A search that waits for memory, and a number by which its asker knows it.
REQUEST = np.dtype([("key", np.int64), ("asker", np.int64)])

# In a trie the keys are a node and a character. The root is node 0, and any other node is the
# slot of the edge that leads to it, plus one. The values are:
ENTRY = 2  # one more than the number of the entry that ends here, or zero
CONTINUES = 3  # a bit for each character that may follow: see `may_follow`

# A search starts at a bucket: four slots that fill from the first, and share a cache line.
BUCKET = 4
_MULTIPLIER = 0x5851F42D4C957F2D


@helper
def pair_key(a: int, b: int) -> int:
    """The first eight bytes of the key's row."""
    return b << 32 | (a + 1)


@helper
def _home_slot(table: Ints, key: int) -> int:
    return (key * _MULTIPLIER >> 32) & (len(table) - BUCKET)


@helper
def request(table: Ints, requests: Records, at: int, key: int, asker: int) -> None:
    """Notes a search that is to come, and starts to fetch its bucket."""
    requests[u(at)].key, requests[u(at)].asker = key, asker
    prefetch(table, _home_slot(table, key) * 4)


@helper
def search(table: Ints, key: int) -> int:
    """The slot of the key, or a free one. Only a full bucket takes a branch."""
    bucket = _home_slot(table, key)
    while True:
        # A bucket is eight int64, of which every second is a key. Without a match, take the last.
        slot = bucket + (lowest_bit(equal_longs(table, bucket * 4, key) & 0b10101 | 0b1000000) >> 1)
        there = load8(table, slot * 4)
        if min(u(there), u(there ^ key)) == 0:
            return slot
        bucket = (bucket + BUCKET) & (len(table) - 1)


@helper
def find_slot(table: Ints, a: int, b: int) -> int:
    """The slot of the key, or the free one where it belongs.

    Unlike `search` this branches at each slot, so that a walk down a trie can run ahead of memory.
    """
    key = pair_key(a, b)
    slot = _home_slot(table, key)
    while load8(table, slot * 4) != key and table[u(slot), 0] != 0:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@helper
def may_follow(continues: int, char: int) -> int:
    """0 if a node has no edge for the character. That spares most searches that would fail."""
    return continues >> (char & 31) & 1


@kernel
def insert_rows(table: Ints, rows: Ints) -> None:
    """Each row is two keys and two values. A later row replaces an earlier one."""
    for r in range(len(rows)):
        slot = find_slot(table, wide(rows[r, 0]), wide(rows[r, 1]))
        for column in range(4):
            table[slot, column] = rows[r, column] + (column == 0)


@kernel
def insert_entries(trie: Ints, text: Bytes, first: Ints, numbers: Ints) -> int:
    """Fills a trie. Entry e is the characters of `text` from `first[e]` up to `first[e + 1]`."""
    room = len(trie) * 3 // 4
    i = wide(0)
    for e in range(len(numbers)):
        node = wide(0)
        for _ in range(first[e + 1] - first[e]):
            char, width = read_char(text, i)
            i += width
            slot = find_slot(trie, node, char)
            if trie[slot, 0] == 0:
                trie[slot, 0] = node + 1
                trie[slot, 1] = char
                room -= 1
                if room < 0:
                    return NO_ROOM
            if node:
                trie[node - 1, CONTINUES] |= 1 << (char & 31)
            node = slot + 1
        if node:
            trie[node - 1, ENTRY] = numbers[e] + 1
    return 0


@helper
def longest_entry(trie: Ints, text: Bytes, i: int, end: int) -> tuple[int, int]:
    """The number and the end of the longest entry that starts at `i`; -1 and `i` if none does."""
    number, stop = wide(-1), i
    node, continues = wide(0), wide(-1)
    while i < end:
        char, width = read_char(text, i)
        if not may_follow(continues, char):
            break
        slot = find_slot(trie, node, char)
        i += width
        if trie[u(slot), ENTRY]:
            number, stop = wide(trie[u(slot), ENTRY]) - 1, i
        node, continues = slot + 1, wide(trie[u(slot), CONTINUES])
    return number, stop
