"""Counts for corpus statistics. A key is a group in its high 32 bits and a value in its low 32."""

import numpy as np

from tokwidget.kernels.jit import kernel
from tokwidget.kernels.utf8 import read_char

EMPTY = -1
# Fibonacci hashing: 2**64 divided by the golden ratio.
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


@kernel
def measure_documents(
    text: np.ndarray,
    offsets: np.ndarray,
    is_space: np.ndarray,
    characters: np.ndarray,
    words: np.ndarray,
    visible: np.ndarray,
) -> None:
    """Fill in each document's code points, runs of non-whitespace and non-whitespace characters."""
    for document in range(len(offsets) - 1):
        i, end = np.int64(offsets[document]), np.int64(offsets[document + 1])
        total = runs = solid = previous = 0
        while i < end:
            code_point, width = np.int64(text[np.uint64(i)]), 1
            if code_point >= 0x80:
                code_point, width = read_char(text, i)
            current = 1 - np.int64(is_space[np.uint64(code_point)])
            runs += current > previous
            solid += current
            total += 1
            previous = current
            i += width
        characters[document], words[document], visible[document] = total, runs, solid


@kernel
def count_by_group(
    values: np.ndarray,
    first: np.ndarray,
    groups: np.ndarray,
    order: np.ndarray,
    shift: int,
    scratch: np.ndarray,
    keys: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Write each distinct (group, value + shift) and its count; return how many there are.

    Document d has values[first[d]:first[d + 1]], and `order` lists the documents group by group.
    `scratch` is all zeros before and after. `keys` has room for one more than the values.
    """
    done = size = 0
    for position in range(len(order)):
        document = order[position]
        for i in range(first[document], first[document + 1]):
            value = np.uint64(values[np.uint64(i)] + shift)
            seen = scratch[value]
            scratch[value] = seen + 1
            # Written always and kept if new: a branch here would be mispredicted.
            keys[np.uint64(size)] = value
            size += seen == 0
        group = np.int64(groups[document])
        if position + 1 == len(order) or groups[order[position + 1]] != group:
            for row in range(done, size):
                counts[row] = scratch[keys[row]]
                scratch[keys[row]] = 0
                keys[row] |= group << 32
            done = size
    return size


@kernel
def add_counts(table: np.ndarray, keys: np.ndarray, counts: np.ndarray, regroup: np.ndarray) -> int:
    """Add to a hash table of (key, count) rows, with group g as regroup[g]; return the new keys.

    The table's size is a power of two, and leaves room for every key.
    """
    mask = np.uint64(len(table) - 1)
    added = 0
    for row in range(len(keys)):
        key = (regroup[keys[row] >> 32] << 32) | (keys[row] & 0xFFFFFFFF)
        mixed = np.uint64(key) * _SPREAD
        slot = ((mixed ^ (mixed >> np.uint64(32))) * _SPREAD >> np.uint64(32)) & mask
        while table[slot, 0] != key and table[slot, 0] != EMPTY:
            slot = (slot + np.uint64(1)) & mask
        if table[slot, 0] == EMPTY:
            table[slot, 0] = key
            table[slot, 1] = 0
            added += 1
        table[slot, 1] += counts[row]
    return added
