"""Findings by their kind, and the Python that they offer."""

import tokwidget as tw
from tokwidget.analysis.explain import findings
from tokwidget.tokenizer import internals


def explained(source, text, kind=None):
    """The records behind `tw.explain(source, text).findings`."""
    tok = tw.load(source)
    found = findings(tok, text, internals(tok).pipeline.trace(text, stages=True))
    return [each for each in found if kind in (None, each.kind)]
