"""Byte-pair encoding: words into symbols, then one merge at a time, lowest rank and leftmost."""

from typing import NamedTuple

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Ints, Longs, u, wide
from tokwidget.kernels.pair_table import find_slot, longest_entry
from tokwidget.kernels.rewrite import DELETED
from tokwidget.kernels.tokens import Tokens, emit
from tokwidget.kernels.utf8 import read_char

# Bits of a character's place in its word.
CONTINUING, FINAL = 1, 2

# The values of a merge in its pair table.
MERGED, RANK = 2, 3

# The columns of `nodes`, a row per symbol of the window.
_ID, _PREVIOUS, _NEXT, _MERGED = 0, 1, 2, 3
_NO_MERGE = 2**62


class Alphabet(NamedTuple):
    ids: Ints  # [4, highest code point + 1]: by place and character, -1 if absent
    byte_ids: Ints  # by byte, -1 if absent or if there is no fallback
    # The byte tokens of the affixes, which fall back with the character that they belong to.
    prefix_ids: Ints
    suffix_ids: Ints
    has_unk: bool
    unk_id: int
    fuse_unk: bool
    whole_words: Ints  # a trie of the vocabulary under `ignore_merges`, else empty


@helper
def _fall_back(
    alphabet: Alphabet, text: Bytes, start: int, end: int, place: int, out: Tokens, count: int
) -> int:
    """Spells a character in byte tokens. Returns the new count, or the old if one is missing."""
    before = len(alphabet.prefix_ids) if place & CONTINUING else 0
    after = len(alphabet.suffix_ids) if place & FINAL else 0
    at = count
    for i in range(start - before, end + after):
        if i < start:
            token_id = alphabet.prefix_ids[i - start + before]
        elif i < end:
            token_id = alphabet.byte_ids[text[i]]
        else:
            token_id = alphabet.suffix_ids[i - end]
        if token_id < 0:
            return count
        at = emit(out, at, wide(token_id), start, end)
    return at


@kernel
def spell_symbols(text: Bytes, starts: Ints, ends: Ints, out: Tokens, alphabet: Alphabet) -> int:
    count = wide(0)
    for p in range(len(starts)):
        out.first[p] = count
        start, end = wide(starts[p]), wide(ends[p])
        if len(alphabet.whole_words):
            token_id, stop = longest_entry(alphabet.whole_words, text, start, end)
            if token_id >= 0 and stop == end:
                count = emit(out, count, token_id, start, end)
                continue
        # An unknown token waits for the next known character, so fallback bytes overtake it.
        unk_start, unk_end = wide(-1), wide(-1)
        stop = start
        while stop < end:
            i = stop
            char, width = read_char(text, i)
            stop += width
            place = (i > start) * CONTINUING + (stop == end) * FINAL
            token_id = wide(alphabet.ids[u(place), u(char)] if char < alphabet.ids.shape[1] else -1)
            if token_id < 0:
                before, count = count, _fall_back(alphabet, text, i, stop, place, out, count)
                if count > before:
                    continue
                out.lossy[p] = True
            if unk_start >= 0 and (token_id >= 0 or not alphabet.fuse_unk):
                count = emit(out, count, alphabet.unk_id, unk_start, unk_end)
                unk_start = wide(-1)
            if token_id >= 0:
                count = emit(out, count, token_id, i, stop)
            elif alphabet.has_unk:
                unk_start, unk_end = i if unk_start < 0 else unk_start, stop
            elif len(out.marks):
                out.marks[i] = DELETED
        if unk_start >= 0:
            count = emit(out, count, alphabet.unk_id, unk_start, unk_end)
    out.first[len(starts)] = count
    return count


