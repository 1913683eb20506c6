"""Adds the tokens, roles and template of a folder's settings to a class's model and stages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tokwidget import spec
from tokwidget.findings import Finding
from tokwidget.formats.added_tokens import number_tokens
from tokwidget.formats.classes.roles import required_token
from tokwidget.formats.fields import damaged
from tokwidget.formats.settings.applying import apply_settings, cleanup_decoders
from tokwidget.formats.settings.reading import ROLE_ORDER, Settings
from tokwidget.formats.vocab import find_ids

# For one text and for a pair: the sequences A and B, and tokens by role or spelled out, each with
# `:type id` if that is not 0.
Layout = tuple[str, str]

BERT_LAYOUT = ("cls A sep", "cls A sep B:1 sep:1")
ROBERTA_LAYOUT = ("cls A sep", "cls A sep sep B sep")


def assemble(
    tokenizer: spec.Spec,
    settings: Settings,
    named: Mapping[str, spec.AddedToken],
    layout: Layout | None = None,
    extra_special: Sequence[spec.AddedToken] = (),
) -> spec.Spec:
    tokenizer = with_settings(tokenizer, settings, named, extra_special)
    return with_template(tokenizer, layout or _layout(settings, named), named)


def with_settings(
    tokenizer: spec.Spec,
    settings: Settings,
    named: Mapping[str, spec.AddedToken],
    extra_special: Sequence[spec.AddedToken] = (),
) -> spec.Spec:
    """`extra_special` are the class's own, which a list in tokenizer_config.json replaces."""
    has_role = {token.content for token in named.values()}
    held = {token.content: token for token in tokenizer.added_tokens}
    changed = [
        token
        for token in settings.added
        if token.content not in held or replace(held[token.content], id=token.id) != token
    ]
    listed = held.keys() | {token.content for token in changed}
    implied = [*named.values(), *settings.extra_special]
    implied += () if settings.lists_special else extra_special
    tokens = {
        token.content: replace(token, special=True) if token.content in has_role else token
        for token in (*changed, *(token for token in implied if token.content not in listed))
    }
    notes: list[Finding] = []
    added = number_tokens([*held.values(), *tokens.values()], tokenizer.model, notes)
    decoders = tokenizer.decoders
    if not isinstance(tokenizer.model, spec.BPE) and (cleanup := cleanup_decoders(settings)):
        decoders = (*((spec.JoinWithSpaces(),) if decoders is None else decoders), *cleanup)
    tokenizer = replace(tokenizer, added_tokens=added, decoders=decoders)
    return apply_settings(tokenizer.remarked(spec.Remarks(tuple(notes))), settings, named)


def with_template(
    tokenizer: spec.Spec, layout: Layout, named: Mapping[str, spec.AddedToken]
) -> spec.Spec:
    ids = {token.content: token.id for token in tokenizer.added_tokens}

    def part(word: str) -> spec.TemplateText | spec.TemplateToken:
        role, _, type_id = word.partition(":")
        if role in ("A", "B"):
            return spec.TemplateText("A" if role == "A" else "B", int(type_id or 0))
        token = required_token(named, role) if role in ROLE_ORDER else role
        token_id = (ids if token in ids else find_ids(tokenizer.model, [token])).get(token)
        if token_id is None:
            raise damaged(f"the token {token} is missing from the vocabulary")
        return spec.TemplateToken(token_id, token, int(type_id or 0))

    single, pair = (tuple(map(part, text.split())) for text in layout)
    template = spec.Template(single, pair)
    return replace(tokenizer, post_processors=(*tokenizer.post_processors, template))


def _layout(settings: Settings, named: Mapping[str, spec.AddedToken]) -> Layout:
    """For a class with no template of its own: `add_bos_token` and `add_eos_token` decide."""
    first, last = (
        [role] * (role in named and settings.options.flag(f"add_{role}_token", False))
        for role in ("bos", "eos")
    )
    single = " ".join([*first, "A", *last])
    return single, " ".join([single, *(f"{word}:1" for word in (*first, "B", *last))])
