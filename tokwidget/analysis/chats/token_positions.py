"""Which tokens of a whole batch overlap given stretches of its texts.

The characters 4 to 7 of the second text are its second token, the third of the batch:

>>> import tokwidget as tw
>>> from tokwidget.tokenizer import internals
>>> internal = internals(tw.load("numbers-bpe"))
>>> batch = Batch.from_strings(["one", "two six ten"])
>>> positions = TokenPositions(internal, spelling_table(internal), batch)
>>> positions.ranges(np.array([1]), np.array([[4, 7]])).tolist()
[[2, 3]]
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokwidget.chat import Positions, token_ranges
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer.internal import Internals


def spelling_table(internal: Internals) -> pa.Array:
    """The bytes of each id, and last an empty entry for the ids that have no token."""
    return pa.array([*internal.vocabulary.all_bytes, b""], pa.large_binary())


class TokenPositions:
    """A batch's ids, and `token_ranges` for its texts, mostly without working out offsets.

    Where a document's tokens spell it byte for byte, their sizes say where each one is, and the
    ids come from the bulk engine. Only the other documents are run again with an alignment.
    """

    def __init__(self, internal: Internals, spellings: pa.Array, batch: Batch) -> None:
        self.ids, self.first = internal.pipeline.bulk.encode(batch)[:2]
        self._offsets = batch.offsets
        spelled = spellings.take(np.minimum(self.ids.astype(np.uint32), len(spellings) - 1))
        _, offsets, data = spelled.buffers()
        self._edges = np.frombuffer(offsets, np.int64, len(self.ids) + 1)
        self._is_spelled = pc.equal(
            _documents(self._edges[self.first], data or b""), _documents(batch.offsets, batch.text)
        ).to_numpy(zero_copy_only=False)
        if internal.spec.quirks.tiled_offsets:
            self._is_spelled = np.zeros(len(batch), np.bool_)

        # The bytes that continue a character, and how many characters start before each.
        continuing = np.flatnonzero(batch.text & 0xC0 == 0x80)
        self._characters_before = continuing - np.arange(len(continuing))
        self._first_characters = batch.offsets - np.searchsorted(continuing, batch.offsets)
        self._others = np.flatnonzero(~self._is_spelled)
        if len(self._others):
            starts, ends, self._other_first = internal.pipeline.token_spans(
                batch.select(~self._is_spelled)
            )
            bases = np.repeat(self._base(self._others), np.diff(self._other_first))
            self._other_spans = starts + bases, ends + bases

    def ranges(self, documents: NDArray[np.integer], stretches: Positions) -> Positions:
        """Stretches count their document's characters, and ranges the whole batch's tokens."""
        ranges = np.empty_like(stretches)
        quick = self._is_spelled[documents]
        own = documents[quick]
        characters = stretches[quick] + self._first_characters[own, None]
        places = characters + np.searchsorted(self._characters_before, characters, "right")
        places += (self._edges[self.first[own]] - self._offsets[own])[:, None]
        ranges[quick] = token_ranges(self._edges[:-1], self._edges[1:], places)
        if len(self._others):
            own = documents[~quick]
            found = token_ranges(*self._other_spans, stretches[~quick] + self._base(own)[:, None])
            shifts = self.first[own] - self._other_first[np.searchsorted(self._others, own)]
            ranges[~quick] = found + shifts[:, None]
        return ranges

    def _base(self, documents: NDArray[np.integer]) -> NDArray[np.int64]:
        """Lays the documents' characters end to end, with a gap that no token spans."""
        return self._first_characters[documents].astype(np.int64) + documents


def _documents(offsets: NDArray[np.integer], data: object) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets.astype(np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
