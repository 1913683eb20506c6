"""Applies a folder's settings to a tokenizer, and notes what follows from a `Spec` alone."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tokwidget import spec
from tokwidget.formats.classes.catalog import with_class_name
from tokwidget.formats.settings import ROLE_ORDER, Settings
from tokwidget.formats.vocab import model_ids, token_ids


def overlay(
    tokenizer: spec.Spec, settings: Settings, source: str, *, add_roles: bool = False
) -> spec.Spec:
    """For a tokenizer that the file `source` describes in full.

    `add_roles` makes an added token of each token that has a role, as transformers does.
    """
    tokenizer = _add_listed_tokens(tokenizer, settings, source)
    if add_roles:
        tokenizer = _add_role_tokens(tokenizer, settings, source)
    tokenizer = _add_special_tokens(tokenizer, settings.extra_special)
    return apply_settings(tokenizer, settings, settings.named_tokens({}))


def split_special(tokenizer: spec.Spec, split: bool) -> spec.Spec:
    """Says whether special tokens typed in a text count as plain text."""
    added = [replace(t, matched=not split) if t.special else t for t in tokenizer.added_tokens]
    builds = tuple(split_special(build, split) for build in tokenizer.remarks.auto_tokenizers)
    return replace(
        tokenizer,
        added_tokens=tuple(added),
        config={**tokenizer.config, "split_special_tokens": split},
        remarks=replace(tokenizer.remarks, auto_tokenizers=builds),
    )


def apply_settings(
    tokenizer: spec.Spec, settings: Settings, named: Mapping[str, spec.AddedToken]
) -> spec.Spec:
    """Sets roles, chat templates, and how to truncate and pad. Adds no token."""
    roles = {**tokenizer.special_tokens, **{role: token.content for role, token in named.items()}}
    roles = {role: token for role, token in roles.items() if settings.roles.get(role, True)}
    pad, config = roles.get("pad", ""), with_class_name(settings)
    if settings.pad_left:
        # It may be the class's default, and must hold for a pad token that is added later.
        config["padding_side"] = "left"
    tokenizer = replace(
        tokenizer,
        truncation=_truncation(tokenizer.truncation, settings),
        padding=_padding(
            tokenizer.padding, settings, pad, token_ids(tokenizer, filter(None, [pad])).get(pad)
        ),
        model_max_length=settings.model_max_length,
        special_tokens=roles,
        chat_templates=settings.chat_templates,
        config=config,
        source_files={**tokenizer.source_files, **settings.kept_files},
    )
    conflicts = [
        (token, f"the {role} token, but not in the vocabulary")
        for role, token in missing_roles(tokenizer).items()
    ]
    remarks = spec.Remarks(
        conflicts=(*settings.conflicts, *conflicts), model_configs=tuple(settings.model_configs)
    )
    return note_missing(tokenizer.remarked(remarks))


def _truncation(stored: spec.Truncation | None, settings: Settings) -> spec.Truncation | None:
    if stored is None and settings.truncate_left:
        stored = spec.Truncation(settings.model_max_length or spec.MAX_ID)
    if stored is None or settings.truncate_left is None:
        return stored
    return replace(stored, direction="Left" if settings.truncate_left else "Right")


def _padding(
    stored: spec.Padding | None, settings: Settings, token: str, token_id: int | None
) -> spec.Padding | None:
    if token_id is not None and (stored or settings.pad_left):
        stored = replace(stored or spec.Padding(0, ""), pad_id=token_id, pad_token=token)
    if stored is None or settings.pad_left is None:
        return stored
    return replace(stored, direction="Left" if settings.pad_left else "Right")


def _add_role_tokens(tokenizer: spec.Spec, settings: Settings, source: str) -> spec.Spec:
    named = {role: t for role, t in settings.named_tokens({}).items() if role in ROLE_ORDER}
    roles = {role: token.content for role, token in named.items()}
    new = missing_roles(replace(tokenizer, special_tokens=roles)).items()
    notes = (
        f"The {role} token {token!r} is not in {source}, so it gets a new id."
        for role, token in new
    )
    conflicts = tuple((token, f"the {role} token, but not in {source}") for role, token in new)
    tokenizer = _add_special_tokens(tokenizer, list(named.values()))
    return tokenizer.noted("added_tokens", *notes).remarked(spec.Remarks(conflicts=conflicts))


def _add_special_tokens(tokenizer: spec.Spec, tokens: list[spec.AddedToken]) -> spec.Spec:
    """Adds those that it lacks, with the model's id or else the next free one."""
    added = {token.content: token.id for token in tokenizer.added_tokens}
    wanted = {t.content: t for t in tokens if t.content and t.content not in added}
    if not wanted:
        return tokenizer
    ids = model_ids(tokenizer.model)
    free = itertools.count(max((*ids.values(), *added.values()), default=-1) + 1)
    new = [replace(t, id=ids[text] if text in ids else next(free)) for text, t in wanted.items()]
    return replace(tokenizer, added_tokens=(*tokenizer.added_tokens, *new))


