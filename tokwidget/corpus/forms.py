"""Tell the forms of a corpus apart."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pandas as pd

from tokwidget.corpus import files, objects
from tokwidget.corpus.blocks import Chunk, CorpusBlock, to_blocks
from tokwidget.corpus.request import ReadOptions
from tokwidget.errors import TokwidgetError

FILE_OPTIONS = ("encoding", "sep", "document")


@dataclass(frozen=True)
class Corpus:
    """A corpus to be read once. The chunks' progress adds up to `total`, if that is known."""

    chunks: Iterator[Chunk]
    total: int | None = None
    unit: str = "doc"
    index: pd.Index | None = None

    def blocks(self) -> Iterator[CorpusBlock]:
        return to_blocks(self.chunks)


def open_corpus(source: Any, request: ReadOptions) -> Corpus:
    if isinstance(source, str | os.PathLike):
        return _from_files([source], request)
    if isinstance(source, pd.DataFrame):
        request.refuse(FILE_OPTIONS, "a DataFrame")
        chunks = objects.frame_chunks(source, objects.frame_column(source, request), request.by)
        return Corpus(chunks, len(source), index=source.index)
    if isinstance(source, pd.Series):
        request.refuse(FILE_OPTIONS + objects.COLUMN_OPTIONS, "a Series")
        return Corpus(objects.series_chunks(source, "the Series"), len(source), index=source.index)
    if isinstance(source, Mapping):
        raise TypeError(
            f"A {type(source).__name__} is not a corpus. "
            "Choose one of its entries, or make a DataFrame of it."
        )
    total = len(source) if isinstance(source, Sized) else None
    if hasattr(source, "with_format") and hasattr(source, "iter"):
        request.refuse(FILE_OPTIONS, "a dataset")
        return Corpus(objects.dataset_chunks(source, request), total)
    if hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__"):
        request.refuse(FILE_OPTIONS, "Arrow data")
        return Corpus(objects.arrow_chunks(source, request), total)
    if isinstance(source, Iterable) and not isinstance(source, bytes | bytearray):
        return _from_iterable(source, total, request)
    raise TypeError(
        f"A corpus is texts, a table or a path, not a value of type {type(source).__name__}."
    )


def _from_iterable(source: Iterable[Any], total: int | None, request: ReadOptions) -> Corpus:
    rest = iter(source)
    head = list(islice(rest, 1))
    items = chain(head, rest)
    if head and isinstance(head[0], os.PathLike):
        return _from_files(items, request)
    if head and isinstance(source, list | tuple) and all(map(files.names_files, source)):
        raise TokwidgetError(
            f"A list of str is a list of documents, but these all name files ({head[0]!r}). "
            "To read the files, pass Paths: [pathlib.Path(name) for name in names]."
        )
    request.refuse(FILE_OPTIONS, "documents in memory")
    if not head or isinstance(head[0], Mapping):
        return Corpus(objects.record_chunks(items, request), total)
    request.refuse(objects.COLUMN_OPTIONS, "a list of documents")
    return Corpus(objects.string_chunks(items, "the corpus"), total)


def _from_files(patterns: Iterable[Any], request: ReadOptions) -> Corpus:
    found = files.find(patterns)
    chunks = chain.from_iterable(file.chunks(request) for file in found)
    return Corpus(chunks, sum(file.size for file in found), unit="B")
