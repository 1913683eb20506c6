"""`tw.explain`: what each stage does to one text, and the findings on it."""

from typing import TYPE_CHECKING, Any

from tokwidget.analysis.explain import decode_findings, loss_findings, token_findings
from tokwidget.analysis.explain.explained import Explained
from tokwidget.display import Displayed
from tokwidget.findings import Finding
from tokwidget.pipeline.output.results import Trace
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load

if TYPE_CHECKING:
    import pandas as pd

# The gravest first. Each yields a few sentences at most, however long the text.
_RULES = (
    loss_findings.unknown,
    loss_findings.dropped,
    loss_findings.not_composed,
    token_findings.doubled_template_tokens,
    token_findings.swallowed_spaces,
    token_findings.cut_words,
    loss_findings.changed,
    token_findings.typed_special_tokens,
    token_findings.spelled_control_tokens,
    token_findings.trailing_space,
    token_findings.inserted,
    token_findings.split_at_marks,
    token_findings.cut_into_bytes,
    token_findings.without_ids,
    decode_findings.not_decoded,
)
# The rules whose findings on a word do not depend on where in a text it stands.
_WORD_RULES = (
    loss_findings.unknown,
    loss_findings.dropped,
    loss_findings.not_composed,
    token_findings.cut_words,
    loss_findings.changed,
    token_findings.split_at_marks,
    token_findings.cut_into_bytes,
    token_findings.without_ids,
)


class Explanation(Displayed):
    """One text's way through a tokenizer, from `explain`. In a notebook it displays the stages.

    Attributes:
        findings: Sentences on what was lost, changed or added, and by which stage; the gravest
            first, and none if the text passes through unharmed.
    """

    def __init__(self, tok: Tokenizer, text: str) -> None:
        trace = internals(tok).pipeline.trace(text, stages=True)
        self._explained = Explained(tok, text, trace, text)
        self.findings = list(map(str, findings(tok, text, trace)))

    def to_frame(self) -> "pd.DataFrame":
        """A row for each pre-token after each stage, from the source to the final tokens.

        Columns: `step` (the stage's position), `role`, `stage` (its name), `text`, `start` and
        `end` (the span in the source) and `id` (missing until it is a token).
        """
        import pandas as pd

        tok, text, trace = self._explained[:3]
        spec, encoding = internals(tok).spec, internals(tok).finish(trace)
        stages: list[tuple[str, str, list[Any]]] = [
            ("source", "Source", [(text, 0, len(text), None)]),
            *((stage.role, stage.name, stage.pre_tokens) for stage in trace.stages),
            ("model", type(spec.model).__name__, _token_rows(trace)),
        ]
        if spec.post_processors:
            stages.append(("post_processor", "Post-processor", _token_rows(encoding)))
        rows = [
            (step, role, name, *span)
            for step, (role, name, spans) in enumerate(stages)
            for span in spans
        ]
        columns = ["step", "role", "stage", "text", "start", "end", "id"]
        return pd.DataFrame(rows, columns=columns).astype({"id": "Int64"})

    def __repr__(self) -> str:
        lines = [f"- {finding}" for finding in self.findings] or ["Nothing is lost or changed."]
        return "\n".join([f"Explanation by {self._explained.tok.name}", *lines])


def explain(tok: Any, text: str) -> Explanation:
    """Follow `text` through each stage of a tokenizer, or of anything that `load` takes."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}")
    return Explanation(load(tok), text)


def explained_text(explanation: Explanation) -> Explained:
    """For the card. It is a function, so that it stays off the public class."""
    return explanation._explained  # noqa: SLF001


def findings(
    tok: Tokenizer, text: str, trace: Trace, add_special_tokens: bool = True
) -> list[Finding]:
    """All findings on `text`. `trace` must have been made with `stages=True`."""
    case = Explained(tok, text, trace, text, add_special_tokens)
    return [finding for rule in _RULES for finding in rule(case)]


def word_findings(tok: Tokenizer, word: str, whole: str) -> list[Finding]:
    """The findings on one word of the text `whole`. Those on a long text name only a few words."""
    case = Explained(tok, word, internals(tok).pipeline.trace(word, stages=True), whole)
    return [finding for rule in _WORD_RULES for finding in rule(case)]


def _token_rows(encoded: Any) -> list[tuple[str, int, int, int]]:
    columns = zip(encoded.tokens, encoded.offsets, encoded.ids, strict=True)
    return [(token, start, end, id) for token, (start, end), id in columns]
