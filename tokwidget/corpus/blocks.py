"""Chunks, whose size the source decides, become blocks of the size that the engine likes."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.corpus.conversations import Conversation
from tokwidget.corpus.groups import Grouping
from tokwidget.pipeline.text.arrow import ArrowColumn, arrow_batches, joined_texts, text_bytes
from tokwidget.pipeline.text.batch import Batch

CHUNK_BYTES = 1 << 20
_SMALL_CHUNK_BYTES = 1 << 17


class Chunk(NamedTuple):
    texts: ArrowColumn
    grouping: Grouping
    # What the chunk adds to the progress bar, in the corpus's unit.
    progress: int
    conversations: list[Conversation | None] | None = None


class CorpusBlock(NamedTuple):
    batch: Batch
    missing: NDArray[np.bool_]
    # Document d is in the group labels[groups[d]]. A missing label, or no grouping, is None.
    groups: NDArray[np.int32]
    labels: list[Hashable]
    progress: float
    # In a corpus of conversations, those of the block, whose texts are then all empty.
    conversations: list[Conversation | None] | None = None


def to_blocks(chunks: Iterable[Chunk]) -> Iterator[CorpusBlock]:
    position = 0
    for texts, grouping, progress, conversations in _coalesced(chunks):
        start = 0
        for batch, missing in arrow_batches(texts, position):
            size = len(batch)
            groups, labels = grouping.numbered(start, size)
            share = progress * size / len(texts)
            held = conversations and conversations[start : start + size]
            yield CorpusBlock(batch, missing, groups, labels, share, held)
            start += size
        position += start


def _coalesced(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Join small chunks: each block has a fixed cost. Large ones pass without a copy."""
    small: list[Chunk] = []
    waiting = 0
    for chunk in chunks:
        size = text_bytes(chunk.texts) + len(chunk.texts)
        stands_alone = size >= _SMALL_CHUNK_BYTES or chunk.conversations is not None
        if small and (stands_alone or waiting >= CHUNK_BYTES):
            yield _joined(small)
            small, waiting = [], 0
        if stands_alone:
            yield chunk
        else:
            small.append(chunk)
            waiting += size
    if small:
        yield _joined(small)


def _joined(chunks: list[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    texts, groupings, progress, _ = zip(*chunks, strict=True)
    return Chunk(joined_texts(texts), Grouping.joined(groupings), sum(progress))
