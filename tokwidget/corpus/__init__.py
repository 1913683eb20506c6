"""Every form of corpus, read as a stream of blocks."""

from tokwidget.corpus.blocks import Block
from tokwidget.corpus.forms import Corpus, open_corpus
from tokwidget.corpus.request import Request

__all__ = ["Block", "Corpus", "Request", "open_corpus"]
