"""The Explorer's opening texts: one that each tokenizer can encode."""

from collections.abc import Mapping
from typing import NamedTuple

from tokwidget.errors import TokwidgetError
from tokwidget.samples import SHARED_TEXTS, example_text
from tokwidget.tokenizer import Tokenizer, internals

_MOST_FAILED = 0.25


class ExampleText(NamedTuple):
    text: str
    # The other tokenizers that fail on much of it.
    failing: list[str]


def example_texts(tokenizers: Mapping[str, Tokenizer]) -> dict[str, ExampleText]:
    """Each tokenizer's own example. The one that suits the others best comes first."""
    texts = {name: example_text(internals(tok).spec) for name, tok in tokenizers.items()}
    texts |= {pair[0]: text for pair, text in SHARED_TEXTS.items() if texts.keys() >= set(pair)}
    failures = {
        text: {name: _failure_rate(tok, text) for name, tok in tokenizers.items()}
        for text in set(texts.values())
    }

    def example_of(owner: str) -> ExampleText:
        rates = failures[texts[owner]]
        failing = [name for name in rates if rates[name] > _MOST_FAILED and name != owner]
        return ExampleText(texts[owner], failing)

    order = sorted(texts, key=lambda name: sum(failures[texts[name]].values()))
    return {owner: example_of(owner) for owner in order}


def _failure_rate(tok: Tokenizer, text: str) -> float:
    """The share of the text that is lost, or of the tokens that have no id."""
    try:
        trace = internals(tok).pipeline.trace(text)
    except TokwidgetError:
        return 1
    lost = int(trace.lost.sum()) / max(1, int((~trace.is_space).sum()))
    return max(lost, trace.ids.count(-1) / max(1, len(trace.ids)))
