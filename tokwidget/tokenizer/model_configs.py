"""Where the sizes and ids in a model's config.json do not fit its tokenizer."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tokwidget.findings import Finding
from tokwidget.tokenizer.internal import Internals
from tokwidget.wording import literal, quoted

# Where models with several parts keep the config of the one that takes the text.
_TEXT_PARTS = ("text_config", "llm_config", "language_config")
_LISTED_IDS = 5


def conflict(
    id: int | None, token: str | None, text: str, roles: dict[str, str] | None = None
) -> Finding:
    """`roles` are the `special_tokens` of `tw.edit` that end the conflict, if any do."""
    repair = f"tw.edit(tok, special_tokens={literal(roles)})" if roles else None
    return Finding("config_conflict", "flaw", text, repair, id, token)


def model_config_conflicts(
    parts: Internals, configs: Iterable[tuple[str, Mapping[str, Any]]]
) -> Iterator[Finding]:
    """`configs` are pairs of a file's name and its content."""
    for file, config in configs:
        inner = [config[key] for key in _TEXT_PARTS if isinstance(config.get(key), Mapping)]
        values = {k: v for part in (*inner, config) for k, v in part.items() if v is not None}
        yield from _missing_rows(parts, file, values.get("vocab_size"))
        for role in ("bos", "eos", "pad"):
            yield from _other_id(parts, file, role, values.get(f"{role}_token_id"))


def _missing_rows(parts: Internals, file: str, rows: Any) -> Iterator[Finding]:
    """More rows than tokens are common, and harmless."""
    vocabulary = parts.vocabulary
    if type(rows) is int and (beyond := [id for id in vocabulary.ids if id >= rows]):
        first = min(beyond)
        yield conflict(
            first,
            vocabulary.tokens[first],
            f"the model has no embedding row for this token: vocab_size in {file} is {rows:,}, "
            f"and the ids go up to {max(beyond):,}",
        )


def _other_id(parts: Internals, file: str, role: str, stated: Any) -> Iterator[Finding]:
    """A config may list several ids, any of which ends the generation."""
    ids = [
        i for i in (stated if isinstance(stated, list) else [stated]) if type(i) is int and i >= 0
    ]
    token = parts.spec.special_tokens.get(role)
    if not ids or token is None or (own := parts.vocabulary.id_of.get(token)) in (None, *ids):
        return
    tokens = parts.vocabulary.tokens
    spelled = {id: tokens[id] if id < len(tokens) else None for id in ids[:_LISTED_IDS]}
    named = [f"{id} ({quoted(name) if name else 'no token'})" for id, name in spelled.items()]
    detail = f"the {role} token, but {role}_token_id in {file} is {', '.join(named)}"
    theirs = spelled[ids[0]]
    yield conflict(own, token, detail, {role: theirs} if theirs else None)
