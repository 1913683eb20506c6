"""A hash table keyed by two integers. It holds merges, compositions, and the edges of tries.

A table is `int32[slots, 4]`, with a power of two of slots that is never full. A row is the first
key plus one (zero marks a free slot), the second key, and two values.
"""

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Ints, load8, mix, u, wide
from tokwidget.kernels.utf8 import read_char

# In a trie the keys are a node and a character. The root is node 0, and any other node is the
# slot of the edge that leads to it, plus one. The values are:
ENTRY = 2  # one more than the number of the entry that ends here, or zero
CONTINUES = 3  # whether a longer entry passes through


# A search starts at a bucket: four slots that fill from the first, and share a cache line.
BUCKET = 4


@helper
def pair_key(a: int, b: int) -> int:
    """The first eight bytes of the key's row."""
    return b << 32 | (a + 1)


@helper
def home_slot(table: Ints, key: int) -> int:
    return mix(key) & (len(table) - BUCKET)


@helper
def search(table: Ints, key: int, slot: int) -> int:
    """The slot of the key, or a free one. Only a full bucket takes a branch."""
    while True:
        at = slot * 4
        found = slot + 3 - 3 * (load8(table, at) == key)
        found -= 2 * (load8(table, at + 4) == key) + (load8(table, at + 8) == key)
        there = load8(table, found * 4)
        if min(u(there), u(there ^ key)) == 0:
            return found
        slot = (slot + BUCKET) & (len(table) - 1)


@helper
def find_slot(table: Ints, a: int, b: int) -> int:
    """The slot of the key, or the free one where it belongs.

    Unlike `search` this branches at each slot, so that a walk down a trie can run ahead of memory.
    """
    key = pair_key(a, b)
    slot = home_slot(table, key)
    while load8(table, slot * 4) != key and table[u(slot), 0] != 0:
        slot = (slot + 1) & (len(table) - 1)
    return slot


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
                trie[node - 1, CONTINUES] = 1
            node = slot + 1
        if node:
            trie[node - 1, ENTRY] = numbers[e] + 1
    return 0


@helper
def longest_entry(trie: Ints, text: Bytes, i: int, end: int) -> tuple[int, int]:
    """The number and the end of the longest entry that starts at `i`; -1 and `i` if none does."""
    number, stop = wide(-1), i
    node = wide(0)
    while i < end:
        char, width = read_char(text, i)
        slot = find_slot(trie, node, char)
        i += width
        if trie[u(slot), ENTRY]:
            number, stop = wide(trie[u(slot), ENTRY]) - 1, i
        if not trie[u(slot), CONTINUES]:
            break
        node = slot + 1
    return number, stop
