"""One pass over a corpus on this machine's threads."""

import pandas as pd

from tokwidget.analysis.stats.lengths import LengthColumn
from tokwidget.analysis.stats.part import Part, measure, of_tokenizer
from tokwidget.analysis.stats.progress import ProgressBar
from tokwidget.analysis.stats.totals import Totals
from tokwidget.corpus import Corpus, CorpusBlock
from tokwidget.pipeline.bulk.threads import ordered_map
from tokwidget.tokenizer import Tokenizer


def measure_corpus(
    tokenizers: dict[str, Tokenizer], corpus: Corpus, *, progress: bool
) -> tuple[Totals, pd.DataFrame]:
    """The totals, and each document's lengths."""

    def measured(block: CorpusBlock) -> tuple[Part, float]:
        return measure(list(tokenizers.values()), block), block.progress

    totals = Totals(len(tokenizers))
    columns = {name: LengthColumn() for name in tokenizers}
    with ProgressBar(corpus.total, corpus.unit, enabled=progress) as bar:
        for part, advance in ordered_map(measured, corpus.blocks()):
            totals.add(part)
            for number, column in enumerate(columns.values()):
                column.extend(of_tokenizer(part.documents.figures, number)[2])
            bar.update(advance)
    lengths = {name: column.take() for name, column in columns.items()}
    return totals, pd.DataFrame(lengths, index=corpus.index, copy=False)
