"""One pass over a corpus on this machine's threads."""

from array import array
from collections.abc import Iterable

import numpy as np
import pandas as pd

from tokwidget.analysis.stats.part import Part, measure, of_tokenizer
from tokwidget.analysis.stats.progress import ProgressBar
from tokwidget.analysis.stats.totals import Totals
from tokwidget.corpus import Block, Corpus
from tokwidget.pipeline.threads import ordered_map
from tokwidget.tokenizer import Tokenizer


def measure_corpus(
    tokenizers: dict[str, Tokenizer], corpus: Corpus, *, progress: bool
) -> tuple[Totals, pd.DataFrame]:
    """The totals, and each document's lengths."""

    def measured(block: Block) -> tuple[Part, float]:
        return measure(list(tokenizers.values()), block), block.progress

    totals = Totals(len(tokenizers))
    # These grow in place; joining pieces at the end would need the memory twice.
    columns = [array("i") for _ in tokenizers]
    with ProgressBar(corpus.total, corpus.unit, enabled=progress) as bar:
        for part, advance in ordered_map(measured, corpus.blocks()):
            totals.add(part)
            for number, column in enumerate(columns):
                column.frombytes(of_tokenizer(part.documents.figures, number)[2].tobytes())
            bar.update(advance)
    lengths = dict(zip(tokenizers, map(_length_column, columns), strict=True))
    return totals, pd.DataFrame(lengths, index=corpus.index, copy=False)


def _length_column(column: array) -> Iterable:
    lengths = np.frombuffer(column, np.int32)
    return pd.arrays.IntegerArray(lengths, lengths < 0) if lengths.min(initial=0) < 0 else lengths
