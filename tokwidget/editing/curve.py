"""`size_curve`: what a corpus costs at every size of a BPE vocabulary, from one pass over it.

Merges apply in the order of their ranks, so a smaller vocabulary stops each word early. Every time
that a token was made, on the way or in the end, it saved one token.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from tokwidget.corpus import ReadOptions
from tokwidget.editing.checks import bpe_model
from tokwidget.editing.lineage import lineage_of
from tokwidget.editing.tangles import recount_tangles
from tokwidget.editing.usage import encode_words, uses_by_group
from tokwidget.editing.words import CountedWords, count_words, require_text
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer
from tokwidget.tokenizer.loading import load

MOST_CELLS = 2**27


def size_curve(
    tok: Any,
    corpus: Any,
    *,
    by: Hashable = None,
    column: Hashable = None,
    encoding: str | None = None,
    sep: str | None = None,
    document: str | None = None,
) -> pd.DataFrame:
    """The tokens of a corpus under `prune(tok, vocab_size=n)` for every n, without special tokens.

    The index is `vocab_size`. The column is `tokens`, or with `by` there is one for each group.
    """
    options = ReadOptions(column=column, by=by, encoding=encoding, sep=sep, document=document)
    return measure_curve(load(tok), corpus, options)[0]


def measure_curve(
    tok: Tokenizer, corpus: Any, options: ReadOptions
) -> tuple[pd.DataFrame, CountedWords]:
    model = bpe_model(tok, "A size curve", "Compare a few sizes with `prune` and `stats`.")
    if model.ignore_merges and (model.continuing_subword_prefix or model.end_of_word_suffix):
        raise TokwidgetError(
            f"{tok.name} has both ignore_merges and a word affix, so one pass cannot tell its "
            "smaller sizes. Compare a few with `prune` and `stats`."
        )
    lineage = lineage_of(tok)
    sizes = pd.RangeIndex(lineage.least_size, tok.vocab_size + 1, name="vocab_size")
    counted = count_words(tok, corpus, options)
    require_text(counted, f"With some, the curve runs from {sizes[0]:,} to {sizes[-1]:,} tokens.")
    if len(sizes) * len(counted.labels) > MOST_CELLS:
        raise TokwidgetError(
            f"There are {len(counted.labels):,} groups, and at {len(sizes):,} sizes the limit is "
            f"{MOST_CELLS // len(sizes):,}. Group by a column with fewer values."
        )

    tokens = encode_words(tok, counted.words)
    savings = np.zeros(lineage.id_limit, np.int64)
    for level in lineage.levels:
        np.add.at(savings, level.wholes, 1)
    savings = np.maximum(savings - 1, 0)
    # By group, and by how long a start of the order is kept.
    totals = np.empty((len(counted.labels), len(lineage.order) + 1), np.int64)
    for row, uses in zip(totals, uses_by_group(counted, tokens, lineage.id_limit), strict=True):
        saved = (lineage.on_the_way(uses, through_whole_words=True) * savings)[lineage.order]
        row[:] = uses.sum() + saved.sum() - np.append(0, np.cumsum(saved))
    recount_tangles(tok, counted, tokens, totals)
    is_grouped = options.by is not None or counted.labels != [None]
    columns = pd.Index(counted.labels if is_grouped else ["tokens"])
    return pd.DataFrame(totals[:, lineage.lengths(lineage.order)].T, sizes, columns), counted
