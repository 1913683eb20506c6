"""Every form of corpus, read as a stream of batches, and the pass that measures them."""

from tokwidget.corpus.batches import CorpusBatch
from tokwidget.corpus.conversations import Conversation
from tokwidget.corpus.passes import PassResult, Place, is_lazy, run_pass
from tokwidget.corpus.reading import Reading, ReadOptions, takes_reading_options
from tokwidget.corpus.row_results import BatchRows, map_rows
from tokwidget.corpus.sources import Corpus, is_grouped, open_corpus

__all__ = [
    "BatchRows",
    "Conversation",
    "Corpus",
    "CorpusBatch",
    "PassResult",
    "Place",
    "ReadOptions",
    "Reading",
    "is_grouped",
    "is_lazy",
    "map_rows",
    "open_corpus",
    "run_pass",
    "takes_reading_options",
]
