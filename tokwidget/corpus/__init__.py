"""Every form of corpus, read as a stream of blocks, and the pass that adds their measures up."""

from tokwidget.corpus.blocks import CorpusBlock
from tokwidget.corpus.conversations import Conversation
from tokwidget.corpus.forms import Corpus, is_grouped, open_corpus
from tokwidget.corpus.passes import is_lazy, run_pass
from tokwidget.corpus.request import ReadOptions
from tokwidget.corpus.sums import Passed, Place

__all__ = [
    "Conversation",
    "Corpus",
    "CorpusBlock",
    "Passed",
    "Place",
    "ReadOptions",
    "is_grouped",
    "is_lazy",
    "open_corpus",
    "run_pass",
]
