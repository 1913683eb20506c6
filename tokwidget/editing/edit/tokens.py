"""Adds and removes tokens, and gives them roles. Each is from a `Spec` to a `Spec`."""

import difflib
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tokwidget import spec
from tokwidget.editing.edited_tokenizer import renumbered, with_template_tokens
from tokwidget.editing.pruning.learning_order import learning_order
from tokwidget.formats.classes.catalog import stated_class
from tokwidget.formats.fields import Fields, Invalid, check_text
from tokwidget.formats.settings import ROLE_ORDER, parse_settings
from tokwidget.formats.vocab import (
    UNNUMBERED,
    find_ids,
    model_ids,
    read_added_token,
    special_token,
    token_ids,
)
from tokwidget.pipeline.alphabet import to_bytes
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.vocabulary.spelling import Spelling, readable
from tokwidget.vocabulary.tables import ids_in_use

FLAGS = ("special", "normalized", "single_word", "lstrip", "rstrip")
INSERTED_ROLES = ("cls", "bos", "sep", "eos")
_LISTED = 8


def as_list(given: Any, argument: str) -> list[Any]:
    """One token may stand for a list of one, as in `add_tokens` of transformers."""
    if isinstance(given, str | Mapping):
        return [given]
    if not isinstance(given, Iterable):
        raise TypeError(f"{argument} must be a list of tokens, not {type(given).__name__}.")
    if isinstance(given, set | frozenset):
        return sorted(given)
    return list(given)


def as_mapping(given: Any, argument: str) -> Mapping[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f"{argument} must be a dict, not {type(given).__name__}.")
    return given or {}


def as_roles(given: Any) -> dict[str, Any]:
    """`pad_token`, as transformers names a role, is `pad`."""
    roles = as_mapping(given, "special_tokens")
    return {str(key).removesuffix("_token"): token for key, token in roles.items()}


def with_added(source: spec.Spec, items: Any) -> spec.Spec:
    """For a token that is added already, a dict changes the flags that it gives and no others."""
    known = {token.content: token for token in source.added_tokens}
    new = [_read_item(as_item(item), known) for item in as_list(items, "add")]
    return with_added_tokens(source, new)


def with_roles(source: spec.Spec, given: Any) -> spec.Spec:
    """A role's token becomes a special added token, as in transformers."""
    roles, assigned = as_roles(given), dict(source.special_tokens)
    choices = dict.fromkeys([*ROLE_ORDER, *assigned, *_configured_roles(source)])
    special = {token.content for token in source.added_tokens if token.special}
    new = []
    for role, token in roles.items():
        if role not in choices:
            raise Invalid(
                f"special_tokens has no role {role!r}. Choose from {', '.join(choices)}. For a "
                "special token without a role: add=[{'content': '<x>', 'special': True}]"
            )
        if token is None:
            assigned.pop(role, None)
        else:
            assigned[role] = as_token(token, f"special_tokens[{role!r}]")
            new += [] if token in special else [special_token(token)]
    result = replace(with_added_tokens(source, new), special_tokens=assigned)
    result = _with_inserted_roles(source, result)
    if roles.get("unk"):
        result = _with_unknown_token(result, roles["unk"])
    return replace(result, padding=_padding(result, roles["pad"])) if "pad" in roles else result


def _with_inserted_roles(before: spec.Spec, after: spec.Spec) -> spec.Spec:
    """The post-processor inserts a role's new token, unless the old one still has such a role."""
    heirs = defaultdict(set)
    for role in INSERTED_ROLES:
        if role in before.special_tokens and role in after.special_tokens:
            heirs[before.special_tokens[role]].add(after.special_tokens[role])
    moved = {old: min(new) for old, new in heirs.items() if len(new) == 1 and old not in new}
    ids = token_ids(after, moved.values())

    def followed(item: spec.TemplateToken) -> spec.TemplateToken:
        new = moved.get(item.token)
        return item if new is None else replace(item, id=ids[new], token=new)

    return with_template_tokens(after, followed)


def framed(source: spec.Spec, roles: Mapping[str, Any]) -> spec.Spec:
    """With a template such as `[CLS] A [SEP] B [SEP]`, of those of `INSERTED_ROLES` it is given."""
    ends = roles.get("cls") or roles.get("bos"), roles.get("sep") or roles.get("eos")
    ids = token_ids(source, filter(None, ends))
    start, end = ([spec.TemplateToken(ids[token], token)] if token else [] for token in ends)
    single: tuple[Any, ...] = (*start, spec.TemplateText("A"), *end)
    pair = (*single, spec.TemplateText("B", 1), *(replace(item, type_id=1) for item in end))
    others = (step for step in source.post_processors if not isinstance(step, spec.Template))
    return replace(source, post_processors=(*others, spec.Template(single, pair)))


def _configured_roles(source: spec.Spec) -> Iterable[str]:
    """A model's own roles, such as `image`, stay known after one was cleared."""
    return parse_settings(source.config).named_tokens({})


def _padding(source: spec.Spec, pad: str | None) -> spec.Padding | None:
    """The side and the stored length stay with the new token."""
    stored = source.padding
    if stored is None and source.config.get("padding_side") == "left":
        stored = spec.Padding(0, "", direction="Left")
    if stored is None or pad is None:
        return None
    return replace(stored, pad_id=token_ids(source, [pad])[pad], pad_token=pad)


