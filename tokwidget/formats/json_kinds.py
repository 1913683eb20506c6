"""Tells JSON files apart by their content, and explains those that are not supported."""

from collections.abc import Mapping
from typing import Any

from tokwidget.formats.fields import Invalid

_SETTINGS_KEYS = {
    "added_tokens_decoder",
    "model_max_length",
    "do_lower_case",
    "chat_template",
    "unk_token",
    "eos_token",
}
_MODEL_CONFIG_KEYS = {"model_type", "architectures", "hidden_size", "num_hidden_layers"}


def is_config(mapping: Mapping[Any, Any]) -> bool:
    """Whether a dict is one parsed file, and not several sources by name."""
    return is_tokenizer_json(mapping) or is_tekken(mapping) or is_settings(mapping)


def is_tekken(content: object) -> bool:
    config = content.get("config") if isinstance(content, Mapping) else None
    return isinstance(config, Mapping) and "default_num_special_tokens" in config


def is_tokenizer_json(content: object) -> bool:
    model = content.get("model") if isinstance(content, Mapping) else None
    return isinstance(model, Mapping) and "vocab" in model


def is_vocabulary(content: object) -> bool:
    """Token -> id, or such an object for each language."""
    if not isinstance(content, Mapping) or not content:
        return False
    if all(isinstance(value, Mapping) and value for value in content.values()):
        return all(type(next(iter(value.values()))) is int for value in content.values())
    return 2 * list(map(type, content.values())).count(int) > len(content) and not any(
        isinstance(value, str | list | Mapping) for value in content.values()
    )


def is_settings(content: object) -> bool:
    """Whether this is a tokenizer_config.json."""
    if not isinstance(content, Mapping) or is_tokenizer_json(content):
        return False
    if "tokenizer_class" in content and _MODEL_CONFIG_KEYS.isdisjoint(content):
        return True
    return not _SETTINGS_KEYS.isdisjoint(content) and "architectures" not in content


def refuse_other_json(content: object) -> None:
    """Raises the fitting error, unless `content` is a tokenizer.json."""
    if is_tokenizer_json(content):
        return
    keys = content if isinstance(content, Mapping) else {}
    if isinstance(keys.get("model"), Mapping) and "type" in keys["model"] and "version" in keys:
        return
    # Keras returns its JSON as a string, which people often dump as JSON again.
    dumped_twice = isinstance(content, str) and '"word_index"' in content
    if dumped_twice or "word_index" in keys or keys.get("class_name") == "Tokenizer":
        raise Invalid(
            "this is a Keras text tokenizer, another format of the same name. "
            "Build a WordLevel tokenizer from its word_index with `tokenizers`."
        )
    if "miditok_version" in keys or ("tokenization" in keys and "config" in keys):
        raise Invalid(
            "this is a MidiTok tokenizer, which reads music, not text. Load it with `miditok`."
        )
    if not _MODEL_CONFIG_KEYS.isdisjoint(keys):
        raise Invalid(
            "this is a model's config.json, which holds no tokenizer. "
            "Pass its folder, or the tokenizer.json in it."
        )
    raise Invalid(
        "this JSON is not a tokenizer: it has no `model` with a `vocab`. "
        "Pass a tokenizer.json, or the folder that holds the tokenizer's files."
    )
