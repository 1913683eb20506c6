"""The entry points."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tokwidget.analysis.stats.measured import Measurements
from tokwidget.analysis.stats.part import ID_SHIFT, SIZES, measure
from tokwidget.analysis.stats.result import Stats, measurements
from tokwidget.analysis.stats.totals import Totals
from tokwidget.corpus import ReadOptions, is_lazy, run_pass
from tokwidget.corpus.counter import Integers
from tokwidget.corpus.sums import Job
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load_several


def stats(
    tokenizers: Any,
    corpus: Any,
    *,
    column: Hashable = None,
    by: Hashable = None,
    reference: Hashable = None,
    encoding: str | None = None,
    sep: str | None = None,
    document: str | None = None,
    progress: bool = True,
) -> Stats:
    """Measure what tokenizers cost and lose on a corpus, which is read once for all of them.

    Args:
        tokenizers: One source, a list of sources, or a `{name: source}` dict.
        corpus: A list or generator of texts; a Series, DataFrame, Arrow or polars table, or Hugging
            Face dataset; a Dask DataFrame, Series or Bag; or a path, glob or list of `Path`s to
            .txt, .csv, .tsv, .jsonl or .parquet files, which may be compressed.
        column: The column that holds the text, if several could.
        by: A column to group by, such as the language.
        reference: The group that `premium` compares the others with.
        encoding: The files' encoding, if not UTF-8.
        sep: A CSV or TSV file's separator, if not a comma or a tab.
        progress: Show a progress bar when the work takes long.
    """
    options = ReadOptions(column, by, encoding, sep, document)
    if not isinstance(reference, Hashable):
        raise TypeError(f"reference= is one group's label, not a {type(reference).__name__}.")
    if reference is not None and by is None:
        raise TokwidgetError("reference= names a group, so it needs by=, the column to group by.")
    loaded = load_several(tokenizers)
    names = list(loaded)
    measured_block = partial(measure, list(loaded.values()))
    start = partial(Totals, names, keep_lengths=not is_lazy(corpus))
    passed = run_pass(corpus, options, measured_block, start, progress=progress)
    measured = Measurements(loaded, passed, options, reference)
    if not is_lazy(corpus):
        return Stats(measured, passed.total.take_lengths(passed.index))
    from tokwidget.analysis.stats.lazy_lengths import lazy_lengths

    dtype = "Int32" if measured.sizes[SIZES.index("missing")].any() else "int32"
    meta = pd.DataFrame(columns=names, index=pd.RangeIndex(0), dtype=dtype)
    job = Job(measured_block, partial(start, keep_lengths=True))
    return Stats(measured, lazy_lengths(corpus, options, job, meta, passed.partition_rows))


def token_counts(tok: Tokenizer, corpus: Any, column: Hashable = None, **reading: Any) -> Integers:
    """How often each id occurs in a corpus, without the tokens that a template adds."""
    (usage,) = measurements(stats(tok, corpus, column=column, **reading)).pooled.values()
    ids = usage.tokens.values - ID_SHIFT
    counts = np.zeros(len(internals(tok).vocabulary.tokens), np.int64)
    counts[ids[ids >= 0]] = usage.tokens.counts[ids >= 0]
    return counts