def _with_unknown_token(source: spec.Spec, token: str) -> spec.Spec:
    """A model that would raise an error for want of an unknown token takes this one."""
    model = source.model
    if isinstance(model, spec.Unigram) or model.unk_token in model.vocab:
        return source
    if isinstance(model, spec.BPE) and model.unk_token is None:
        return source
    vocab = {**model.vocab, **token_ids(source, [token])}
    return replace(source, model=replace(model, vocab=vocab, unk_token=token))


def without_tokens(tok: Tokenizer, source: spec.Spec, given: Any) -> spec.Spec:
    """`source` has the tokens and merges of `tok`."""
    names = [as_token(token, "a token to remove") for token in as_list(given, "remove")]
    if not names:
        return source
    if source.lacks_vocabulary:
        raise Invalid("without its vocab.json, ids cannot close up. Load a folder that has it.")
    vocabulary, order = internals(tok).vocabulary, learning_order(tok)
    for name in names:
        if name not in vocabulary.id_of:
            advice = choices_near(name, vocabulary.id_of) or "`tok.vocab()` lists the stored forms."
            raise Invalid(f"there is no token {name!r} to remove. {advice}")
    is_named = np.zeros(order.id_limit, np.bool_)
    is_named[[vocabulary.id_of[name] for name in names]] = True
    is_gone = is_named.copy()
    for wholes, parts in order.levels:
        is_gone[wholes[is_gone[parts]]] = True
    # An added token is found whole, so it outlives its parts.
    is_gone[list(vocabulary.added)] = is_named[list(vocabulary.added)]
    for token_id, (user, way_out) in ids_in_use(source).items():
        if is_gone[token_id]:
            raise Invalid(f"{vocabulary.tokens[token_id]!r} is {user}, so it must stay. {way_out}")
    model = source.model
    if isinstance(model, spec.BPE):
        model = replace(model, merges=model.merges[~is_gone[model.merges.ids].any(axis=1)])
    added = tuple(token for token in source.added_tokens if not is_gone[token.id])
    ids = np.union1d(vocabulary.ids, list(ids_in_use(source))).astype(np.int64)
    return renumbered(replace(source, model=model, added_tokens=added), ids[~is_gone[ids]])


def with_added_tokens(source: spec.Spec, new: list[spec.AddedToken]) -> spec.Spec:
    """A token that the vocabulary has keeps its id."""
    if not new:
        return source
    added = {token.content: token for token in source.added_tokens}
    known, ids = set(added), token_ids(source, [token.content for token in new])
    used = itertools.chain(model_ids(source.model).values(), (t.id for t in added.values()))
    free = itertools.count(max(used, default=-1) + 1)
    for token in new:
        if token.content not in ids:
            ids[token.content] = next(free)
        flags = {flag: getattr(token, flag) for flag in FLAGS}
        old = added.get(token.content, replace(token, first_content=token.content))
        added[token.content] = replace(old, id=ids[token.content], **flags)
    source = replace(source, added_tokens=tuple(added.values()))
    return with_literal_decoding(source, [t.content for t in new if t.content not in known])


def with_literal_decoding(source: spec.Spec, contents: list[str]) -> spec.Spec:
    """ByteLevel would take the `é` of an added `café` for a byte, and decode it as no character."""
    if not Spelling.of(source).byte_level:
        return source
    misread = {text: data for text in contents if (data := to_bytes(text)) and not text.isascii()}
    in_model = find_ids(source.model, misread)
    if misread and stated_class(parse_settings(source.config)) == "Whisper":
        raise Invalid(
            f"Whisper builds a decoder of its own, which would not give {min(misread)!r} back. "
            "`tw.extend` can learn a token for that text."
        )
    decoders = source.decoders and tuple(
        replace(step, literal=step.literal | (misread.keys() - in_model))
        if isinstance(step, spec.ByteLevel)
        else step
        for step in source.decoders
    )
    for text in in_model:
        if (meant := readable(misread[text])) != misread[text].decode(errors="replace"):
            raise Invalid(
                f"{text!r} is how this vocabulary spells the bytes {meant}, and would get their "
                "id. `tw.extend` can learn a token for that text."
            )
    return replace(source, decoders=decoders)


def as_item(item: Any) -> Any:
    """An `AddedToken` of `tokenizers` as a dict. Anything else stays."""
    if type(item).__name__ != "AddedToken":
        return item
    return {key: getattr(item, key) for key in ("content", *FLAGS)}


def _read_item(item: Any, known: Mapping[str, spec.AddedToken]) -> spec.AddedToken:
    content = item if isinstance(item, Mapping) else {"content": as_token(item, "a token to add")}
    for key in content.keys() - {"id", "content", *FLAGS}:
        raise Invalid(f"a token to add has no flag {key!r}. Choose from {', '.join(FLAGS)}.")
    as_token(content.get("content"), "the content of a token to add")
    if old := known.get(content["content"]):
        content = {flag: getattr(old, flag) for flag in FLAGS} | dict(content)
    return read_added_token(Fields(content, "add"), UNNUMBERED)


def as_token(value: Any, where: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{where} must be a str, not {type(value).__name__}.")
    if not value:
        raise Invalid(f"{where} is empty. A token has at least one character.")
    return check_text(value, where)


def choices_near(wanted: str, tokens: Collection[str]) -> str:
    """All of a few tokens; of many, those that are spelled like `wanted`."""
    if len(tokens) <= _LISTED:
        return f"Choose from {', '.join(map(repr, tokens))}." if tokens else "It has none."
    core = wanted.strip().lower()[1:-1] or wanted
    near = difflib.get_close_matches(wanted, [t for t in tokens if core[:3] in t.lower()], 3, 0.5)
    return f"Did you mean {' or '.join(map(repr, near))}?" if near else ""
