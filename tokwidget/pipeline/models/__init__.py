"""The last stage: words into tokens."""

from tokwidget import spec
from tokwidget.pipeline.models.base import Model
from tokwidget.pipeline.models.bpe import BPEModel
from tokwidget.pipeline.models.longest_match import WordLevelModel, WordPieceModel
from tokwidget.pipeline.models.unigram import UnigramModel


def build_model(source: spec.Spec) -> Model:
    match model := source.model:
        case spec.BPE():
            return BPEModel(model)
        case spec.WordPiece():
            return WordPieceModel(model)
        case spec.WordLevel():
            return WordLevelModel(model, source.added_tokens)
        case spec.Unigram():
            return UnigramModel(model, bytes_span_run=not source.quirks.tiled_offsets)
