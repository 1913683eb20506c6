"""The last stage: words into tokens."""

from tokwidget import spec
from tokwidget.pipeline.models.base import Model
from tokwidget.pipeline.models.bpe import BPE
from tokwidget.pipeline.models.longest_match import WordLevel, WordPiece
from tokwidget.pipeline.models.unigram import Unigram


def build_model(source: spec.Spec) -> Model:
    match model := source.model:
        case spec.BPE():
            return BPE(model)
        case spec.WordPiece():
            return WordPiece(model)
        case spec.WordLevel():
            return WordLevel(model)
        case spec.Unigram():
            return Unigram(model, bytes_span_run=not source.tiled_offsets)
