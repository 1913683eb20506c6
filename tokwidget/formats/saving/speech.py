"""The files of CTC, VITS and Whisper, whose transformers classes do more than give ids."""

import itertools
import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tokwidget import spec
from tokwidget.findings import runnable
from tokwidget.formats.classes import byte_pairs, characters
from tokwidget.formats.classes.catalog import stated_class
from tokwidget.formats.fields import Invalid
from tokwidget.formats.saving.plan import (
    Plan,
    class_config,
    first_difference,
    json_bytes,
)
from tokwidget.formats.settings import SPELLINGS_FILE, parse_settings
from tokwidget.formats.tokenizer_json.writing import (
    check_tokenizer_json,
    merge_pairs,
    tokenizer_json_bytes,
)
from tokwidget.formats.vocab import model_ids

CLASSES = ("Wav2Vec2CTC", "Vits", "Whisper")
_READERS = {"Wav2Vec2CTC": characters.read_ctc, "Vits": characters.read_vits}
# The options that decide a class's stages, with their defaults.
_SWITCHES = {
    "Wav2Vec2CTC": {"do_lower_case": False},
    "Vits": {"normalize": True, "add_blank": True},
}
_TIMESTAMP = re.compile(byte_pairs.DROP_TIMESTAMPS.pattern.source)
_WHISPER_TEMPLATE = re.compile(
    r"<\|startoftranscript\|>(?:<\|(?P<language>[a-z]{2,3})\|>)?"
    r"(?:<\|(?P<task>transcribe|translate)\|>)?(?P<plain><\|notimestamps\|>)?A(?P<eos>.*)"
)


def plan_class(tokenizer: spec.Spec, kind: str) -> Plan:
    """`Invalid` if the class cannot build this tokenizer."""
    return _plan_whisper(tokenizer) if kind == "Whisper" else _plan_characters(tokenizer, kind)


def follow_class(before: spec.Spec, after: spec.Spec) -> spec.Spec:
    """CTC and VITS derive parts from their vocabulary and roles, so those parts follow an edit.

    CTC's blank is the pad token, for one, and VITS deletes each letter that its vocabulary lacks.
    """
    kind = stated_class(parse_settings(after.config)) or ""
    if kind not in _READERS:
        return after
    try:
        old, new = (
            _READERS[kind](vocab, parse_settings(config), after.name)
            for vocab, config in (_character_files(each, kind) for each in (before, after))
        )
    except Invalid:
        return after
    derived = {
        part: getattr(new, part)
        for part in ("normalizers", "pre_tokenizers", "decoders")
        if getattr(after, part) == getattr(before, part) == getattr(old, part)
    }
    model, unknown = after.model, new.special_tokens.get("unk")
    if isinstance(model, spec.WordLevel) and unknown and unknown != model.unk_token:
        vocab = {
            **model.vocab,
            **{t.content: t.id for t in new.added_tokens if t.content == unknown},
        }
        derived["model"] = replace(model, vocab=vocab, unk_token=unknown)
        # CTC looks for its unknown token only in vocab.json, whose entries swallow spaces.
        derived["added_tokens"] = tuple(
            replace(t, lstrip=True, rstrip=True) if t.content == unknown and kind != "Vits" else t
            for t in after.added_tokens
        )
    return replace(after, **derived)


def _beyond(kind: str, part: str) -> Invalid:
    return Invalid(f"{kind}Tokenizer has no form for {part}.")


