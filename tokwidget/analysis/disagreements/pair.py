"""Two tokenizers, and the documents on which their ids differ."""

from collections.abc import Sequence

import numpy as np

from tokwidget.kernels.memory import Flags, Ints
from tokwidget.pipeline.bulk.encoder import BulkEncoder
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import Tokenizer, internals


class TokenizerPair:
    def __init__(self, a: Tokenizer, b: Tokenizer, add_special_tokens: bool) -> None:
        self.a, self.b, self.add_special_tokens = a, b, add_special_tokens
        self._encoders = _encoder(a), _encoder(b)
        # Around one token, which no id can be mistaken for.
        framed_a, framed_b = self._framed([(np.array([-9], np.int32), np.array([0, 1]))] * 2)
        self.templates_differ = framed_a[0].tolist() != framed_b[0].tolist()

    def differ(self, batch: Batch) -> Flags:
        """By document, as `encode_batch` would show."""
        encoded = self._encode(batch)
        return _unequal(*(self._framed(encoded) if self.templates_differ else encoded))

    def differ_within(self, texts: Sequence[str]) -> Flags:
        """By text, leaving the templates aside."""
        return _unequal(*self._encode(Batch.from_strings(texts)))

    def _encode(self, batch: Batch) -> list[tuple[Ints, Ints]]:
        return [encoder.encode(batch)[:2] for encoder in self._encoders]

    def _framed(self, encoded: list[tuple[Ints, Ints]]) -> list[tuple[Ints, Ints]]:
        return [
            internals(tok).pipeline.post_processor.wrap_ids(*ids, self.add_special_tokens)
            for tok, ids in zip((self.a, self.b), encoded, strict=True)
        ]

    def __reduce__(self) -> tuple[type, tuple[Tokenizer, Tokenizer, bool]]:
        return TokenizerPair, (self.a, self.b, self.add_special_tokens)


def _encoder(tok: Tokenizer) -> BulkEncoder:
    """Where `tok` would raise for want of an unknown token, this gives a negative id."""
    pipeline = internals(tok).pipeline
    if not pipeline.model.can_fail:
        return pipeline.bulk
    return BulkEncoder(pipeline.bulk.splitter, pipeline.model, pipeline.model.encode)


def _unequal(a: tuple[Ints, Ints], b: tuple[Ints, Ints]) -> Flags:
    """Each is the ids of all documents, and the position of each document's first."""
    (ids_a, first_a), (ids_b, first_b) = a, b
    counts_a, counts_b = np.diff(first_a), np.diff(first_b)
    unequal = counts_a != counts_b
    if unequal.any():
        # Without those documents, the two line up.
        ids_a, ids_b = ids_a[np.repeat(~unequal, counts_a)], ids_b[np.repeat(~unequal, counts_b)]
        counts_a = np.where(unequal, 0, counts_a)
    filled = np.flatnonzero(counts_a)
    starts = (np.cumsum(counts_a) - counts_a)[filled]
    unequal[filled] = np.logical_or.reduceat(ids_a != ids_b, starts)
    return unequal
