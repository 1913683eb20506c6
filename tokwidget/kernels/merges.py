"""Byte-pair encoding: one merge at a time in each word, the lowest rank first, then the leftmost.

A merge waits for two searches in a table that is larger than the CPU's cache. So a group of words
advances together, a merge each per round, and the searches of one round overlap.
"""

from typing import NamedTuple

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Ints, Longs, prefetch, u, wide
from tokwidget.kernels.pair_table import home_slot, pair_key, search
from tokwidget.kernels.tokens import Tokens, emit
from tokwidget.kernels.vectors import LANES, first_equal, lowest

# The values of a merge in its pair table. Ranks are stored less RANK_BIAS, so that a free slot's
# zero comes after all of them.
MERGED, RANK = 2, 3
RANK_BIAS = 2**30

_ID, _PREVIOUS, _NEXT, _MERGED = 0, 1, 2, 3


class Workspace(NamedTuple):
    """A word's symbols stand at consecutive positions, from a multiple of LANES."""

    nodes: Ints  # [positions, 4]: id, previous, next, and what it would merge into with the next
    ranks: Ints  # by position: of the merge with the next node, or 0
    searches: Longs  # [positions, 4]: the position, key and home slot of pairs to look up
    active: Ints  # [positions / LANES, 2]: the start and end of each word that may merge further
    log: Ints  # unless empty, gets a row per merge: left, right, id, rank


@helper
def _request(merges: Ints, searches: Longs, row: int, left: int, a: int, b: int) -> None:
    key = pair_key(a, b)
    slot = home_slot(merges, key)
    prefetch(merges, slot * 4)
    searches[u(row), 0], searches[u(row), 1], searches[u(row), 2] = left, key, slot


@helper
def _merge_group(merges: Ints, work: Workspace, waiting: int, active: int) -> None:
    nodes, ranks, searches = work.nodes, work.ranks, work.searches
    logged = 0
    while active:
        for row in range(waiting):
            left = searches[u(row), 0]
            slot = search(merges, searches[u(row), 1], searches[u(row), 2])
            ranks[u(left)], nodes[u(left), _MERGED] = merges[u(slot), RANK], merges[u(slot), MERGED]
        words, waiting, active = active, wide(0), wide(0)
        for w in range(words):
            start, end = wide(work.active[u(w), 0]), wide(work.active[u(w), 1])
            rank, left = lowest(ranks, start), start
            at = start + LANES
            while at < end:
                other = lowest(ranks, at)
                left += (at - left) * (other < rank)
                rank = min(rank, other)
                at += LANES
            if rank == 0:
                continue
            left += first_equal(ranks, left, rank)
            right, merged = wide(nodes[u(left), _NEXT]), wide(nodes[u(left), _MERGED])
            before, after = wide(nodes[u(left), _PREVIOUS]), wide(nodes[u(right), _NEXT])
            nodes[u(left), _ID], nodes[u(left), _NEXT] = merged, after
            ranks[u(left)] = ranks[u(right)] = 0
            # A spare position follows each word, so neighbours are written and read unasked.
            nodes[u(after), _PREVIOUS] = left
            _request(merges, searches, waiting, left, merged, wide(nodes[u(after), _ID]))
            waiting += after < end
            _request(merges, searches, waiting, before, wide(nodes[u(before), _ID]), merged)
            waiting += left > start
            work.active[u(active), 0], work.active[u(active), 1] = start, end
            active += 1
            if len(work.log):
                work.log[logged, 0], work.log[logged, 1] = left, right
                work.log[logged, 2], work.log[logged, 3] = merged, rank + RANK_BIAS
                logged += 1


@kernel
def merge_symbols(out: Tokens, merges: Ints, unk_id: int, window: int, work: Workspace) -> int:
    """Merges the symbols in `out` in place. The workspace holds at least `window` symbols.

    A longer word goes window by window, which keeps the time linear. Each window starts at a token
    of the one before. If it yields that token again, no merge of the whole word crosses the
    token's end, so the joined results are exact. If not, the window was too small.
    """
    nodes, pieces = work.nodes, len(out.first) - 1
    # Symbols from `low` on are still to be read, those of piece `p` first.
    count, p, low, expected = wide(0), wide(0), wide(0), wide(0)
    while p < pieces:
        waiting, words, at, symbol = wide(0), wide(0), wide(0), low
        for k in range(len(work.ranks)):
            work.ranks[k] = 0
        while p + words < pieces:
            high = wide(out.first[u(p + words + 1)])
            size = min(high - symbol, window)
            if at + size >= len(nodes):
                break
            before = wide(0)
            for k in range(size):
                position, token_id = at + k, wide(out.ids[u(symbol + k)])
                nodes[u(position), _ID], nodes[u(position), _NEXT] = token_id, position + 1
                nodes[u(position), _PREVIOUS] = max(position - 1, 0)
                _request(merges, work.searches, waiting, position - 1, before, token_id)
                waiting, before = waiting + (k > 0), token_id
            work.active[u(words), 0], work.active[u(words), 1] = at, at + size
            words, at, symbol = words + 1, (at + size + LANES) & -LANES, symbol + size
            if symbol < high:
                break
        _merge_group(merges, work, waiting, words)

        at = wide(0)
        for _ in range(words):
            high = wide(out.first[u(p + 1)])
            size = min(high - low, window)
            if not expected:
                out.first[u(p)] = count
            elif nodes[0, _NEXT] != expected:
                return NO_ROOM
            # The end of a window may still change with what follows it.
            trusted = size if low + size == high else size - 1 - size // 8
            k = wide(0)
            while k < size and nodes[u(at + k), _NEXT] - at <= trusted:
                after, token_id = nodes[u(at + k), _NEXT] - at, wide(nodes[u(at + k), _ID])
                start, end = wide(0), wide(0)
                if len(out.starts):
                    start, end = wide(out.starts[u(low + k)]), wide(out.ends[u(low + after - 1)])
                # Fallback bytes that overtook an unknown token can leave these the wrong way round.
                count = emit(out, count, token_id, min(start, end - 1), max(start + 1, end))
                if token_id == unk_id:
                    out.lossy[u(p)] = True
                k = after
            expected = nodes[u(at + k), _NEXT] - at - k if k < size else 0
            if expected and k == 0:
                return NO_ROOM
            p, low, at = p + (k == size), low + k, (at + size + LANES) & -LANES
    out.first[pieces] = count
    return count