@helper
def _rate_pair(merges: Ints, nodes: Ints, left: int, right: int) -> int:
    """Looks up the merge of two nodes, and returns its priority: rank << 32 | position."""
    slot = find_slot(merges, wide(nodes[u(left), _ID]), wide(nodes[u(right), _ID]))
    nodes[u(left), _MERGED] = merges[u(slot), MERGED]
    return wide(merges[u(slot), RANK]) << 32 | left if merges[u(slot), 0] else _NO_MERGE


@helper
def _set_priority(tree: Longs, leaf: int, priority: int) -> None:
    tree[u(leaf)] = priority
    while leaf > 1:
        priority = min(priority, tree[u(leaf ^ 1)])
        leaf >>= 1
        tree[u(leaf)] = priority


@helper
def _merge_window(merges: Ints, nodes: Ints, size: int, tree: Longs, log: Ints) -> None:
    """Merges `size` nodes. `tree` is a tournament over their priorities, the winner at index 1."""
    leaves = wide(2)
    while leaves < size:
        leaves *= 2
    for k in range(leaves):
        tree[u(leaves + k)] = _rate_pair(merges, nodes, k, k + 1) if k + 1 < size else _NO_MERGE
    for k in range(leaves - 1, 0, -1):
        tree[u(k)] = min(tree[u(2 * k)], tree[u(2 * k + 1)])
    done = 0
    while tree[1] != _NO_MERGE:
        left = tree[1] & 0xFFFFFFFF
        right = wide(nodes[u(left), _NEXT])
        before, after = wide(nodes[u(left), _PREVIOUS]), wide(nodes[u(right), _NEXT])
        nodes[u(left), _ID], nodes[u(left), _NEXT] = nodes[u(left), _MERGED], after
        if len(log):
            log[done, 0], log[done, 1] = left, right
            log[done, 2], log[done, 3] = nodes[left, _ID], tree[1] >> 32
            done += 1
        priority = _NO_MERGE
        if after < size:
            nodes[u(after), _PREVIOUS] = left
            priority = _rate_pair(merges, nodes, left, after)
        if before >= 0:
            _set_priority(tree, leaves + before, _rate_pair(merges, nodes, before, left))
        _set_priority(tree, leaves + right, wide(_NO_MERGE))
        _set_priority(tree, leaves + left, priority)


@kernel
def merge_symbols(
    out: Tokens, merges: Ints, unk_id: int, nodes: Ints, tree: Longs, log: Ints
) -> int:
    """Merges the symbols in `out` in place. `log`, unless empty, gets left, right, id and rank.

    A word longer than `nodes` goes window by window, which keeps the time linear. Each window
    starts at a token of the one before. If it yields that token again, no merge of the whole word
    crosses the token's end, so the joined results are exact. If not, the window was too small.
    """
    count = wide(0)
    for p in range(len(out.first) - 1):
        low, high = wide(out.first[p]), wide(out.first[p + 1])
        out.first[p] = count
        expected = wide(0)
        while low < high:
            size = min(high - low, len(nodes))
            for k in range(size):
                nodes[u(k), _ID] = out.ids[u(low + k)]
                nodes[u(k), _PREVIOUS], nodes[u(k), _NEXT] = k - 1, k + 1
            _merge_window(merges, nodes, size, tree, log)
            if expected and nodes[0, _NEXT] != expected:
                return NO_ROOM
            trusted = size if low + size == high else size - size // 8
            k = wide(0)
            while k < size and (trusted == size or nodes[u(k), _NEXT] < trusted):
                after, token_id = wide(nodes[u(k), _NEXT]), wide(nodes[u(k), _ID])
                start, end = wide(out.starts[u(low + k)]), wide(out.ends[u(low + after - 1)])
                count = emit(out, count, token_id, min(start, end - 1), max(start + 1, end))
                out.lossy[p] |= token_id == unk_id
                k = after
            if k < size:
                expected = nodes[u(k), _NEXT] - k
                if k == 0 or k + expected == size:
                    return NO_ROOM
            low += k
    out.first[len(out.first) - 1] = count
    return count
