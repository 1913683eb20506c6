"""Opens a corpus of any form: paths, a DataFrame, Arrow data, a dataset or an iterable."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import pandas as pd
import pyarrow as pa

from tokwidget.corpus.batches import CorpusBatch, Rows, to_batches
from tokwidget.corpus.files import finding
from tokwidget.corpus.files.opening import read_files
from tokwidget.corpus.reading import FILE_OPTIONS, ReadingLog, ReadOptions
from tokwidget.corpus.table_fields import SAMPLED_ROWS, schema_fields
from tokwidget.corpus.table_reader import ChosenFields, TableReader
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer.text_column import arrow_column


@dataclass(frozen=True)
class Corpus:
    """A corpus to be read once. The progress of its rows adds up to `total`, if that is known."""

    rows: Iterator[Rows]
    log: ReadingLog
    total: int | None = None
    unit: str = "doc"
    index: pd.Index | None = None
    # The files' names, if each file is one document.
    files: list[str] | None = None

    def batches(self, most_bytes: int | None = None) -> Iterator[CorpusBatch]:
        return to_batches(self.rows, most_bytes)


def open_corpus(source: Any, options: ReadOptions, selection: ChosenFields | None = None) -> Corpus:
    """`selection` is for a Dask partition, whose fields were chosen for the whole collection."""
    log = ReadingLog()
    if isinstance(source, str | os.PathLike):
        return _from_files([source], options, log)
    if _is_splits(source):
        return _from_splits(source, options, log)
    if isinstance(source, Mapping):
        raise TypeError(
            f"A {type(source).__name__} is not a corpus. "
            "Choose one of its entries, or make a DataFrame of it."
        )
    total = len(source) if isinstance(source, Sized) else None

    def reader(subject: str) -> TableReader:
        options.refuse(FILE_OPTIONS, subject)
        return TableReader(subject, options, log, selection=selection)

    if isinstance(source, pd.DataFrame | pd.Series):
        rows = reader(f"the {type(source).__name__}").read(source)
        return Corpus(rows, log, total, index=source.index)
    if _is_dataset(source):
        return Corpus(_read_dataset(source, reader("the dataset")), log, total)
    if hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__"):
        return Corpus(_read_arrow(source, reader("the Arrow data")), log, total)
    if not isinstance(source, Iterable) or isinstance(source, bytes | bytearray):
        kind = type(source).__name__
        raise TypeError(f"A corpus is texts, a table or a path, not a value of type {kind}.")
    rest = iter(source)
    head = list(islice(rest, 1))
    if head and isinstance(head[0], os.PathLike):
        return _from_files(chain(head, rest), options, log)
    if head and isinstance(source, list | tuple) and all(map(finding.names_files, source)):
        raise TokwidgetError(
            f"A list of str is a list of documents, but these all name files ({head[0]!r}). "
            "To read the files, pass Paths: [pathlib.Path(name) for name in names]."
        )
    return Corpus(reader("the corpus").read_stream(chain(head, rest)), log, total)


def is_grouped(source: Any, options: ReadOptions) -> bool:
    return bool(options.keys or options.column_groups) or _is_splits(source)


def _is_dataset(source: Any) -> bool:
    return hasattr(source, "with_format") and hasattr(source, "iter")


def _is_splits(source: Any) -> bool:
    return isinstance(source, Mapping) and bool(source) and all(map(_is_dataset, source.values()))


def _from_files(patterns: Iterable[Any], options: ReadOptions, log: ReadingLog) -> Corpus:
    found = finding.find(patterns, options, log)
    rows = read_files(found, options, log)
    are_documents = all(file.is_document(options) for file, _ in found)
    names = [labels["file"] for _, labels in found] if are_documents else None
    return Corpus(rows, log, sum(file.size for file, _ in found), unit="B", files=names)


def _from_splits(splits: Mapping[Any, Any], options: ReadOptions, log: ReadingLog) -> Corpus:
    options.refuse(FILE_OPTIONS, "a dataset")
    names = list(splits)
    options.refuse_splits(
        names,
        f"corpus[{'train' if 'train' in names else names[0]!r}]",
    )
    # Unless it is asked for, a column named "split" must not stand in for the splits.
    key = "split" if "split" in options.keys else "split of the dataset"
    options = replace(options, by=options.by if key in options.keys else [key, *options.keys])
    rows = chain.from_iterable(
        _read_dataset(split, TableReader(f"the split '{name}'", options, log, {key: str(name)}))
        for name, split in splits.items()
    )
    is_sized = all(isinstance(split, Sized) for split in splits.values())
    return Corpus(rows, log, sum(map(len, splits.values())) if is_sized else None)


def _read_dataset(dataset: Any, reader: TableReader) -> Iterator[Rows]:
    """Reads through `iter`, since the table underneath ignores `select` and `shuffle`."""
    if getattr(dataset, "format", {}).get("type") == "custom":
        # Any other format would undo `with_transform`.
        yield from reader.read_stream(dataset)
        return
    if "Json(" in repr(dataset.features):
        # Arrow holds such values as text, which only the dataset's own rows have parsed.
        yield from reader.read_stream(dataset.with_format(None))
        return
    for table in dataset.with_format("arrow").iter(SAMPLED_ROWS):
        yield from reader.read(table.combine_chunks())


def _read_arrow(source: Any, reader: TableReader) -> Iterator[Rows]:
    """Anything with Arrow's stream or array interface: a table, or a single column."""
    try:
        batches = pa.RecordBatchReader.from_stream(source)
    except (pa.ArrowInvalid, TypeError):
        return reader.read(arrow_column(source))
    reader.select(schema_fields(batches.schema))
    return chain.from_iterable(map(reader.read, batches))
