"""What a view says below a text: the findings, and how the selected tokens were made."""

from collections.abc import Sequence
from typing import Any

from tokwidget import spec as specs
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.encoding import labels_of
from tokwidget.widgets import markup
from tokwidget.widgets.chips import token_chip, visible
from tokwidget.widgets.explain.model_steps import model_steps, words_of
from tokwidget.widgets.explain.stage_table import Focus, findings_list, overlaps, stage_table
from tokwidget.widgets.markup import Child, Element, element, muted, sentence
from tokwidget.widgets.text.tokenized import Span, TokenizedText, whole_words
from tokwidget.wording import quoted

# The stages are shown for this many characters on each side of the selection.
_CONTEXT = 24
_OPEN_FINDINGS = 2
_MAX_TOKENS = 12
_KINDS = {
    "normal": "An ordinary token",
    "byte": "Bytes, not whole characters",
    "added": "An added token",
    "special": "A special token",
    "unknown": "The unknown token",
}


def explanation_of(
    tokenized: TokenizedText, selection: Span | None, token: int | None, is_prompt: bool
) -> dict[str, Any]:
    """`Explained` in js/src/text/explanation.ts.

    `token` indexes the encoding. It picks one of several tokens that share the selected characters
    or, with no selection, one that no character of the view's text produced.
    """
    span = _span(tokenized, selection, token)
    # A text that is being typed ends in a space after every word. That matters only in a prompt.
    found = [each for each in tokenized.findings if is_prompt or each.kind != "trailing_space"]
    open_count, steps = _OPEN_FINDINGS, None
    if span and tokenized.is_given:
        steps = token_facts(tokenized, _focus(tokenized, span, token).tokens)
    elif span:
        own = tokenized.findings_at(span)
        found, open_count = list(dict.fromkeys(own + found)), len(own)
        steps = _steps(tokenized, _focus(tokenized, span, token))
    elif selection:
        steps = muted("This template leaves the selected text out.")
    elif token is not None:
        steps, open_count = token_facts(tokenized, [token]), 0
    rest = "finding" if steps is None else "whole-text finding"
    findings = findings_list(found, open_count, rest) if found else None
    return {"findings": findings, "steps": steps, "leading": tokenized.leading_tokens}


def selected_tokens(
    tokenized: TokenizedText, selection: Span | None, token: int | None
) -> list[int]:
    """Those of the text that `explanation_of` is about, as indices into the encoding."""
    span = _span(tokenized, selection, token)
    own = _focus(tokenized, span, token).tokens if span else []
    return [index + tokenized.leading_tokens for index in own]


def _span(tokenized: TokenizedText, selection: Span | None, token: int | None) -> Span | None:
    if selection is None:
        return None if token is None else tokenized.spans[token]
    return tokenized.own_span(selection)


def _focus(tokenized: TokenizedText, span: Span, token: int | None) -> Focus:
    trace = tokenized.trace
    tokens = [index for index, offset in enumerate(trace.offsets) if overlaps(*offset, span)]
    if token is not None:
        token -= tokenized.leading_tokens
    written = [index for index in tokens if not trace.inserted[index]]
    return Focus(span, [token] if token is not None and token in tokens else written or tokens)


def _steps(tokenized: TokenizedText, focus: Focus) -> Element:
    tok, text, trace = tokenized.tok, tokenized.text, tokenized.staged
    shown = whole_words(text, max(0, focus.span[0] - _CONTEXT), focus.span[1] + _CONTEXT)
    parts = [stage_table(tok, text, trace, shown, focus)]
    numbers = [trace.word_ids[token] for token in focus.tokens]
    if words := words_of(trace, numbers, set(focus.tokens)):
        parts.append(model_steps(tok, words))
    pre_tokens = trace.stages[-1].pre_tokens
    if added := [
        token + tokenized.leading_tokens
        for token, number in zip(focus.tokens, numbers, strict=True)
        if pre_tokens[number].added_id is not None
    ]:
        parts.append(token_facts(tokenized, added))
    return element("div", *(element("div", part, style="margin-top:6px") for part in parts))


def token_facts(tokenized: TokenizedText, tokens: Sequence[int]) -> Element:
    """A table with a row for each of `tokens`, which index the encoding."""
    encoding = tokenized.encoding
    rows: list[list[Child]] = []
    for token in tokens[:_MAX_TOKENS]:
        id = encoding.ids[token]
        (text,), (kind,) = labels_of(encoding, slice(token, token + 1))
        facts = _description(tokenized.tok, id) + _origin(tokenized, token)
        chip = token_chip(token - tokenized.leading_tokens, text, kind, str(id))
        rows.append([chip, visible(encoding.tokens[token]), sentence(facts)])
    return markup.table(rows, ["Token", "Stored as", "What it is"])


def _description(tok: Tokenizer, id: int) -> str:
    """Such as "A special token (bos, eos)" or "An ordinary token, merged from “h” and “e”"."""
    parts = internals(tok)
    vocabulary, model = parts.vocabulary, parts.spec.model
    if id not in range(len(vocabulary.tokens)) or vocabulary.tokens[id] is None:
        return "A token that the vocabulary lacks."
    words = _KINDS[vocabulary.kind(id)]
    if roles := [
        role for role, token in tok.special_tokens.items() if tok.token_to_id(token) == id
    ]:
        words += f" ({', '.join(roles)})"
    if isinstance(model, specs.BPE) and len(ways := model.merges[model.merges.merged == id]) == 1:
        left, right = (quoted(vocabulary.text(half)) for half in ways.pairs[0].tolist())
        words += f", merged from {left} and {right}"
    return f"{words}."


def _origin(tokenized: TokenizedText, token: int) -> str:
    if tokenized.is_given:
        return f" It was given as ids[{token}]."
    if tokenized.spans[token] is None:
        return " The post-processor adds it; no character of the text produced it."
    return " It is matched whole in the text, so the model never splits it."
