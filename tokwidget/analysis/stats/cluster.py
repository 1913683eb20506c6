"""Dask collections: partitions are measured where they are, and only their totals travel."""

import hashlib
import pickle
import threading
import warnings
import zlib
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import dask
import dask.bag
import dask.dataframe as dd
import pandas as pd
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import Delayed

from tokwidget.analysis.stats.local import measure_corpus
from tokwidget.analysis.stats.part import SIZES, Part
from tokwidget.analysis.stats.progress import ProgressBar
from tokwidget.analysis.stats.totals import Totals
from tokwidget.corpus import ReadOptions, open_corpus
from tokwidget.corpus.forms import FILE_OPTIONS
from tokwidget.corpus.objects import COLUMN_OPTIONS, frame_column
from tokwidget.tokenizer import Tokenizer

# The cluster adds parts up until at most this many are left to fetch.
FETCHED_PARTS = 64
_FAN_IN = 4

_opening = threading.Lock()
_last_opened: dict[str, dict[str, Tokenizer]] = {}


class Parcel:
    """Tokenizers as one node of the graph: it reaches a worker once, and is unpacked there once.

    Scattered data would be lost with a worker, and a plain node would be built on the scheduler.
    """

    def __init__(self, tokenizers: dict[str, Tokenizer]) -> None:
        self._tokenizers: dict[str, Tokenizer] | None = tokenizers
        self._packed = b""
        self._digest = ""

    def __getstate__(self) -> dict[str, Any]:
        if not self._packed:
            self._packed = zlib.compress(pickle.dumps(self._tokenizers), level=1)
            self._digest = hashlib.sha256(self._packed).hexdigest()
        return {**vars(self), "_tokenizers": None}

    def open(self) -> dict[str, Tokenizer]:
        if self._tokenizers is not None:
            return self._tokenizers
        with _opening:
            if self._digest not in _last_opened:
                _last_opened.clear()
                _last_opened[self._digest] = pickle.loads(zlib.decompress(self._packed))
            return _last_opened[self._digest]


def measure_collection(
    tokenizers: dict[str, Tokenizer], collection: Any, request: ReadOptions, *, progress: bool
) -> tuple[Totals, Any]:
    """The totals, computed on the active scheduler, and the lengths, left lazy."""
    collection, request = _narrowed(collection, request)
    parcel = dask.delayed(Parcel(tokenizers), traverse=False)
    partitions = collection.to_delayed()
    nodes = [dask.delayed(_measured)(parcel, partition, request) for partition in partitions]
    while len(nodes) > FETCHED_PARTS:
        runs = (nodes[start : start + _FAN_IN] for start in range(0, len(nodes), _FAN_IN))
        nodes = [dask.delayed(_added)(*run) for run in runs]
    totals, rows = Totals(len(tokenizers)), []
    with ProgressBar(len(nodes), "part", enabled=progress) as bar:
        for part, partition_rows in _computed(nodes, bar):
            totals.add(part)
            rows += partition_rows

    dtype = "Int32" if totals.as_part().sizes[SIZES.index("missing")].any() else "int32"
    meta = pd.DataFrame(columns=list(tokenizers), index=pd.RangeIndex(0), dtype=dtype)
    if isinstance(collection, dask.bag.Bag):
        frames = [
            dask.delayed(_lengths)(partition, parcel, request, dtype, first_row)
            for partition, first_row in zip(partitions, accumulate(rows, initial=0), strict=False)
        ]
        return totals, dd.from_delayed(frames, meta)
    meta = meta.set_axis(collection._meta.index)
    return totals, collection.map_partitions(_lengths, parcel, request, dtype, meta=meta)


def _narrowed(collection: Any, request: ReadOptions) -> tuple[Any, ReadOptions]:
    """Check the request before any work starts, and leave unneeded columns unread."""
    request.refuse(FILE_OPTIONS, "a Dask collection")
    if isinstance(collection, dd.DataFrame):
        column = frame_column(collection._meta, request)
        return collection[request.needed(column)], ReadOptions(column, request.by)
    if isinstance(collection, dd.Series):
        request.refuse(COLUMN_OPTIONS, "a Series")
    elif not isinstance(collection, dask.bag.Bag):
        kind = type(collection).__name__
        raise TypeError(f"A Dask corpus is a DataFrame, a Series or a Bag, not of type {kind}.")
    return collection, request


def _passed_over(
    partition: Any, parcel: Parcel, request: ReadOptions
) -> tuple[Totals, pd.DataFrame]:
    # As an iterator, a Bag's partition is documents even if they all name files.
    source = iter(partition) if isinstance(partition, list | tuple) else partition
    return measure_corpus(parcel.open(), open_corpus(source, request), progress=False)


def _measured(parcel: Parcel, partition: Any, request: ReadOptions) -> tuple[Part, list[int]]:
    """A part, and the rows in each of the partitions that it covers."""
    totals, _ = _passed_over(partition, parcel, request)
    return totals.as_part(), [totals.rows]


def _added(*measured: tuple[Part, list[int]]) -> tuple[Part, list[int]]:
    totals = Totals(len(measured[0][0].usages))
    for part, _ in measured:
        totals.add(part)
    return totals.as_part(), [count for _, rows in measured for count in rows]


def _lengths(
    partition: Any, parcel: Parcel, request: ReadOptions, dtype: Any, first_row: int | None = None
) -> pd.DataFrame:
    lengths = _passed_over(partition, parcel, request)[1].astype(dtype)
    return lengths if first_row is None else lengths.set_axis(lengths.index + first_row)


def _computed(nodes: list[Delayed], bar: ProgressBar) -> Iterator[tuple[Part, list[int]]]:
    client = getattr(get_scheduler(), "__self__", None)
    if not hasattr(client, "cancel"):
        keys = {node.key for node in nodes}
        with Callback(posttask=lambda key, *_: bar.update(key in keys)):
            results = dask.compute(*nodes)
        yield from results
        return
    assert client is not None
    with warnings.catch_warnings():
        # The parcel is what makes the graph large, and it is sent only once.
        warnings.filterwarnings("ignore", "Sending large graph")
        futures = client.compute(nodes)
    try:
        for future in futures:
            yield future.result()
            bar.update(1)
    finally:
        client.cancel(futures)
