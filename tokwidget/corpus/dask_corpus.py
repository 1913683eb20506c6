"""A Dask collection as a corpus: functions travel to its partitions, and only results come back."""

import hashlib
import operator
import pickle
import re
import threading
import warnings
import zlib
from collections.abc import Callable, Iterator
from itertools import accumulate, islice
from typing import Any, TypeVar

import cloudpickle  # type: ignore[import-untyped]
import dask
import dask.bag
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import Delayed

from tokwidget.corpus.conversations import spells_conversation
from tokwidget.corpus.progress import ProgressBar
from tokwidget.corpus.reading import FILE_OPTIONS, ReadingLog, ReadOptions
from tokwidget.corpus.sources import Corpus, open_corpus
from tokwidget.corpus.table_fields import (
    SAMPLED_ROWS,
    Content,
    TableField,
    fields_of,
    merged_fields,
)
from tokwidget.corpus.table_reader import TableReader
from tokwidget.pipeline.bulk.threads import thread_limit

Result = TypeVar("Result")

# The cluster joins results until at most this many are left to fetch.
FETCHED_RESULTS = 64
_FAN_IN = 4
_CHAT_NAME = re.compile(
    r"(?i)(.*_)?(messages|conversations?|chat|dialog(ue)?|chosen|rejected|prompt|completion)"
)
_TRIED_TEXTS = 10

_opening = threading.Lock()
_last_opened: dict[str, Any] = {}


class DaskCorpus:
    """Chooses a table's fields before any work starts, and leaves the other columns unread."""

    def __init__(self, collection: Any, options: ReadOptions) -> None:
        self.reader = TableReader(f"the Dask {type(collection).__name__}", options, ReadingLog())
        options.refuse(FILE_OPTIONS, self.reader.subject)
        if not isinstance(collection, dd.DataFrame | dd.Series | dask.bag.Bag):
            kind = type(collection).__name__
            raise TypeError(f"A Dask corpus is a DataFrame, a Series or a Bag, not of type {kind}.")
        meta = None if isinstance(collection, dask.bag.Bag) else dd.utils.make_meta(collection)
        # Only the rows can tell whether objects are texts, dicts or conversations.
        is_typed = meta is not None and not pd.DataFrame(meta).dtypes.isin([np.dtype(object)]).any()
        if fields := fields_of(meta) if is_typed else _sampled_fields(collection.to_delayed()):
            if meta is not None and options.conversations:
                fields = [_as_before_dask(collection, field) for field in fields]
            selection = self.reader.select(fields)
            if isinstance(collection, dd.DataFrame):
                collection = collection[selection.roots]
        self._collection = collection
        # An empty index of the documents' labels. A Bag's documents are numbered.
        self.index: pd.Index = pd.RangeIndex(0) if meta is None else meta.index

    def computed(
        self,
        work: Callable[[Corpus, int], Result],
        join: Callable[..., Result],
        title: str | None,
    ) -> Iterator[Result]:
        """Runs `work` on each partition and its number, on the active scheduler.

        Results come in order. Those of neighbours may have been made one by `join`.
        """
        packed = _node(work, join)
        nodes = [
            dask.delayed(_on_partition)(partition, packed, self.reader, number)
            for number, partition in enumerate(self._collection.to_delayed())
        ]
        while len(nodes) > FETCHED_RESULTS:
            runs = (nodes[start : start + _FAN_IN] for start in range(0, len(nodes), _FAN_IN))
            nodes = [dask.delayed(_joined)(packed, *run) for run in runs]
        with ProgressBar(title, len(nodes), "task") as bar:
            yield from _computed(nodes, bar)

    def lazy_frame(
        self,
        work: Callable[[Corpus, int], pd.DataFrame],
        meta: pd.DataFrame,
        partition_rows: list[int] | None,
    ) -> Any:
        """`work` gets a partition and, in a Bag, the number of its first document.

        Without `partition_rows`, a Bag's documents are counted when the frame is computed.
        """
        arguments = _node(work), self.reader
        # Dask would turn the values of an object column into strings.
        with dask.config.set({"dataframe.convert-string": False}):
            if not isinstance(self._collection, dask.bag.Bag):
                return self._collection.map_partitions(
                    _on_partition, *arguments, 0, meta=meta, enforce_metadata=False
                )
            partitions = self._collection.to_delayed()
            per_row = len(self.reader.selection.texts) if self.reader.selection else 1
            counts = partition_rows or [dask.delayed(len)(rows) * per_row for rows in partitions]
            firsts = accumulate(counts, operator.add, initial=0)
            frames = [
                dask.delayed(_on_partition)(rows, *arguments, first)
                for rows, first in zip(partitions, firsts, strict=False)
            ]
            return dd.from_delayed(frames, meta, verify_meta=False)


