"""Example texts on which a set of tokenizers can be seen working."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tokwidget.errors import TokwidgetError
from tokwidget.samples import example_text
from tokwidget.tokenizer import Tokenizer, internals

_MOST_LOST = 0.25


class Showcase(NamedTuple):
    text: str
    # The other tokenizers that lose much of it.
    misfits: list[str]


def showcases(tokenizers: Mapping[str, Tokenizer]) -> dict[str, Showcase]:
    """Each tokenizer's own example. The one that suits the others best comes first."""
    texts = {name: example_text(internals(tok).spec) for name, tok in tokenizers.items()}
    losses = {
        text: {name: _lost_share(tok, text) for name, tok in tokenizers.items()}
        for text in set(texts.values())
    }
    # A tokenizer with no vocabulary file has no ids to show, however little it loses.
    is_bare = {
        name: not internals(tok).pipeline.model.is_complete for name, tok in tokenizers.items()
    }
    order = sorted(texts, key=lambda name: (is_bare[name], sum(losses[texts[name]].values())))
    return {
        owner: Showcase(
            texts[owner],
            [
                name
                for name, lost in losses[texts[owner]].items()
                if lost > _MOST_LOST and name != owner
            ],
        )
        for owner in order
    }


def _lost_share(tok: Tokenizer, text: str) -> float:
    try:
        trace = internals(tok).pipeline.trace(text)
    except TokwidgetError:
        return 1
    return np.count_nonzero(trace.lost) / max(1, np.count_nonzero(~trace.is_space))
