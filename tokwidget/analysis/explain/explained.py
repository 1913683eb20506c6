"""The text that the rules of `explain` look at, and how a rule words what it finds."""

from collections.abc import Iterable
from typing import NamedTuple

from tokwidget.analysis.repairs import Repair, corpus_source, without_new_loss
from tokwidget.findings import Finding, Severity
from tokwidget.pipeline.output.results import Trace
from tokwidget.tokenizer import Tokenizer, internals

_FOR_OTHER_TEXT = (
    " The repair adds only the tokens that this text needs: other text needs a corpus."
)


class Explained(NamedTuple):
    tok: Tokenizer
    text: str
    # With the text after each stage.
    trace: Trace
    # All the text that the user sees, of which `text` may be one word. No repair raises its loss.
    whole: str
    add_special_tokens: bool = True

    def finding(
        self,
        kind: str,
        severity: Severity,
        sentence: str,
        repair: Repair | None = None,
        words: Iterable[str] = (),
    ) -> Finding:
        """`words` are enough of the text for a repair that only adds tokens."""
        repair = repair and without_new_loss(repair, self.tok, self.whole)
        if repair is None:
            return Finding(kind, severity, sentence)
        corpus = corpus_source(self.text, words)
        if repair.then == "train" or (repair.then and repair.edits):
            corpus, sentence = corpus_source(self.whole), sentence + _FOR_OTHER_TEXT
        found = Finding(kind, severity, sentence, repair.call(corpus))
        return found.about(internals(self.tok).source)
