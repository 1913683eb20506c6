"""The steps that all of transformers' `tokenizers`-backed classes share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tokwidget import spec
from tokwidget.formats.added_tokens import number_tokens
from tokwidget.formats.classes.roles import required_token
from tokwidget.formats.fields import damaged
from tokwidget.formats.models import find_ids
from tokwidget.formats.overlay import apply_settings, cleanup_decoders
from tokwidget.formats.settings import Settings

# For one text and for a pair: the sequences A and B and tokens by role, with `:type id` if not 0.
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
    """Adds the settings' tokens and the template to a class's model and stages."""
    has_role = {token.content for token in named.values()}
    listed = {token.content for token in settings.added}
    implied = (*named.values(), *(settings.extra_special or extra_special))
    tokens = {
        token.content: replace(token, special=True) if token.content in has_role else token
        for token in (*settings.added, *(token for token in implied if token.content not in listed))
    }
    notes: list[str] = []
    added = number_tokens(tokens.values(), tokenizer.model, notes)
    ids = {token.content: token.id for token in added}

    def part(word: str) -> spec.TemplateText | spec.TemplateToken:
        role, _, type_id = word.partition(":")
        if role in ("A", "B"):
            return spec.TemplateText("A" if role == "A" else "B", int(type_id or 0))
        token = role if role.startswith("<") else required_token(named, role)
        token_id = (ids if token in ids else find_ids(tokenizer.model, [token])).get(token)
        if token_id is None:
            raise damaged(f"the token {token} is missing from the vocabulary")
        return spec.TemplateToken(token_id, token, int(type_id or 0))

    single, pair = (tuple(map(part, text.split())) for text in layout or _layout(settings, named))
    decoders = tokenizer.decoders
    if not isinstance(tokenizer.model, spec.BPE) and decoders is not None:
        decoders += cleanup_decoders(settings)
    tokenizer = replace(
        tokenizer,
        added_tokens=added,
        post_processors=(*tokenizer.post_processors, spec.Template(single, pair)),
        decoders=decoders,
    ).remarked(spec.Remarks(tuple(notes)))
    return apply_settings(tokenizer, settings, named)


def _layout(settings: Settings, named: Mapping[str, spec.AddedToken]) -> Layout:
    """That of a class with none of its own."""
    first, last = (
        [role] * (role in named and settings.options.flag(f"add_{role}_token", False))
        for role in ("bos", "eos")
    )
    single = " ".join([*first, "A", *last])
    return single, " ".join([single, *(f"{word}:1" for word in (*first, "B", *last))])
