"""What a folder will hold: its config, and the check that its reader gives the tokenizer back."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tokwidget import spec
from tokwidget.formats.classes.assembly import name_tokens
from tokwidget.formats.classes.catalog import stated_class
from tokwidget.formats.settings import BACKEND, ROLE_ORDER, Settings, parse_settings
from tokwidget.formats.tokenizer_json.patterns import match_alike
from tokwidget.formats.tokenizer_json.writing import added_token_entry
from tokwidget.formats.vocab import model_ids


@dataclass
class Plan:
    # The content of tokenizer_config.json.
    config: dict[str, Any]
    # Writes the other files, by name. An edit only asks whether there is a plan, and skips this.
    files: Callable[[], dict[str, bytes]]
    # The class that AutoTokenizer is to take.
    kind: str = BACKEND


def json_bytes(content: object) -> bytes:
    # The reader keeps a fraction as the bytes of its digits.
    return (json.dumps(content, ensure_ascii=False, indent=2, default=float) + "\n").encode()


def first_difference(own: spec.Spec, read_back: spec.Spec) -> str | None:
    """The first part of `own` that its files did not give back, such as "this normalizer"."""
    stages = {
        "normalizer": (own.normalizers, read_back.normalizers),
        "pre-tokenizer": (own.pre_tokenizers, read_back.pre_tokenizers),
        "post-processor": (own.post_processors, read_back.post_processors),
        "decoder": (own.decoders or (), read_back.decoders or ()),
    }
    for role, (ours, theirs) in stages.items():
        if not _stages_alike(ours, theirs):
            return f"this {role}"
    if differing := _added_tokens(own) ^ _added_tokens(read_back):
        return f"the added token {min(token.content for token in differing)!r}"
    if differing_ids := _all_ids(own).items() ^ _all_ids(read_back).items():
        return f"the id of {min(differing_ids)[0]!r}"
    if type(own.model) is not type(read_back.model):
        return f"a {type(own.model).__name__} model"
    for option, value in vars(own.model).items():
        if isinstance(value, str | int | None) and value != getattr(read_back.model, option):
            return f"the model's {option} of {value!r}"
    return None


def _stages_alike(ours: Sequence[object], theirs: Sequence[object]) -> bool:
    def alike(one: object, other: object) -> bool:
        if one != other and isinstance(one, spec.Replace) and isinstance(other, spec.Replace):
            return one.content == other.content and match_alike(one.pattern, other.pattern)
        return one == other

    return len(ours) == len(theirs) and all(map(alike, ours, theirs))


def _added_tokens(tokenizer: spec.Spec) -> set[spec.AddedToken]:
    """Without `special`, which changes no id."""
    return {replace(token, special=False) for token in tokenizer.added_tokens}


def _all_ids(tokenizer: spec.Spec) -> dict[str, int]:
    return {**model_ids(tokenizer.model), **{t.content: t.id for t in tokenizer.added_tokens}}


# transformers 4 and 5 both know this name, and neither rebuilds any stage for it.
_CLASS = "PreTrainedTokenizerFast"
# What tokenizer.json now says, and what names other files or code.
_SUPERSEDED = (
    *("add_prefix_space", "added_tokens_decoder", "auto_map", "backend", "chat_template"),
    *("additional_special_tokens", "extra_special_tokens", "model_specific_special_tokens"),
    *("fix_mistral_regex", "is_local", "legacy", "local_files_only", "max_len"),
    *("model_max_length", "name_or_path", "post_processor", "split_special_tokens"),
)
_SUPERSEDED_ENDINGS = ("_token", "_file", "_files")


def config_content(tokenizer: spec.Spec) -> dict[str, Any]:
    """A tokenizer_config.json that makes `AutoTokenizer` take tokenizer.json as it is."""
    config = {
        key: value
        for key, value in tokenizer.config.items()
        if key not in _SUPERSEDED and not key.endswith(_SUPERSEDED_ENDINGS) and value is not None
    }
    config |= {"tokenizer_class": _CLASS, **_special_tokens(tokenizer)}
    if tokenizer.model_max_length:
        config["model_max_length"] = tokenizer.model_max_length
    for job, stored in (("truncation", tokenizer.truncation), ("padding", tokenizer.padding)):
        if stored:
            config[f"{job}_side"] = stored.direction.lower()
    match tokenizer.pre_tokenizers:
        case (spec.ByteLevel(add_prefix_space=True),):
            # transformers 4 sets the pre-tokenizer's option to this one.
            config["add_prefix_space"] = True
    # Without this, transformers 4 gives every model `token_type_ids`, and 5 none.
    segments = ["token_type_ids"] * _takes_segments(tokenizer)
    config.setdefault("model_input_names", ["input_ids", *segments, "attention_mask"])
    return config


def class_config(tokenizer: spec.Spec, kind: str) -> dict[str, Any]:
    """For a tokenizer that keeps its class."""
    # A role that is left out would get the class's default token.
    unset = {f"{role}_token": None for role in name_tokens(Settings(), kind)}
    return {
        **unset,
        **config_content(tokenizer),
        "tokenizer_class": f"{kind}Tokenizer",
        "added_tokens_decoder": listed_tokens(tokenizer.added_tokens),
    }


def listed_tokens(tokens: Iterable[spec.AddedToken]) -> dict[str, Any]:
    """The config's `added_tokens_decoder`, for a class that does not read tokenizer.json."""
    entries = sorted(map(added_token_entry, tokens), key=lambda entry: entry["id"])
    return {str(entry.pop("id")): entry for entry in entries}


def _special_tokens(tokenizer: spec.Spec) -> Mapping[str, Any]:
    """Only added tokens are named: transformers would add any other, and so change ids."""
    added = {token.content for token in tokenizer.added_tokens}
    # Null, or a reader takes the token that tokenizer.json or the model's type implies.
    cleared = [role for role in ROLE_ORDER if role not in tokenizer.special_tokens]
    named: dict[str, Any] = {
        f"{role}_token": None for role in cleared + ["pad"] * bool(tokenizer.padding)
    }
    for role, token in tokenizer.special_tokens.items():
        if token in added:
            named[f"{role}_token"] = token
    # transformers 4 knows a role such as `image_token` only from this table.
    standard = {f"{role}_token" for role in ROLE_ORDER}
    if own_roles := {key: token for key, token in named.items() if key not in standard}:
        named["extra_special_tokens"] = own_roles
    listed = (token.content for token in parse_settings(tokenizer.config).extra_special)
    if extra := list(dict.fromkeys(filter(added.__contains__, listed))):
        named["additional_special_tokens"] = extra
    return named


def _takes_segments(tokenizer: spec.Spec) -> bool:
    """Whether it serves a model such as BERT, whose class returned `token_type_ids`."""
    settings = parse_settings(tokenizer.config)
    if settings.class_name in ("DistilBert", "DPRReader"):
        return False
    if stated_class(settings) in ("Bert", "Deberta", "DebertaV2"):
        return True
    templates = [step for step in tokenizer.post_processors if isinstance(step, spec.Template)]
    items = [item for template in templates for item in template.pair or ()]
    return "cls" in tokenizer.special_tokens and any(item.type_id for item in items)
