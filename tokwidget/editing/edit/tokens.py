"""Adds, removes and renames tokens, and gives them roles. Each is from a `Spec` to a `Spec`."""

import dataclasses
import difflib
import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tokwidget import spec
from tokwidget.editing.edited_tokenizer import renumbered
from tokwidget.editing.pruning.learning_order import learning_order
from tokwidget.formats.fields import Fields, Invalid, check_text
from tokwidget.formats.settings import ROLE_ORDER, parse_settings
from tokwidget.formats.vocab import (
    UNNUMBERED,
    model_ids,
    read_added_token,
    special_token,
    token_ids,
)
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.vocabulary.tables import ids_in_use

FLAGS = ("special", "normalized", "single_word", "lstrip", "rstrip")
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
    """A string that is an added token already changes nothing; a dict sets its flags."""
    known = {token.content for token in source.added_tokens}
    new = [
        _read_item(as_item(item))
        for item in as_list(items, "add")
        if not (isinstance(item, str) and item in known)
    ]
    return _with_tokens(source, new)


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
            assigned[role] = _as_token(token, f"special_tokens[{role!r}]")
            new += [] if token in special else [special_token(token)]
    result = replace(_with_tokens(source, new), special_tokens=assigned)
    if roles.get("unk"):
        result = _with_unknown_token(result, roles["unk"])
    return replace(result, padding=_padding(result, roles["pad"])) if "pad" in roles else result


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


def with_renamed(source: spec.Spec, given: Any) -> spec.Spec:
    names = {
        _as_token(old, "a key of rename"): _as_token(new, f"rename[{old!r}]")
        for old, new in as_mapping(given, "rename").items()
    }
    if not names:
        return source
    added = {token.content: token.id for token in source.added_tokens}
    model, taken = source.model, token_ids(source, names.values()).keys() - names.keys()
    for old, new in names.items():
        if old not in added:
            raise Invalid(f"rename takes added tokens, and {old!r} is none. {_choices(old, added)}")
        if new in taken:
            raise Invalid(f"{old!r} cannot become {new!r}, which is taken. Choose another name.")
        if isinstance(model, spec.BPE) and added[old] in model.merges.ids:
            raise Invalid(f"{old!r} is part of a merge, so it keeps its spelling. Add {new!r}.")
        taken.add(new)
    if isinstance(model, spec.Unigram):
        model = replace(model, pieces=[names.get(piece, piece) for piece in model.pieces])
    else:
        vocab = {names.get(token, token): i for token, i in model.vocab.items()}
        unknown = model.unk_token and names.get(model.unk_token, model.unk_token)
        model = replace(model, vocab=vocab, unk_token=unknown)  # type: ignore[arg-type]
    return replace(
        source,
        model=model,
        added_tokens=tuple(
            replace(t, content=names[t.content], first_content=t.first_content or t.content)
            if t.content in names
            else t
            for t in source.added_tokens
        ),
        special_tokens={role: names.get(t, t) for role, t in source.special_tokens.items()},
        post_processors=_renamed(source.post_processors, names),
        decoders=_renamed(source.decoders, names),
        padding=_renamed(source.padding, names),
        config=_renamed_in_lists(source.config, names),
    )


def without_tokens(tok: Tokenizer, source: spec.Spec, given: Any) -> spec.Spec:
    """`source` has the tokens and merges of `tok`."""
    names = [_as_token(token, "a token to remove") for token in as_list(given, "remove")]
    if not names:
        return source
    if source.lacks_vocabulary:
        raise Invalid("without its vocab.json, ids cannot close up. Load a folder that has it.")
    vocabulary, order = internals(tok).vocabulary, learning_order(tok)
    for name in names:
        if name not in vocabulary.id_of:
            advice = _choices(name, vocabulary.id_of) or "`tok.vocab()` lists the stored forms."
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


def _with_tokens(source: spec.Spec, new: list[spec.AddedToken]) -> spec.Spec:
    """A token that the vocabulary has keeps its id."""
    if not new:
        return source
    added = {token.content: token for token in source.added_tokens}
    ids = token_ids(source, [token.content for token in new])
    used = itertools.chain(model_ids(source.model).values(), (t.id for t in added.values()))
    free = itertools.count(max(used, default=-1) + 1)
    for token in new:
        if token.content not in ids:
            ids[token.content] = next(free)
        flags = {flag: getattr(token, flag) for flag in FLAGS}
        old = added.get(token.content, replace(token, first_content=token.content))
        added[token.content] = replace(old, id=ids[token.content], **flags)
    decoders = source.decoders and tuple(
        # These keep the added tokens apart from the tokens that are spelled in bytes.
        replace(step, literal=step.literal | {token.content for token in new})
        if isinstance(step, spec.ByteLevel) and step.literal
        else step
        for step in source.decoders
    )
    return replace(source, added_tokens=tuple(added.values()), decoders=decoders)


def as_item(item: Any) -> Any:
    """An `AddedToken` of `tokenizers` as a dict. Anything else stays."""
    if type(item).__name__ != "AddedToken":
        return item
    return {key: getattr(item, key) for key in ("content", *FLAGS)}


def _read_item(item: Any) -> spec.AddedToken:
    content = item if isinstance(item, Mapping) else {"content": _as_token(item, "a token to add")}
    for key in content.keys() - {"id", "content", *FLAGS}:
        raise Invalid(f"a token to add has no flag {key!r}. Choose from {', '.join(FLAGS)}.")
    _as_token(content.get("content"), "the content of a token to add")
    return read_added_token(Fields(content, "add"), UNNUMBERED)


def _as_token(value: Any, where: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{where} must be a str, not {type(value).__name__}.")
    if not value:
        raise Invalid(f"{where} is empty. A token has at least one character.")
    return check_text(value, where)


def _choices(wanted: str, tokens: Collection[str]) -> str:
    """All of a few tokens; of many, those that are spelled like `wanted`."""
    if len(tokens) <= _LISTED:
        return f"Choose from {', '.join(map(repr, tokens))}." if tokens else "It has none."
    core = wanted.strip().lower()[1:-1] or wanted
    near = difflib.get_close_matches(wanted, [t for t in tokens if core[:3] in t.lower()], 3, 0.5)
    return f"Did you mean {' or '.join(map(repr, near))}?" if near else ""


def _renamed(part: Any, names: Mapping[str, str]) -> Any:
    """A stage names tokens in its fields that end in `token`, its sets and its tables."""
    match part:
        case tuple():
            return tuple(_renamed(each, names) for each in part)
        case frozenset():
            return frozenset(names.get(token, token) for token in part)
        case Mapping():
            return {names.get(token, token): value for token, value in part.items()}
    if not dataclasses.is_dataclass(part) or isinstance(part, type):
        return part
    return replace(
        part,
        **{
            key: names.get(value, value) if key.endswith("token") else _renamed(value, names)
            for key, value in vars(part).items()
        },
    )


def _renamed_in_lists(config: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """tokenizer_config.json lists the special tokens that have no role."""
    return {
        key: [names.get(each, each) if isinstance(each, str) else each for each in value]
        if key.endswith("_special_tokens") and isinstance(value, list)
        else value
        for key, value in config.items()
    }
