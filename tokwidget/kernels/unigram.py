"""Unigram: the path of pieces with the best total score."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Ints, u, wide
from tokwidget.kernels.pair_table import CONTINUES, ENTRY, find_slot, longest_entry
from tokwidget.kernels.tokens import Tokens, emit
from tokwidget.kernels.utf8 import read_char

Floats = NDArray[np.float64]


class Pieces(NamedTuple):
    trie: Ints
    scores: Floats  # by id
    unk_id: int
    unk_score: float
    byte_ids: Ints  # by byte, -1 if absent or if there is no fallback
    bytes_span_run: bool  # a fallback byte spans the whole unknown run, not just its character


class Lattice(NamedTuple):
    """By byte of the word: the best path that ends there."""

    scores: Floats
    last_starts: Ints  # -1 until one is found
    last_ids: Ints


@helper
def _offer(lattice: Lattice, start: int, end: int, token_id: int, score: float) -> None:
    total = score + lattice.scores[u(start)]
    # Of equal paths the first found stays.
    if lattice.last_starts[u(end)] < 0 or total > lattice.scores[u(end)]:
        lattice.scores[u(end)] = total
        lattice.last_starts[u(end)], lattice.last_ids[u(end)] = start, token_id


@helper
def _fill_lattice(pieces: Pieces, text: Bytes, start: int, end: int, lattice: Lattice) -> None:
    trie = pieces.trie
    for k in range(end - start + 1):
        lattice.last_starts[u(k)] = -1
    lattice.scores[0] = 0.0
    i = start
    while i < end:
        char_end = i + read_char(text, i)[1]
        stop, node = i, wide(0)
        while stop < end:
            char, width = read_char(text, stop)
            slot = find_slot(trie, node, char)
            stop += width
            token_id = wide(trie[u(slot), ENTRY]) - 1
            if token_id >= 0:
                _offer(lattice, i - start, stop - start, token_id, pieces.scores[u(token_id)])
            elif stop == char_end:
                _offer(lattice, i - start, stop - start, pieces.unk_id, pieces.unk_score)
            if not trie[u(slot), CONTINUES]:
                break
            node = slot + 1
        i = char_end


@kernel
def find_paths(
    text: Bytes, starts: Ints, ends: Ints, out: Tokens, pieces: Pieces, lattice: Lattice
) -> int:
    count = wide(0)
    for p in range(len(starts)):
        out.first[p] = count
        start, end = wide(starts[p]), wide(ends[p])
        _fill_lattice(pieces, text, start, end, lattice)
        # The path is read from its end, so its tokens are written backwards and then turned.
        stop = end - start
        while stop > 0:
            i, token_id = wide(lattice.last_starts[u(stop)]), wide(lattice.last_ids[u(stop)])
            falls_back = False
            if token_id == pieces.unk_id:
                while i > 0 and lattice.last_ids[u(i)] == pieces.unk_id:
                    i = wide(lattice.last_starts[u(i)])
                fused_id, fused_end = longest_entry(pieces.trie, text, start + i, start + stop)
                falls_back = fused_end < start + stop
                if not falls_back:
                    token_id = fused_id
                for k in range(start + i, start + stop):
                    falls_back &= pieces.byte_ids[text[k]] >= 0
            if falls_back:
                for k in range(start + stop - 1, start + i - 1, -1):
                    span = (start + i, start + stop) if pieces.bytes_span_run else (k, k + 1)
                    count = emit(out, count, wide(pieces.byte_ids[text[k]]), span[0], span[1])
            else:
                count = emit(out, count, token_id, start + i, start + stop)
                out.lossy[p] |= token_id == pieces.unk_id
            stop = i
        low, high = u(out.first[p]), u(max(count - 1, 0))
        while low < high:
            out.ids[low], out.ids[high] = out.ids[high], out.ids[low]
            if len(out.starts):
                out.starts[low], out.starts[high] = out.starts[high], out.starts[low]
                out.ends[low], out.ends[high] = out.ends[high], out.ends[low]
            low, high = low + u(1), high - u(1)
    out.first[len(starts)] = count
    return count
