"""The entry points."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from tokwidget.analysis.stats.counter import Integers
from tokwidget.analysis.stats.local import measure_corpus
from tokwidget.analysis.stats.part import ID_SHIFT
from tokwidget.analysis.stats.result import Stats
from tokwidget.corpus import ReadOptions, open_corpus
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
    request = ReadOptions(column, by, encoding, sep)
    if not isinstance(reference, Hashable):
        raise TypeError(f"reference= is one group's label, not a {type(reference).__name__}.")
    if reference is not None and by is None:
        raise TokwidgetError("reference= names a group, so it needs by=, the column to group by.")
    loaded = load_several(tokenizers)
    if hasattr(corpus, "__dask_graph__"):
        from tokwidget.analysis.stats.cluster import measure_collection

        totals, lengths = measure_collection(loaded, corpus, request, progress=progress)
    else:
        totals, lengths = measure_corpus(loaded, open_corpus(corpus, request), progress=progress)
    return Stats(loaded, totals, lengths, by, reference)


def token_counts(tok: Tokenizer, corpus: Any, column: Hashable = None) -> Integers:
    """How often each id occurs in a corpus, without the tokens that a template adds."""
    (usage,) = stats(tok, corpus, column=column)._pooled.values()
    ids = usage.tokens.values - ID_SHIFT
    counts = np.zeros(len(internals(tok).vocabulary.tokens), np.int64)
    counts[ids[ids >= 0]] = usage.tokens.counts[ids >= 0]
    return counts
