"""Every form of corpus, read as a stream of blocks."""

from tokwidget.corpus.blocks import CorpusBlock
from tokwidget.corpus.forms import Corpus, open_corpus
from tokwidget.corpus.request import ReadOptions

__all__ = ["Corpus", "CorpusBlock", "ReadOptions", "open_corpus"]
