r"""Splits raw text before a space or a line feed, if the character before that allows it.

>>> from tokwidget.pipeline.bulk.chunks import Chunker
>>> from tokwidget.pipeline.text.batch import Batch
>>> chunker = Chunker.after({" ": list(map(ord, "ab")), "\n": [ord("a")]})
>>> chunks = chunker.split(Batch.from_strings(["a b  c a\nb\nc"]))
>>> chunks.spell(chunks.starts, chunks.ends)
['a', ' b', '  c a', '\nb\nc']
"""

from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Flags, Ints, lowest_bit, u, wide
from tokwidget.kernels.utf8 import previous_start, read_char
from tokwidget.kernels.vectors import equal_bytes

BLANKS = " \n"
_SPACE, _LINE_FEED = map(ord, BLANKS)
# Boundaries go by code point and blank. The last row, which allows none, serves all later ones.
BOUNDARY_ROWS = 0x10000
# The text is read this many bytes at a time, and as many must follow its end.
STRIDE = 64


@helper
def _is_boundary(boundaries: Flags, text: Bytes, i: int) -> bool:
    char = wide(text[u(i - 1)])
    if char >= 0x80:
        char = min(read_char(text, previous_start(text, i))[0], BOUNDARY_ROWS - 1)
    return boundaries[u(char), u(text[u(i)] == _LINE_FEED)]


@kernel
def split_chunks(text: Bytes, offsets: Ints, boundaries: Flags, bounds: Ints, first: Ints) -> int:
    """Chunk c is `text[bounds[c]:bounds[c + 1]]`, and each document has one at least."""
    count = wide(0)
    for d in range(len(offsets) - 1):
        first[d], bounds[u(count)] = count, offsets[d]
        count += 1
        end = wide(offsets[d + 1])
        for at in range(offsets[d] + 1, end, STRIDE):
            blanks = equal_bytes(text, at, _SPACE) | equal_bytes(text, at, _LINE_FEED)
            # Only the first of a run can follow a character that allows a split.
            blanks &= ~(blanks << 1)
            if end - at < STRIDE:
                blanks &= (1 << end - at) - 1
            while blanks:
                i = at + lowest_bit(blanks)
                bounds[u(count)] = i
                count += _is_boundary(boundaries, text, i)
                blanks &= blanks - 1
    first[len(offsets) - 1], bounds[u(count)] = count, offsets[len(offsets) - 1]
    return count