class _Packed:
    """Functions as one node of the graph: their tokenizers reach a worker once, and are built once.

    Scattered data would be lost with a worker, and a plain node would be built on the scheduler.
    """

    def __init__(self, functions: tuple[Callable, ...]) -> None:
        self._functions: tuple[Callable, ...] | None = functions
        self._packed = b""
        self._digest = ""

    def __getstate__(self) -> dict[str, Any]:
        if not self._packed:
            self._packed = zlib.compress(cloudpickle.dumps(self._functions), level=1)
            self._digest = hashlib.sha256(self._packed).hexdigest()
        return {**vars(self), "_functions": None}

    def open(self) -> tuple[Callable, ...]:
        if self._functions is not None:
            return self._functions
        with _opening:
            if self._digest not in _last_opened:
                _last_opened.clear()
                _last_opened[self._digest] = pickle.loads(zlib.decompress(self._packed))
            return _last_opened[self._digest]


def _node(*functions: Callable) -> Delayed:
    return dask.delayed(_Packed(functions), traverse=False)


def _on_partition(partition: Any, packed: _Packed, reader: TableReader, number: int) -> Any:
    # As an iterator, a Bag's partition is documents even if they all name files.
    source = iter(partition) if isinstance(partition, list | tuple) else partition
    work, *_ = packed.open()
    # Dask runs as many tasks at once as it has threads, so one is a task's share.
    with thread_limit(1):
        return work(open_corpus(source, reader.options, reader.selection), number)


def _joined(packed: _Packed, *results: Any) -> Any:
    _, join = packed.open()
    return join(*results)


def _as_before_dask(collection: Any, field: TableField) -> TableField:
    """Finds conversations that Dask has turned into strings, by reading one partition."""
    is_series = isinstance(collection, dd.Series)
    name = collection.name if is_series else field.name
    if field.content != Content.TEXT or len(field.path) > 1 or not _CHAT_NAME.fullmatch(str(name)):
        return field
    texts = (collection if is_series else collection[name]).partitions[0].compute().dropna()
    is_chat = any(map(spells_conversation, texts.head(_TRIED_TEXTS)))
    return field._replace(content=Content.CONVERSATIONS) if is_chat else field


def _sampled_fields(partitions: list[Delayed]) -> list[TableField]:
    """The fields of the first rows. Reads twice as many partitions each time, until enough."""
    fields, rows, start = [], 0, 0
    while rows < SAMPLED_ROWS and start < len(partitions):
        tried = partitions[start : 2 * start + 1]
        for found, count in dask.compute(*map(dask.delayed(_first_fields), tried)):
            fields += found
            rows += count
        start += len(tried)
    return merged_fields(fields)


def _first_fields(partition: Any) -> tuple[list[TableField], int]:
    is_pandas = isinstance(partition, pd.DataFrame | pd.Series)
    rows = partition if is_pandas else list(islice(partition, SAMPLED_ROWS))
    return fields_of(rows), len(rows)


def _computed(nodes: list[Delayed], bar: ProgressBar) -> Iterator[Any]:
    client = getattr(get_scheduler(), "__self__", None)
    if not hasattr(client, "cancel"):
        keys = {node.key for node in nodes}
        with Callback(posttask=lambda key, *_: bar.update(key in keys)):
            results = dask.compute(*nodes)
        yield from results
        return
    assert client is not None
    with warnings.catch_warnings():
        # The functions are what makes the graph large, and they are sent only once.
        warnings.filterwarnings("ignore", "Sending large graph")
        futures = client.compute(nodes)
    try:
        for future in futures:
            yield future.result()
            bar.update(1)
    finally:
        client.cancel(futures)
