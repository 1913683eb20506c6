"""Byte-pair encoding: one merge at a time in each word, the lowest rank first, then the leftmost.

With the merges `a a`, `a b` and `aa ab`, in this order, `a a a b a` becomes `aa a b a`, then
`aa ab a`, then `aaab a`:

>>> import tokwidget as tw
>>> vocab = {"a": 0, "b": 1, "aa": 2, "ab": 3, "aaab": 4}
>>> merges = [["a", "a"], ["a", "b"], ["aa", "ab"]]
>>> tw.load({"model": {"type": "BPE", "vocab": vocab, "merges": merges}}).encode("aaaba").tokens
['aaab', 'a']

A merge waits for two searches in a table that is larger than the CPU's cache. So a group of words
advances together, a merge each per round, and the searches of one round overlap.
"""

from typing import Any, NamedTuple

import numpy as np

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Ints, Longs, u, wide
from tokwidget.kernels.pair_table import Records, longest_entry, pair_key, request, search
from tokwidget.kernels.rewrite import DELETED
from tokwidget.kernels.tokens import Tokens, emit
from tokwidget.kernels.utf8 import read_char
from tokwidget.kernels.vectors import LANES, lowest

# Bits of a character's place in its word.
CONTINUING, FINAL = 1, 2


class SymbolTable(NamedTuple):
    """Gives the symbols that a word starts as."""

    ids: Ints  # [4, highest code point + 1]: by place and character, -1 if absent
    byte_ids: Ints  # by byte, -1 if absent or if there is no fallback
    # The byte tokens of the affixes, which fall back with the character that they belong to.
    prefix_ids: Ints
    suffix_ids: Ints
    has_unk: bool
    unk_id: int
    fuse_unk: bool
    whole_words: Ints  # a trie of the vocabulary under `ignore_merges`, else empty
    by_byte: bool  # each byte counts as the code point of that number


@helper
def _read_symbol(alphabet: SymbolTable, text: Bytes, i: int) -> tuple[int, int]:
    return (wide(text[u(i)]), wide(1)) if alphabet.by_byte else read_char(text, i)


