"""How a Tokenizer and an Explanation display. Both are plain HTML, and need no kernel."""

from collections import Counter

from tokwidget import spec as specs
from tokwidget.analysis.explain import Explained, Explanation, explained_text
from tokwidget.errors import TokwidgetError
from tokwidget.samples import example_text
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.encoding import labels_of
from tokwidget.widgets import markup
from tokwidget.widgets.chips import chip, chip_line, token_chip, visible
from tokwidget.widgets.compare.configs import config_of, summary
from tokwidget.widgets.explain.model_steps import model_steps, words_of
from tokwidget.widgets.explain.stage_table import findings_list, stage_table
from tokwidget.widgets.markup import Child, Element, element, muted

_STAGES = ("Normalizer", "Pre-tokenizer", "Post-processor", "Decoder")
_MAX_WORDS = 12
_MAX_HEADING = 40


def tokenizer_bundle(tok: Tokenizer) -> dict[str, str]:
    config = config_of(tok)
    rows: list[tuple[str, Child]] = [("Model", summary(tok))]
    rows += [(title, " → ".join(name for name, _ in config[title])) for title in _STAGES]
    rows += [
        (title, ", ".join(name for name, _ in config[title]))
        for title in ("Maximum length", "Chat template")
    ]
    if tok.special_tokens:
        roles = [chip(token, note=role) for role, token in tok.special_tokens.items()]
        rows.append(("Special tokens", chip_line(roles)))
    rows.append(("Example", _example(tok)))
    table = markup.table(
        [muted(title.replace(" ", "\u00a0")), value] for title, value in rows if value
    )
    return _bundle(tok, markup.card(tok.name, table, findings_list(tok.notes)))


def _example(tok: Tokenizer) -> Child:
    text = example_text(internals(tok).spec)
    try:
        encoding = tok.encode(text)
    except TokwidgetError as error:
        return str(error)
    tokens = zip(range(_MAX_HEADING), *labels_of(encoding), strict=False)
    source = element("div", text, dir="auto", style="white-space:pre-wrap")
    return element(
        "div", source, chip_line([token_chip(*token) for token in tokens], len(encoding))
    )


def explanation_bundle(explanation: Explanation) -> dict[str, str]:
    explained = explained_text(explanation)
    tok, text, trace = explained[:3]
    findings = explanation.findings
    parts = [
        findings_list(findings) if findings else muted("Nothing is lost or changed."),
        stage_table(tok, text, trace, (0, len(text) + 1)),
        *_word_steps(explained),
    ]
    spaced = (element("div", part, style="margin-top:6px") for part in parts)
    return _bundle(explanation, markup.card(f"How {tok.name} reads the text", *spaced))


def _word_steps(explained: Explained) -> list[Element]:
    """The model's steps on a few words: unknown ones first, then those with most tokens."""
    tok, text, trace = explained[:3]
    pre_tokens = trace.stages[-1].pre_tokens
    sizes = Counter(trace.word_ids)
    pairs = zip(trace.word_ids, trace.ids, strict=True)
    unknown = {word for word, id in pairs if id == internals(tok).pipeline.unk_id}
    # A WordLevel lookup has nothing to show beyond the table of stages, unless it fails.
    candidates = (
        sorted(unknown) if isinstance(internals(tok).spec.model, specs.WordLevel) else sizes
    )
    numbers: dict[str, int] = {}
    for number in sorted(candidates, key=lambda word: (word not in unknown, -sizes[word])):
        if pre_tokens[number].added_id is None and len(numbers) < _MAX_WORDS:
            numbers.setdefault(pre_tokens[number].text, number)
    sections: list[Element] = []
    for word in words_of(trace, numbers.values()):
        source = pre_tokens[numbers[word.text]]
        heading = visible(text[source.start : source.end][:_MAX_HEADING])
        parts = element("summary", heading, style="cursor:pointer"), model_steps(tok, [word])
        sections.append(element("details", *parts, **({} if sections else {"open": ""})))
    return sections


def _bundle(subject: object, card: Element) -> dict[str, str]:
    return {"text/plain": repr(subject), "text/html": markup.to_html(card)}
