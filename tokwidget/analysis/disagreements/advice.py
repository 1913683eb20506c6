"""What else differs, such as roles and the chat template, and the GGUF setting that would agree."""

from collections.abc import Iterator
from contextlib import suppress

from tokwidget.analysis.disagreements.chat_templates import PROBE_CONVERSATIONS, TemplatePair
from tokwidget.analysis.disagreements.search import TokenizerPair
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.formats.gguf.bpe import under_other_names
from tokwidget.pipeline.models.base import Model
from tokwidget.pipeline.output.results import StageText
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.differences import HARD_CASES
from tokwidget.tokenizer.internal import Internals
from tokwidget.wording import listed, quoted


def differing_settings(pair: TokenizerPair, templates: TemplatePair) -> list[Finding]:
    """The kind of each names the setting, as "eos token" does."""
    a, b = pair.a, pair.b
    return [*_roles(pair), *_chat_template(a, b, templates), *_special_tokens(a, b)]


def _roles(pair: TokenizerPair) -> Iterator[Finding]:
    both = pair.a, pair.b
    # A bare tokenizer.json or rank file says nothing of roles.
    if not all(tok.special_tokens.keys() - {"unk"} for tok in both):
        return
    for role in ("eos", "bos", "pad"):
        tokens = [tok.special_tokens.get(role) for tok in both]
        ids = [tok.token_to_id(t) if t else None for tok, t in zip(both, tokens, strict=True)]
        if tokens[0] == tokens[1] and (pair.by_tokens or ids[0] == ids[1]):
            continue
        # llama.cpp has a bos token even for a model without one. Where it is used, the ids show it.
        if role == "bos" and None in tokens:
            continue
        sides = [
            f"{quoted(token)} ({'no id' if id is None else f'id {id}'})" if token else "not set"
            for token, id in zip(tokens, ids, strict=True)
        ]
        note = (
            f"The {role} token is {sides[0]} in {both[0].name}, and {sides[1]} in {both[1].name}."
        )
        yield Finding(f"{role} token", "flaw", note + " Generation stops at it." * (role == "eos"))


def _chat_template(a: Tokenizer, b: Tokenizer, templates: TemplatePair) -> Iterator[Finding]:
    is_given = "chat_template" in templates.renderers[0].arguments
    having = [tok.name for tok in (a, b) if is_given or tok.chat_template]
    if len(having) == 1:
        yield Finding("chat template", "flaw", f"Only {having[0]} has a chat template.")
    given = [(internals(tok).spec.chat_templates, tok.special_tokens) for tok in (a, b)]
    if len(having) < 2 or given[0] == given[1]:
        return
    try:
        rendered = templates.render(list(PROBE_CONVERSATIONS.values()))
    except TokwidgetError as error:
        if a.chat_template != b.chat_template and not is_given:
            yield Finding(
                "chat template", "flaw", f"The chat templates differ, and one fails: {error}"
            )
        return
    for row, probe in enumerate(PROBE_CONVERSATIONS):
        if difference := templates.difference(rendered, row):
            note = f"The chat template renders {probe} otherwise: {difference.description}"
            yield Finding("chat template", "flaw", note)
            return


def _special_tokens(a: Tokenizer, b: Tokenizer) -> Iterator[Finding]:
    # Some formats do not list the unknown token as a special one.
    unknown = {internals(tok).vocabulary.unknown_token for tok in (a, b)}
    special = [
        [
            t.content
            for t in internals(tok).spec.added_tokens
            if t.special and t.content not in unknown
        ]
        for tok in (a, b)
    ]
    for tok, own, theirs in ((a, special[0], set(special[1])), (b, special[1], set(special[0]))):
        if only := [token for token in own if token not in theirs]:
            note = f"Special only in {tok.name}, so only its decoding skips: {listed(only)}."
            yield Finding("special tokens", "flaw", note)


def pre_tokenizer_advice(pair: TokenizerPair, differing: list[str]) -> Iterator[str]:
    """Each name is tried on the hard cases, and on these texts on which the two differ."""
    for gguf, other in ((pair.a, pair.b), (pair.b, pair.a)):
        if not differing or not any(under_other_names(internals(gguf).spec)):
            continue
        texts = _without_other_causes(gguf, other, [*differing, *HARD_CASES])
        if not (now := int(pair.differ_within(texts).sum())):
            continue
        trials = dict(_trials(gguf))
        pairs = (TokenizerPair(trial, other, False, pair.by_tokens) for trial in trials.values())
        counts = [int(each.differ_within(texts).sum()) for each in pairs]
        if (least := min(counts)) >= now:
            continue
        # A vocabulary may not show a difference between two patterns, as Qwen's does not in digits.
        tied = [name for name, count in zip(trials, counts, strict=True) if count == least]
        best = min(tied, key=lambda name: _unlikeness(trials[name], other))
        outcome = f"differ on {least:,} of the" if least else "agree on all"
        yield (
            f"With tokenizer.ggml.pre = {best!r} in {gguf.name}, the two would {outcome} "
            f"{len(texts):,} texts tried, where they now differ on {now:,}. That leaves aside "
            "any difference in the normalizer or the added tokens."
        )


def _without_other_causes(gguf: Tokenizer, other: Tokenizer, texts: list[str]) -> list[str]:
    """Normalized already, and without the added tokens that only one side finds."""
    added = [{t.content for t in internals(tok).spec.added_tokens} for tok in (gguf, other)]
    disputed = added[0] ^ added[1]
    normalized = dict.fromkeys(map(internals(other).pipeline.normalize, texts))
    return [text for text in normalized if not any(token in text for token in disputed)]


def _unlikeness(a: Tokenizer, b: Tokenizer) -> tuple[int, bool]:
    """The boundaries that only one makes in the hard cases, and if only one ignores merges."""

    def starts(tok: Tokenizer) -> set[int]:
        stages: list[StageText] = []
        # The stages are kept before the model runs, which may lack an unknown token.
        with suppress(TokwidgetError):
            internals(tok).pipeline.tokenize(" ".join(HARD_CASES), stages)
        return {pre_token.start for pre_token in stages[-1].pre_tokens}

    whole = [getattr(internals(tok).spec.model, "ignore_merges", False) for tok in (a, b)]
    return len(starts(a) ^ starts(b)), whole[0] != whole[1]


def _trials(gguf: Tokenizer) -> Iterator[tuple[str, Tokenizer]]:
    # A model is slow to build, and a name decides only its `ignore_merges`.
    models: dict[bool, Model] = {}
    for name, spec in under_other_names(internals(gguf).spec):
        ignores_merges = getattr(spec.model, "ignore_merges", False)
        parts = Internals(spec, models.get(ignores_merges))
        models[ignores_merges] = parts.pipeline.model
        yield name, Tokenizer(parts)