def _add_listed_tokens(tokenizer: spec.Spec, settings: Settings, source: str) -> spec.Spec:
    """Adds the settings' added tokens that `source` lacks. Where they disagree, `source` wins."""
    if not settings.added:
        return tokenizer
    added = {token.content: token for token in tokenizer.added_tokens}
    ids = token_ids(tokenizer, [token.content for token in settings.added])
    taken: set[int] = set()
    if any(token.content not in ids for token in settings.added):
        taken = {*model_ids(tokenizer.model).values(), *(token.id for token in added.values())}
    conflicts, new = [], []
    has_flags = "added_tokens_decoder" in settings.options
    extra_special = {token.content for token in settings.extra_special}
    for token in settings.added:
        if not has_flags and token.content in extra_special:
            token = replace(token, special=True, normalized=False)
        actual = ids.get(token.content)
        if actual is None and token.id in taken:
            detail = f"id {token.id} in the settings, which {source} gives to another token"
            conflicts.append((token.content, detail))
        elif actual not in (None, token.id):
            conflicts.append(
                (token.content, f"id {token.id} in the settings, {actual} in {source}")
            )
        elif token.content in added:
            if has_flags and token.special != added[token.content].special:
                where = "the settings" if token.special else source
                conflicts.append((token.content, f"special only in {where}"))
        elif token.content:
            new.append(token)
            added[token.content] = token
            taken.add(token.id)
    notes = []
    if new:
        notes.append(
            f"Added tokens that {source} lacks are taken from the files beside it: "
            f"{len(new):,}, such as {new[0].content!r}."
        )
    if conflicts:
        notes.append(
            f"{source} wins where the files beside it disagree about added tokens: "
            f"{len(conflicts):,}, such as {conflicts[0][0]!r}. `audit` lists them."
        )
    tokenizer = replace(tokenizer, added_tokens=tuple(added.values()))
    return tokenizer.noted("added_tokens", *notes).remarked(
        spec.Remarks(conflicts=tuple(conflicts))
    )


def with_cleanup(tokenizer: spec.Spec, settings: Settings) -> spec.Spec:
    """For a tokenizer that `tokenizers` backs. transformers 5 cleans up no BPE's text."""
    decoders = (spec.JoinWithSpaces(),) if tokenizer.decoders is None else tokenizer.decoders
    if isinstance(tokenizer.model, spec.BPE) or not (cleanup := cleanup_decoders(settings)):
        return tokenizer
    return replace(tokenizer, decoders=decoders + cleanup)


def cleanup_decoders(settings: Settings) -> tuple[spec.Decoder, ...]:
    wanted = settings.options.flag("clean_up_tokenization_spaces", False)
    return (spec.CleanUpSpaces(),) if wanted else ()


def missing_roles(tokenizer: spec.Spec) -> dict[str, str]:
    """Role -> token, for the roles whose token has no id."""
    roles = {} if tokenizer.lacks_vocabulary else tokenizer.special_tokens
    ids = token_ids(tokenizer, roles.values())
    return {role: token for role, token in roles.items() if token not in ids}


def note_missing(tokenizer: spec.Spec) -> spec.Spec:
    if tokenizer.lacks_vocabulary:
        return tokenizer.noted(
            "missing",
            "vocab.json is missing, so only the added tokens have ids; every other token has id "
            "-1. Load a folder that holds vocab.json beside this config.",
        )
    missing = missing_roles(tokenizer).items()
    notes = (f"The {role} token {token!r} is not in the vocabulary." for role, token in missing)
    return tokenizer.noted("missing", *notes)


def usage_notes(tokenizer: spec.Spec) -> Iterator[str]:
    if not tokenizer.lacks_vocabulary and (absent := _absent_unknown_token(tokenizer.model)):
        yield f"{absent}, so text that needs it raises an error."
    truncation, padding = tokenizer.truncation, tokenizer.padding
    if truncation and truncation.max_length < spec.MAX_ID:
        length = tokenizer.model_max_length or truncation.max_length
        yield f"Truncation to {length} tokens applies only with `truncation=True`."
    if padding and (padding.length or padding.pad_to_multiple_of):
        yield "The stored padding applies only with `padding=True`."


def _absent_unknown_token(model: spec.Model) -> str | None:
    none = "The model has no unknown token"
    if isinstance(model, spec.Unigram):
        return none if model.unk_id is None else None
    if model.unk_token is None:
        # BPE then drops what it does not know.
        return None if isinstance(model, spec.BPE) else none
    if model.unk_token not in model.vocab:
        return f"The unknown token {model.unk_token!r} is missing from the model's vocabulary"
    return None
