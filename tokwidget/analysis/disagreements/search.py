"""Two tokenizers, and the pass that finds the documents on which their ids differ."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.analysis.disagreements.chat_templates import TemplateDifference, TemplatePair
from tokwidget.corpus import CorpusBatch, PassResult, Place, ReadOptions, run_pass
from tokwidget.kernels.memory import Flags, Ints
from tokwidget.pipeline.bulk.encoder import BulkEncoder
from tokwidget.pipeline.text.batch import Batch
from tokwidget.spec import MAX_ID
from tokwidget.tokenizer import Tokenizer, internals

_KEPT_DOCUMENTS = 200
# To find where two rendered conversations part is slow.
_CONVERSATIONS_PER_BATCH = 32
# One document is kept even if it is longer.
_KEPT_BYTES = 2**19


class TokenizerPair:
    def __init__(
        self, a: Tokenizer, b: Tokenizer, add_special_tokens: bool, by_tokens: bool
    ) -> None:
        """With `by_tokens`, two ids are equal if their tokens have the same stored form."""
        self.a, self.b = a, b
        self.add_special_tokens, self.by_tokens = add_special_tokens, by_tokens
        self._encoders = _encoder(a), _encoder(b)
        self._as_ids_of_a = _id_table(b, a) if by_tokens else None
        # Around one token, which no id can be mistaken for.
        framed = self._framed([(np.array([-9], np.int32), np.array([0, 1]))] * 2)
        self.templates_differ = bool(self.unequal(*framed)[0])

    def differ(self, batch: Batch) -> Flags:
        """By document, as `encode_batch` would show."""
        encoded = self._encode(batch)
        return self.unequal(*(self._framed(encoded) if self.templates_differ else encoded))

    def differ_within(self, texts: Sequence[str]) -> Flags:
        """By text, without the tokens that the post-processors add."""
        return self.unequal(*self._encode(Batch.from_strings(texts)))

    def unequal(self, a: tuple[Ints, Ints], b: tuple[Ints, Ints]) -> Flags:
        """By document. Each side is the ids of all documents, and where each document starts."""
        return _unequal(a, (self.comparable(b[0]), b[1]))

    def comparable(self, ids_of_b: Ints) -> Ints:
        """The ids of `b` as they are compared with those of `a`."""
        if (table := self._as_ids_of_a) is None:
            return ids_of_b
        has_token = (ids_of_b >= 0) & (ids_of_b < len(table))
        return np.where(has_token, table.take(ids_of_b, mode="clip"), ids_of_b)

    def _encode(self, batch: Batch) -> list[tuple[Ints, Ints]]:
        return [encoder.encode(batch)[:2] for encoder in self._encoders]

    def _framed(self, encoded: list[tuple[Ints, Ints]]) -> list[tuple[Ints, Ints]]:
        return [
            internals(tok).pipeline.post_processor.wrap_ids(*ids, self.add_special_tokens)
            for tok, ids in zip((self.a, self.b), encoded, strict=True)
        ]

    def __reduce__(self) -> tuple[type, tuple[Tokenizer, Tokenizer, bool, bool]]:
        return TokenizerPair, (self.a, self.b, self.add_special_tokens, self.by_tokens)


def _id_table(source: Tokenizer, target: Tokenizer) -> Ints:
    """By id of `source`: the id that `target` has for the token, or one that no token has."""
    ids, tokens = internals(target).vocabulary.id_of, internals(source).vocabulary.id_of
    table = np.full(len(internals(source).vocabulary.tokens) + 1, MAX_ID + 1, np.int32)
    table[list(tokens.values())] = [ids.get(token, MAX_ID + 1) for token in tokens]
    return table


def _encoder(tok: Tokenizer) -> BulkEncoder:
    """Where `tok` would raise for want of an unknown token, this gives a negative id."""
    pipeline = internals(tok).pipeline
    if not pipeline.model.can_fail:
        return pipeline.bulk
    return BulkEncoder(pipeline.bulk.splitter, pipeline.model)


def _unequal(a: tuple[Ints, Ints], b: tuple[Ints, Ints]) -> Flags:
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


class Specimen(NamedTuple):
    """A document that differs, kept to find its cause."""

    text: bytes
    row: int = 0
    group: int = 0
    # How many of the documents that differ it stands for.
    weight: float = 1
    by_templates: TemplateDifference | None = None


class Differing(NamedTuple):
    rows: NDArray[np.int64]
    # Those that were compared: not missing, and not refused by both chat templates.
    documents: int
    kept: list[Specimen]
    is_chat: bool = False
    refused: int = 0

    @property
    def keeps_all(self) -> bool:
        """Whether `kept` is no sample, but has every document that differs."""
        most = _CONVERSATIONS_PER_BATCH if self.is_chat else _KEPT_DOCUMENTS
        return sum(each.weight for each in self.kept) == len(self.rows) <= most


class DifferingTotal:
    def __init__(self) -> None:
        self._rows = [np.empty(0, np.int64)]
        self._rest = Differing(self._rows[0], 0, [])

    def add(self, subtotal: Differing, place: Place) -> None:
        self._rows.append(subtotal.rows + place.first_row)
        _, documents, kept, is_chat, refused = self._rest
        distinct = {(each.text, each.by_templates): each for each in kept}
        for each in subtotal.kept:
            if same := distinct.get(key := (each.text, each.by_templates)):
                distinct[key] = same._replace(weight=same.weight + each.weight)
            else:
                row, group = each.row + place.first_row, int(place.groups[each.group])
                distinct[key] = each._replace(row=row, group=group)
        # By checksum, so that they come from all over the corpus, and the same ones each time.
        kept = _within_limits(sorted(distinct.values(), key=_checksum))
        documents, refused = documents + subtotal.documents, refused + subtotal.refused
        self._rest = Differing(self._rows[0], documents, kept, is_chat or subtotal.is_chat, refused)

    def as_subtotal(self) -> Differing:
        return self._rest._replace(rows=np.concatenate(self._rows))


def search(
    pair: TokenizerPair,
    templates: TemplatePair | None,
    corpus: Any,
    options: ReadOptions,
    progress: bool = True,
) -> PassResult[DifferingTotal]:
    def measure(batch: CorpusBatch) -> Differing:
        if templates is None or batch.conversations is None:
            rows = np.flatnonzero(pair.differ(batch.texts) & ~batch.missing)
            kept = _specimens(batch.texts, batch.groups, rows, _KEPT_DOCUMENTS)
            return Differing(rows, int((~batch.missing).sum()), kept)
        a, b = rendered = templates.render(batch.conversations)
        unequal = pair.unequal((a.ids, a.first), (b.ids, b.first)) | (a.failed != b.failed)
        rows, refused = np.flatnonzero(unequal), int((a.failed & b.failed).sum())
        kept = _specimens(a.batch, batch.groups, rows, _CONVERSATIONS_PER_BATCH)
        kept = [
            each._replace(by_templates=templates.difference(rendered, each.row)) for each in kept
        ]
        return Differing(rows, int((~batch.missing).sum()) - refused, kept, True, refused)

    return run_pass(corpus, options, measure, DifferingTotal, title="Comparing", progress=progress)


def _specimens(texts: Batch, groups: Ints, rows: NDArray[np.int64], limit: int) -> list[Specimen]:
    text, offsets, weight = texts.text, texts.offsets, max(len(rows) / limit, 1)
    return [
        Specimen(text[offsets[row] : offsets[row + 1]].tobytes(), row, int(groups[row]), weight)
        for row in spread(rows, limit)
    ]


def spread(rows: NDArray[np.int64], limit: int) -> list[int]:
    """At most `limit` of them, evenly spaced."""
    count = min(len(rows), limit)
    return rows[np.arange(count) * len(rows) // max(count, 1)].tolist()


def _checksum(specimen: Specimen) -> tuple[int, bytes]:
    return zlib.crc32(specimen.text[:256]), specimen.text


def _within_limits(specimens: list[Specimen]) -> list[Specimen]:
    kept: list[Specimen] = []
    room = _KEPT_BYTES
    for specimen in specimens:
        if len(specimen.text) <= room and len(kept) < _KEPT_DOCUMENTS:
            kept.append(specimen)
            room -= len(specimen.text)
    return kept or sorted(specimens, key=lambda each: len(each.text))[:1]
