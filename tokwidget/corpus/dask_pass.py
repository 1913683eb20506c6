"""For callers that do not use `map_rows` yet."""

from typing import Any

from tokwidget.corpus.dask_corpus import DaskCorpus
from tokwidget.corpus.options import ReadOptions


def select_columns(collection: Any, options: ReadOptions) -> tuple[Any, Any]:
    corpus = DaskCorpus(collection, options)
    return corpus, corpus.reader