@helper
def _fall_back(
    alphabet: SymbolTable, text: Bytes, start: int, end: int, place: int, out: Tokens, count: int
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
def spell_symbols(text: Bytes, starts: Ints, ends: Ints, out: Tokens, alphabet: SymbolTable) -> int:
    count, inner_ids = wide(0), alphabet.ids[CONTINUING]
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
            # The inside of a word, in a loop small enough to keep to registers.
            while stop > start and unk_start < 0 and len(out.starts) == 0:
                char, width = _read_symbol(alphabet, text, stop)
                if stop + width == end or char >= len(inner_ids) or inner_ids[u(char)] < 0:
                    break
                out.ids[u(count)] = inner_ids[u(char)]
                count, stop = count + 1, stop + width
            i = stop
            char, width = _read_symbol(alphabet, text, i)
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


# The two values of a merge in its pair table.
MERGED, PRIORITY = 2, 3
# A priority is (rank - MOST_RANKS) * LANES. It is negative, so a free slot's zero comes after all,
# and its low bits are free for a node's lane, so one minimum finds both the merge and its place.
MOST_RANKS = 2**31 // LANES
# Pairs of ids below this, as bytes usually have, are also in a plain square table.
LOW_IDS = 512
_FILTER_MULTIPLIER = 0x2545F4914F6CDD1D

# A symbol, its neighbours' positions, and what it would merge into with the next.
NODE = np.dtype([(name, np.int32) for name in ("id", "previous", "next", "merged")])
WORD = np.dtype([("start", np.int32), ("end", np.int32)])
LOGGED = np.dtype([(name, np.int32) for name in ("left", "right", "id", "priority")])


class MergeTables(NamedTuple):
    pairs: Ints
    low_pairs: Ints  # flat [LOW_IDS, LOW_IDS, 2]: the merged id and the priority
    # A bit is set for each merge. Most pairs are none, and this tells so from the CPU's cache.
    pair_filter: Longs


class Workspace(NamedTuple):
    """A word's symbols stand at consecutive positions, from a multiple of LANES."""

    nodes: Records  # NODE, by position
    priorities: Ints  # by position: of the merge with the next node plus the lane, or not negative
    requests: Records  # REQUEST: the pairs to look up, each with its left node's position
    active: Records  # WORD: those that may merge further
    log: Records  # LOGGED: unless empty, gets each merge


@helper
def _set_merge(work: Workspace, position: int, merged: int, priority: int) -> None:
    work.nodes[u(position)].merged = merged
    work.priorities[u(position)] = priority | position & LANES - 1


def filter_bits(keys: Any, size: int) -> Any:
    """Which of a filter's `size` bits stands for each pair's key, in numpy or in a kernel."""
    return keys * _FILTER_MULTIPLIER >> 32 & size - 1


_filter_bit = helper(filter_bits)


@helper
def _request(tables: MergeTables, work: Workspace, waiting: int, key: int, position: int) -> int:
    """Returns 1 if the pair may be a merge, and so has to wait for a search."""
    bit = _filter_bit(key, 64 * len(tables.pair_filter))
    may_merge = tables.pair_filter[u(bit >> 6)] >> (bit & 63) & 1
    request(tables.pairs, work.requests, waiting, key & -may_merge, position)
    return may_merge


@helper
def _lay_out(tables: MergeTables, work: Workspace, symbols: Ints, at: int, waiting: int) -> int:
    """Makes nodes from position `at` on. Returns how many requests are now waiting."""
    left = wide(0)
    for k in range(len(symbols)):
        position, right = at + k, wide(symbols[k])
        node = work.nodes[u(position)]
        node.id, node.previous, node.next = right, position - (k > 0), position + 1
        if k and u(left | right) < LOW_IDS:
            cell = 2 * (left * LOW_IDS + right)
            _set_merge(work, position - 1, tables.low_pairs[u(cell)], tables.low_pairs[u(cell + 1)])
        elif k:
            waiting += _request(tables, work, waiting, pair_key(left, right), position - 1)
        left = right
    return waiting


@helper
def _answer_requests(pairs: Ints, work: Workspace, waiting: int) -> None:
    for r in range(waiting):
        asked = work.requests[u(r)]
        slot = u(search(pairs, asked.key))
        _set_merge(work, asked.asker, pairs[slot, MERGED], pairs[slot, PRIORITY])


@helper
def _best_merge(priorities: Ints, start: int, end: int) -> tuple[int, int]:
    """The priority of a word's next merge, or one that is not negative, and its left node."""
    best, block = lowest(priorities, start), start
    at = start + LANES
    while at < end:
        other = lowest(priorities, at)
        wins = -wide(other | LANES - 1 < best)
        best, block = best + (other - best & wins), block + (at - block & wins)
        at += LANES
    return best, block + (best & LANES - 1)


@helper
def _merge(
    tables: MergeTables, work: Workspace, left: int, start: int, end: int, waiting: int
) -> int:
    """Joins a node and the next, and asks for the new pairs. Returns how many requests wait."""
    nodes, node = work.nodes, work.nodes[u(left)]
    merged, before, right = wide(node.merged), wide(node.previous), wide(node.next)
    after = wide(nodes[u(right)].next)
    node.id, node.next = merged, after
    work.priorities[u(before)] = work.priorities[u(left)] = work.priorities[u(right)] = 0
    # A spare position follows each word, so a neighbour is used unasked, and counted if it exists.
    nodes[u(after)].previous = left
    key = pair_key(merged, wide(nodes[u(after)].id))
    waiting += _request(tables, work, waiting, key, left) & (after < end)
    key = pair_key(wide(nodes[u(before)].id), merged)
    return waiting + (_request(tables, work, waiting, key, before) & (left > start))


@helper
def _merge_group(tables: MergeTables, work: Workspace, waiting: int, active: int) -> None:
    logged = wide(0)
    while active:
        _answer_requests(tables.pairs, work, waiting)
        words, waiting, active = active, wide(0), wide(0)
        for w in range(words):
            start, end = wide(work.active[u(w)].start), wide(work.active[u(w)].end)
            priority, left = _best_merge(work.priorities, start, end)
            if priority >= 0:
                continue
            if len(work.log):
                entry, node = work.log[u(logged)], work.nodes[u(left)]
                entry.left, entry.right = left, node.next
                entry.id, entry.priority = node.merged, priority
                logged += 1
            waiting = _merge(tables, work, left, start, end, waiting)
            work.active[u(active)].start, work.active[u(active)].end = start, end
            active += 1


@helper
def _next_start(at: int, size: int) -> int:
    return (at + size + LANES) & -LANES


@helper
def _fill_group(
    tables: MergeTables, work: Workspace, out: Tokens, p: int, symbol: int, window: int
) -> tuple[int, int]:
    """Lays out words from a symbol of word `p` on. Returns the counts of requests and words."""
    for position in range(len(work.priorities)):
        work.priorities[position] = 0
    waiting, words, at = wide(0), wide(0), wide(0)
    while p + words < len(out.first) - 1:
        high = wide(out.first[u(p + words + 1)])
        size = min(high - symbol, window)
        if at + size >= len(work.nodes):
            break
        waiting = _lay_out(tables, work, out.ids[u(symbol) : u(symbol + size)], at, waiting)
        work.active[u(words)].start, work.active[u(words)].end = at, at + size
        words, at, symbol = words + 1, _next_start(at, size), symbol + size
        if symbol < high:
            break
    return waiting, words


@helper
def _write_tokens(
    nodes: Records, at: int, size: int, out: Tokens, symbol: int, count: int
) -> tuple[int, int]:
    """Writes the tokens within `size` positions. Returns how many they cover, and the new count."""
    k = wide(0)
    while k < size and nodes[u(at + k)].next - at <= size:
        after, start, end = nodes[u(at + k)].next - at, wide(0), wide(0)
        if len(out.starts):
            start, end = wide(out.starts[u(symbol + k)]), wide(out.ends[u(symbol + after - 1)])
        # Fallback bytes that overtook an unknown token can leave these the wrong way round.
        count = emit(
            out, count, wide(nodes[u(at + k)].id), min(start, end - 1), max(start + 1, end)
        )
        k = after
    return k, count


@kernel
def merge_symbols(out: Tokens, tables: MergeTables, window: int, work: Workspace) -> int:
    """Merges the symbols in `out` in place. The workspace holds at least `window` symbols.

    A longer word goes window by window, which keeps the time linear. Each window starts at a token
    of the one before. If it yields that token again, no merge of the whole word crosses the
    token's end, so the joined results are exact. If not, the window was too small.
    """
    # `expected` is the size of the token with which the next window must start, or 0.
    count, p, symbol, expected = wide(0), wide(0), wide(0), wide(0)
    while p < len(out.first) - 1:
        waiting, words = _fill_group(tables, work, out, p, symbol, window)
        _merge_group(tables, work, waiting, words)
        if expected and work.nodes[0].next != expected:
            return NO_ROOM
        at = wide(0)
        for _ in range(words):
            rest = wide(out.first[u(p + 1)]) - symbol
            if not expected:
                out.first[u(p)] = count
            # The end of a window may still change with what follows it.
            trusted = rest if rest <= window else window - 1 - window // 8
            used, count = _write_tokens(work.nodes, at, trusted, out, symbol, count)
            expected = work.nodes[u(at + used)].next - at - used if used < rest else 0
            if expected and not used:
                return NO_ROOM
            p, symbol, at = p + (used == rest), symbol + used, _next_start(at, rest)
    out.first[u(p)] = count
    return count
