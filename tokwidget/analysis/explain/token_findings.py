"""Findings on added, special, inserted and byte tokens in a text."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice, pairwise, takewhile
from typing import Any

from tokwidget import spec as specs
from tokwidget.analysis.explain.explained import Explained
from tokwidget.analysis.repairs import Repair, marks_repair
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.pipeline.output.results import PreToken
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.wording import MAX_QUOTED, counted, is_mark, listed, quoted, stage_label, word_at

_MAX_MARKS = 20


def doubled_template_tokens(case: Explained) -> Iterator[Finding]:
    """A BOS or EOS that is in the text, as in a rendered chat, and is then added again."""
    tok, text, trace = case[:3]
    spec, vocabulary = internals(tok).spec, internals(tok).vocabulary
    # Skips a marker that a normalizer prepends, and a line break after the pasted text.
    spans = zip(trace.ids, trace.offsets, trace.inserted, strict=True)
    typed = [id for id, (start, end), inserted in spans if text[start:end].strip() and not inserted]
    templates = [step for step in spec.post_processors if isinstance(step, specs.Template)]
    for role, side, direction in (("bos", "starts", 1), ("eos", "ends", -1)):
        edge = typed[::direction][:2]
        if not edge or edge[0] not in vocabulary.added:
            continue
        token = vocabulary.added[edge[0]].content
        added = {
            item.id
            for template in templates
            for item in takewhile(_is_token, template.single[::direction])
            if isinstance(item, specs.TemplateToken)
        }
        opening = f"Doubled {role.upper()}: the text {side} with {quoted(token)}"
        if case.add_special_tokens and edge[0] in added:
            advice = "Remove it, or pass add_special_tokens=False."
            finding = f"{opening}, and the post-processor adds a second one. {advice}"
            yield case.finding("doubled", "flaw", finding)
        elif edge[1:] == edge[:1] and token == spec.special_tokens.get(role):
            yield case.finding("doubled", "flaw", f"{opening} twice. Remove one.")


def _is_token(item: specs.TemplateText | specs.TemplateToken) -> bool:
    return isinstance(item, specs.TemplateToken)


def swallowed_spaces(case: Explained) -> Iterator[Finding]:
    """Added tokens that strip whitespace which the vocabulary would have had a token for."""
    tok, text, trace = case[:3]
    vocabulary = internals(tok).vocabulary
    spelling = vocabulary.spelling
    if not (spelling.space or spelling.byte_level or " " in vocabulary.id_of):
        return
    swallowers = []
    for pre_token in trace.stages[-1].pre_tokens:
        if pre_token.added_id is None:
            continue
        token = vocabulary.added[pre_token.added_id]
        source = text[pre_token.start : pre_token.end]
        left = text[max(pre_token.start - 1, 0) : pre_token.start] + source[:1]
        right = source[-1:] + text[pre_token.end : pre_token.end + 1]
        beside = left * token.lstrip + right * token.rstrip
        if token.content == token.content.strip() and any(map(str.isspace, beside)):
            swallowers.append(token.content)
    if swallowers:
        subject = "token {} swallows" if len(set(swallowers)) == 1 else "tokens {} swallow"
        finding = (
            f"The added {subject.format(listed(swallowers))} the neighbouring spaces, "
            "so the word boundaries there vanish."
        )
        repair = _with_flags(tok, swallowers, lstrip=False, rstrip=False)
        yield case.finding("swallowed_spaces", "flaw", finding, repair)


def _with_flags(tok: Tokenizer, contents: Collection[str], **flags: Any) -> Repair:
    parts = internals(tok)
    tokens = tuple(
        replace(token, **flags) if token.content in contents else token
        for token in parts.spec.added_tokens
    )
    items = [{"content": content, **flags} for content in dict.fromkeys(contents)]
    return Repair({"add": items}, edited=parts.with_stages(added_tokens=tokens))


def typed_special_tokens(case: Explained) -> Iterator[Finding]:
    tok, trace = case.tok, case.trace
    vocabulary = internals(tok).vocabulary
    ids = dict.fromkeys(pre_token.added_id for pre_token in trace.stages[-1].pre_tokens)
    special = [
        vocabulary.text(id) for id in ids if id is not None and vocabulary.kind(id) != "added"
    ]
    if special:
        what = "a special token" if len(special) == 1 else "special tokens"
        finding = (
            f"The added-token matcher reads {listed(special)} as {what}, not as ordinary text."
        )
        yield case.finding("typed_special", "remark", finding)
    templates = "".join(internals(tok).spec.chat_templates.values())
    plain = (vocabulary.text(id) for id in ids if id is not None and vocabulary.kind(id) == "added")
    if markup := [token for token in plain if token[0] in "<[" and token in templates]:
        finding = (
            f"The added-token matcher reads {listed(markup)} as the chat template's own markup."
        )
        yield case.finding("typed_special", "remark", finding)


def spelled_control_tokens(case: Explained) -> Iterator[Finding]:
    """A control token that the model finds by itself, or one that stays ordinary text."""
    tok, text, trace = case[:3]
    parts = internals(tok)
    vocabulary, pre_tokens = parts.vocabulary, trace.stages[-1].pre_tokens
    control = {id for id in set(trace.ids) if id >= 0 and vocabulary.kind(id) == "special"}
    found = {
        id: text[start:end]
        for id, word, (start, end), inserted in zip(
            trace.ids, trace.word_ids, trace.offsets, trace.inserted, strict=True
        )
        if id in control and not inserted and pre_tokens[word].added_id is None
    }
    if found:
        yield case.finding(
            "spelled_control",
            "flaw",
            f"{type(parts.spec.model).__name__} reads {listed(found.values())} as the special "
            f"{listed(map(vocabulary.text, found))}, because its own vocabulary has that spelling.",
        )
    unmatched = (t for t in parts.spec.added_tokens if t.special and not t.matched)
    if typed := [t.content for t in unmatched if t.id not in found and t.content in text]:
        yield case.finding(
            "unmatched_control",
            "remark",
            f"The text spells the special {listed(typed)}, which this tokenizer reads as ordinary "
            "text. Only its id stands for the token.",
        )


def cut_words(case: Explained) -> Iterator[Finding]:
    """Added tokens that are found inside words, as `ing` in `morning`."""
    tok, text, trace = case[:3]
    parts = internals(tok)
    if (
        isinstance(parts.spec.model, specs.WordLevel)
        and specs.FixedLength(1) in parts.spec.pre_tokenizers
    ):
        return
    cuts: dict[str, int] = {}
    for pre_token in trace.stages[-1].pre_tokens:
        if pre_token.added_id is None:
            continue
        for edge in (pre_token.start, pre_token.end):
            if 0 < edge < len(text) and text[edge - 1 : edge + 1].isalpha():
                cuts.setdefault(parts.vocabulary.added[pre_token.added_id].content, edge)
    if cuts:
        subject = "token {} cuts" if len(cuts) == 1 else "tokens {} cut"
        words = listed(word_at(text, edge) for edge in cuts.values())
        finding = (
            f"The added {subject.format(listed(cuts))} into words, such as {words}, so the model "
            "sees only the rest of them."
        )
        yield case.finding("cut_words", "flaw", finding, _with_flags(tok, cuts, single_word=True))


def split_at_marks(case: Explained) -> Iterator[Finding]:
    """A pattern that takes only `\\p{L}` for a letter, in scripts that write vowels as marks."""
    tok, text, trace = case[:3]
    starts = (pre_token.start for pre_token in trace.stages[-1].pre_tokens)
    at_marks = (
        at for at in starts if 0 < at < len(text) and text[at - 1].isalpha() and is_mark(text[at])
    )
    words = list(dict.fromkeys(word_at(text, at) for at in islice(at_marks, _MAX_MARKS)))
    if words and (repair := marks_repair(tok, " ".join(words))):
        finding = (
            f"The pre-tokenizer's pattern splits words at their marks, as in {listed(words[:2])}, "
            "so no vocabulary can have such a word as one token."
        )
        yield case.finding("split_at_marks", "flaw", finding, repair)


def inserted(case: Explained) -> Iterator[Finding]:
    """Tokens that a Replace normalizer writes between characters, as a speech model's blanks."""
    trace = case.trace
    tokens = [token for token, new in zip(trace.tokens, trace.inserted, strict=True) if new]
    for before, stage in pairwise(trace.stages):
        if isinstance(stage.component, specs.Replace):
            content = stage.component.content
            grew = _length(stage.pre_tokens) > _length(before.pre_tokens)
            if grew and content in tokens:
                yield case.finding(
                    "inserted",
                    "remark",
                    f"The {stage_label(stage)} inserted {quoted(content)}, which takes "
                    f"{counted(tokens.count(content), 'token')} of {len(trace.ids):,}.",
                )
                return


