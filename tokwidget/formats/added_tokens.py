"""Added tokens: their flags, and the ids they really get."""

from collections.abc import Iterable
from dataclasses import replace

from tokwidget import spec
from tokwidget.findings import Finding
from tokwidget.formats.fields import Fields
from tokwidget.formats.vocab import find_ids, model_size

UNNUMBERED = -1


def read_added_token(fields: Fields, token_id: int, *, special: bool = False) -> spec.AddedToken:
    special = special or fields.flag("special", False)
    return spec.AddedToken(
        token_id,
        fields.text("content"),
        single_word=fields.flag("single_word", False),
        lstrip=fields.flag("lstrip", False),
        rstrip=fields.flag("rstrip", False),
        normalized=fields.flag("normalized", not special),
        special=special,
    )


def special_token(content: str, *, lstrip: bool = False) -> spec.AddedToken:
    return spec.AddedToken(UNNUMBERED, content, lstrip=lstrip, special=True)


def number_tokens(
    tokens: Iterable[spec.AddedToken], model: spec.Model, notes: list[Finding]
) -> tuple[spec.AddedToken, ...]:
    """Numbers them as `tokenizers` does: the model's id, else the next after the model's size."""
    tokens = [token for token in tokens if token.content]
    ids = find_ids(model, [token.content for token in tokens])
    next_id = model_size(model)
    numbered: dict[str, spec.AddedToken] = {}
    moved = []
    for token in tokens:
        if token.content not in ids:
            ids[token.content] = next_id
            next_id += 1
        if token.id not in (UNNUMBERED, ids[token.content]):
            moved.append(token)
        was_special = token.content in numbered and numbered[token.content].special
        if token.id != ids[token.content] or was_special:
            token = replace(token, id=ids[token.content], special=token.special or was_special)
        numbered[token.content] = token
    if moved:
        first = moved[0]
        notes.append(
            spec.note(
                "history",
                f"The written ids of added tokens are ignored, as in `tokenizers`. That moves "
                f"{len(moved):,}: {first.content!r} has id {ids[first.content]}, not {first.id}.",
            )
        )
    return tuple(numbered.values())