def _character_files(tokenizer: spec.Spec, kind: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The contents of vocab.json and tokenizer_config.json."""
    config = class_config(tokenizer, kind)
    match tokenizer.decoders:
        case (spec.Wav2Vec2Decoder(_, delimiter, replacement), *_):
            config |= {
                "word_delimiter_token": delimiter,
                "replace_word_delimiter_char": replacement,
            }
    has_role = set(tokenizer.special_tokens.values())
    config["additional_special_tokens"] = [
        t.content for t in tokenizer.added_tokens if t.special and t.content not in has_role
    ]
    vocab: dict[str, Any] = _vocab_json(tokenizer, kind)
    if languages := tokenizer.source_files.get("vocab.json"):
        vocab = json.loads(languages) | {config["target_lang"]: vocab}
    else:
        config.pop("target_lang", None)
    return vocab, config


def _plan_characters(tokenizer: spec.Spec, kind: str) -> Plan:
    vocab, config = _character_files(tokenizer, kind)
    stated = {key: config.get(key, default) for key, default in _SWITCHES[kind].items()}
    differences = []
    for values in itertools.product(*((value, not value) for value in stated.values())):
        options = config | dict(zip(stated, values, strict=True))
        read_back = _READERS[kind](vocab, parse_settings(options), tokenizer.name)
        if (difference := first_difference(tokenizer, read_back)) is None:
            break
        differences.append(difference)
    else:
        raise _beyond(kind, differences[0])

    def files() -> dict[str, bytes]:
        contents = {"vocab.json": json_bytes(vocab)}
        with suppress(Invalid):
            # The class ignores it. It serves those who use `tokenizers` alone.
            contents["tokenizer.json"] = tokenizer_json_bytes(read_back)
        return contents

    return Plan(options, files, kind)


def _vocab_json(tokenizer: spec.Spec, kind: str) -> dict[str, int]:
    """The letters, and those added tokens that the class expects among them."""
    vocab = dict(model_ids(tokenizer.model))
    longer = [token for token in tokenizer.added_tokens if len(token.content) > 1]
    for token in longer:
        vocab.pop(token.content, None)
    last = max(vocab.values(), default=0)
    # VITS counts its entries up from 0. CTC makes every longer entry swallow the spaces beside it.
    vocab |= {
        token.content: token.id
        for token in longer
        if (token.id < last if kind == "Vits" else token.lstrip and token.rstrip)
    }
    return dict(sorted(vocab.items(), key=lambda entry: entry[1]))


def taken_for_timestamps(tokenizer: spec.Spec) -> dict[int, str]:
    """By id, the tokens of text after `<|notimestamps|>`. Whisper reads any id there as a time."""
    ids = {token.content: token.id for token in tokenizer.added_tokens}
    if (last := ids.get("<|notimestamps|>")) is None:
        return {}
    special = {token.content for token in tokenizer.added_tokens if token.special}
    return {
        id: token
        for token, id in (ids | dict(model_ids(tokenizer.model))).items()
        if id > last and token not in special and not _TIMESTAMP.fullmatch(token)
    }


def timestamp_fault(tokenizer: spec.Spec) -> str | None:
    if not (late := taken_for_timestamps(tokenizer)):
        return None
    call = runnable("tw.prune(tok, vocab_size=len(tok))")
    return (
        f"Whisper would take {late[min(late)]!r} for a timestamp, like every id above that of "
        "<|notimestamps|>. Put such tokens before the special ones, and give the result to "
        f"`tw.adapt_model` and `save`: `{call}`"
    )


def _plan_whisper(tokenizer: spec.Spec) -> Plan:
    model = tokenizer.model
    if not isinstance(model, spec.BPE):
        raise _beyond("Whisper", f"a {type(model).__name__} model")
    check_tokenizer_json(tokenizer)
    config = class_config(tokenizer, "Whisper") | _whisper_options(tokenizer)
    # The class turns ids into timestamps by their distance from its last special token.
    ids = {token.content: token.id for token in tokenizer.added_tokens}
    last = ids.get("<|notimestamps|>", spec.MAX_ID)
    specials = [t.content for t in tokenizer.added_tokens if t.special and t.id <= last]
    config["additional_special_tokens"] = sorted(specials, key=ids.__getitem__)

    built = replace(
        tokenizer,
        model=spec.BPE(model.vocab, model.merges),
        normalizers=(),
        pre_tokenizers=(spec.ByteLevel(config.get("add_prefix_space", False), use_regex=True),),
        decoders=(spec.ByteLevel(), byte_pairs.DROP_TIMESTAMPS)[: len(tokenizer.decoders or ())],
    )
    if difference := first_difference(tokenizer, built):
        raise _beyond("Whisper", difference)

    def files() -> dict[str, bytes]:
        merges = "".join(f"{left} {right}\n" for left, right in merge_pairs(model))
        spellings = tokenizer.source_files.get(SPELLINGS_FILE)
        return {
            "tokenizer.json": tokenizer_json_bytes(tokenizer),
            # WhisperProcessor reads these two in transformers 4.
            "vocab.json": json_bytes(model.vocab),
            "merges.txt": f"#version: 0.2\n{merges}".encode(),
        } | ({SPELLINGS_FILE: spellings} if spellings else {})

    return Plan(config, files, "Whisper")


def _whisper_options(tokenizer: spec.Spec) -> dict[str, Any]:
    """The language and task with which the class builds the tokenizer's template."""
    templates = [step for step in tokenizer.post_processors if isinstance(step, spec.Template)]
    parts = (part for template in templates for part in template.single)
    found = _WHISPER_TEMPLATE.fullmatch(
        "".join(p.token if isinstance(p, spec.TemplateToken) else p.sequence for p in parts)
    )
    if not found or found["eos"] != tokenizer.special_tokens.get("eos"):
        raise _beyond("Whisper", "this post-processor")
    # The class finds a language's id by counting from <|startoftranscript|>.
    ids = {token.content: token.id for token in tokenizer.added_tokens}
    listed = [token.content for token in parse_settings(tokenizer.config).extra_special]
    listed = listed[: listed.index("<|translate|>") + 1] if "<|translate|>" in listed else []
    if len({ids[token] - place for place, token in enumerate(listed) if token in ids}) > 1:
        raise _beyond("Whisper", "language tokens that have moved")
    options: dict[str, Any] = {key: found[key] for key in ("language", "task") if found[key]}
    return options if found["plain"] else options | {"predict_timestamps": True}