def _length(pre_tokens: list[PreToken]) -> int:
    return sum(len(pre_token.text) for pre_token in pre_tokens)


def cut_into_bytes(case: Explained) -> Iterator[Finding]:
    tok, text, trace = case[:3]
    vocabulary = internals(tok).vocabulary
    if not (vocabulary.spelling.byte_level or vocabulary.spelling.byte_fallback):
        return
    # A token that starts with a continuation byte starts inside a character.
    inside = {id for id in set(trace.ids) if b"\x80" <= vocabulary.token_bytes(id)[:1] < b"\xc0"}
    spans = [span for id, span in zip(trace.ids, trace.offsets, strict=True) if id in inside]
    if spans:
        # Unigram's fallback bytes each span their whole run of unknown characters.
        is_unigram = isinstance(internals(tok).spec.model, specs.Unigram)
        cut = "".join(
            text[start : end if is_unigram else start + 1] for start, end in dict.fromkeys(spans)
        )
        yield case.finding(
            "bytes",
            "remark",
            f"{type(internals(tok).spec.model).__name__} cuts {listed(cut)} into bytes, "
            "so that one character takes several tokens. Nothing is lost by that.",
        )


def without_ids(case: Explained) -> Iterator[Finding]:
    trace = case.trace
    tokens = [token for id, token in zip(trace.ids, trace.tokens, strict=True) if id == -1]
    if tokens:
        finding = (
            f"The files give no id for {listed(tokens)}, because the vocabulary file is missing. "
            "Such tokens are kept, not unknown."
        )
        yield case.finding("without_ids", "flaw", finding, Repair({}, "train"))


def trailing_space(case: Explained) -> Iterator[Finding]:
    """A prompt's last space becomes a token that the model has hardly seen before a word."""
    parts, text = internals(case.tok), case.text
    last = text[-MAX_QUOTED:].split()[-1:]
    if not (last and text.endswith(" ") and case.trace.ids) or case.trace.ids[-1] < 0:
        return
    if set(parts.vocabulary.token_bytes(case.trace.ids[-1])) != set(b" "):
        return
    with contextlib.suppress(TokwidgetError):
        prompt = f"{last[0]} "
        own = parts.pipeline.trace(prompt).ids
        continued = (parts.pipeline.trace(prompt + word).ids for word in ("the", *last))
        if any(ids[: len(own)] != own for ids in continued):
            finding = (
                "The text ends in a space, which this tokenizer joins to the next word. As a "
                "prompt it then ends in a token that hardly ever comes before a word. Remove the "
                "space."
            )
            yield case.finding("trailing_space", "remark", finding)
