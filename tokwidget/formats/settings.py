"""The files beside a vocabulary: roles, added tokens, chat templates and options."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.formats import files
from tokwidget.formats.fields import MAX_COUNT, Fields, Invalid, check_integer, check_text, reading
from tokwidget.formats.vocab import UNNUMBERED, check_vocab, read_added_token, special_token

CONFIG = "tokenizer_config.json"
TOKEN_FILES = (CONFIG, "special_tokens_map.json", "added_tokens.json")
EMBEDDING_CONFIG = "sentence_bert_config.json"
MODEL_CONFIGS = ("config.json", "generation_config.json", EMBEDDING_CONFIG)
# Whisper's table of English spellings, which only its class uses.
SPELLINGS_FILE = "normalizer.json"
# All that is read beside a format's own files.
SIDE_FILES = (
    *TOKEN_FILES,
    *MODEL_CONFIGS,
    SPELLINGS_FILE,
    "chat_template.jinja",
    "chat_template.json",
    "additional_chat_templates/*.jinja",
)
# The class that has no stages of its own, under any of its names.
BACKEND = "TokenizersBackend"
ROLE_ORDER = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
_TOKEN_LISTS = ("additional_special_tokens", "extra_special_tokens")


@dataclass
class Settings:
    options: Fields = field(default_factory=lambda: Fields({}, CONFIG))
    # Without "Fast" and "Tokenizer": "Bert" for BertTokenizerFast.
    class_name: str | None = None
    model_type: str | None = None
    # None where a file sets a role to null, which overrides the class's default.
    roles: dict[str, spec.AddedToken | None] = field(default_factory=dict)
    # The roles given as bare strings, whose flags the class decides.
    plain_roles: set[str] = field(default_factory=set)
    extra_special: list[spec.AddedToken] = field(default_factory=list)
    # Whether tokenizer_config.json lists those, even if as none.
    lists_special: bool = False
    # With their written ids, in the order of those.
    added: list[spec.AddedToken] = field(default_factory=list)
    chat_templates: dict[str, str] = field(default_factory=dict)
    model_max_length: int | None = None
    truncate_left: bool | None = None
    pad_left: bool | None = None
    conflicts: list[tuple[str, str]] = field(default_factory=list)
    model_configs: list[tuple[str, Mapping[str, Any]]] = field(default_factory=list)
    # File name -> content, for `save` to write again.
    kept_files: dict[str, bytes] = field(default_factory=dict)

    def named_tokens(self, defaults: Mapping[str, spec.AddedToken]) -> dict[str, spec.AddedToken]:
        """Role -> token, in the order in which transformers adds them."""
        merged = {**dict.fromkeys(ROLE_ORDER), **defaults, **self.roles}
        return {
            role: replace(defaults[role], content=token.content)
            if role in self.plain_roles and role in defaults
            else token
            for role, token in merged.items()
            if token and token.content
        }


def parse_settings(content: object) -> Settings:
    """From the content of a tokenizer_config.json."""
    config = Fields(content)
    settings = Settings(Fields(content, "tokenizer_config"), _class_name(config))
    _read_roles(config, settings)
    config.flag("split_special_tokens", False)
    listed = config.child("added_tokens_decoder", {})
    for key in listed.values:
        written = int(key) if re.fullmatch(r"-?[0-9]{1,20}", str(key)) else key
        token_id = check_integer(written, "an id in added_tokens_decoder")
        settings.added.append(read_added_token(listed.child(key), token_id))
    settings.added.sort(key=lambda token: token.id)
    settings.chat_templates = _read_chat_templates(config)
    limit = config.number("model_max_length", config.number("max_len", 0))
    settings.model_max_length = int(limit) if 1 <= limit < MAX_COUNT else None
    settings.truncate_left, settings.pad_left = (
        config.choice(key, ("left", "right")) == "left" if key in config else None
        for key in ("truncation_side", "padding_side")
    )
    return settings


def read_settings(folder: Path) -> Settings:
    for old in files.interrupted_saves(folder):
        raise Invalid(
            "a `save` was interrupted here, so old and new files may be mixed. The old "
            f"tokenizer's files are in {old}. Load that folder, or save here again."
        )
    settings = Settings()
    if (path := folder / CONFIG).is_file():
        with reading(path):
            settings = parse_settings(files.read_json(path))
    # transformers reads the two older files only when the config does not list the added tokens.
    superseded = "added_tokens_decoder" in settings.options
    # Nor does it then count the token map's list among the special ones in added_tokens.json.
    configured = list(settings.extra_special)
    if (path := folder / "special_tokens_map.json").is_file():
        with reading(path):
            _merge_token_map(Fields(files.read_json(path)), settings, superseded)
    if (path := folder / "added_tokens.json").is_file():
        with reading(path):
            ids = check_vocab(Fields(files.read_json(path)))
        if superseded:
            settings.conflicts += _id_conflicts(ids, settings.added)
        else:
            settings.added = _listed_tokens(ids, [*settings.roles.values(), *configured])
    with suppress(TokwidgetError):
        settings.kept_files[SPELLINGS_FILE] = files.read_bytes(folder / SPELLINGS_FILE)
    settings.chat_templates = _read_template_files(folder) or settings.chat_templates
    if not settings.chat_templates and (path := folder / "chat_template.json").is_file():
        with reading(path):
            settings.chat_templates = _read_chat_templates(Fields(files.read_json(path)))
    return settings


def read_model_configs(folder: Path, settings: Settings, *, needed: bool = True) -> None:
    """Adds the type, class and limit. A faulty file is refused if it must give the class."""
    for path in filter(Path.is_file, map(folder.joinpath, MODEL_CONFIGS)):
        is_main = path.name == MODEL_CONFIGS[0]
        try:
            with reading(path):
                config = Fields(files.read_json(path))
                if is_main:
                    settings.class_name = settings.class_name or _class_name(config)
                    settings.model_type = config.optional_text("model_type")
                if path.name == EMBEDDING_CONFIG and (limit := config.count("max_seq_length", 0)):
                    settings.model_max_length = limit
            settings.model_configs.append((path.name, config.values))
        except TokwidgetError:
            if needed and is_main and settings.class_name in (None, BACKEND):
                raise


def _class_name(config: Fields) -> str | None:
    name = config.text("tokenizer_class", "").removesuffix("Fast").removesuffix("Tokenizer")
    return BACKEND if name in ("PreTrained", "PythonBackend") else name or None


def _read_roles(fields: Fields, settings: Settings) -> None:
    for key, value in fields.values.items():
        if key in _TOKEN_LISTS and isinstance(value, Mapping):
            named = fields.child(key)
            for role_key in value:
                _read_role(named, role_key, settings)
        elif key in _TOKEN_LISTS and key in fields:
            tokens = [_read_token(item, fields.path(key)) for item in fields.items(key)]
            # Of the two lists the newer counts, unless it is empty.
            if tokens and (key == _TOKEN_LISTS[1] or not settings.extra_special):
                settings.extra_special = tokens
            settings.lists_special = True
        elif str(key).endswith("_token") and (
            key.removesuffix("_token") in ROLE_ORDER or isinstance(value, str | Mapping)
        ):
            _read_role(fields, key, settings)


def _read_role(fields: Fields, key: str, settings: Settings) -> None:
    role, value = str(key).removesuffix("_token"), fields.values[key]
    settings.roles[role] = None if value is None else _read_token(value, fields.path(key))
    if isinstance(value, str):
        settings.plain_roles.add(role)


def _read_token(value: object, where: str) -> spec.AddedToken:
    if isinstance(value, Mapping):
        return read_added_token(Fields(value, where), UNNUMBERED, special=True)
    return special_token(check_text(value, where))


def _merge_token_map(fields: Fields, settings: Settings, superseded: bool) -> None:
    older = Settings()
    _read_roles(fields, older)
    for role, token in older.roles.items():
        configured = settings.roles.get(role)
        if token and configured and token.content != configured.content:
            detail = f"the {role} token in special_tokens_map.json; {CONFIG} has "
            settings.conflicts.append((token.content, detail + repr(configured.content)))
        if not superseded or role not in settings.roles:
            settings.roles[role] = token
            settings.plain_roles = settings.plain_roles - {role} | older.plain_roles & {role}
    # The older list gives way to the config's, and the newer one adds to it.
    if not superseded and (_TOKEN_LISTS[1] in fields or not settings.lists_special):
        settings.extra_special += older.extra_special


def _id_conflicts(ids: dict[str, int], added: list[spec.AddedToken]) -> list[tuple[str, str]]:
    return [
        (token.content, f"id {ids[token.content]} in added_tokens.json, {token.id} in {CONFIG}")
        for token in added
        if ids.get(token.content, token.id) != token.id
    ]


def _listed_tokens(
    ids: dict[str, int], specials: list[spec.AddedToken | None]
) -> list[spec.AddedToken]:
    special = {token.content for token in specials if token}
    return [
        spec.AddedToken(
            ids[token], token, normalized=token not in special, special=token in special
        )
        for token in sorted(ids, key=ids.__getitem__)
    ]


def _read_chat_templates(config: Fields) -> dict[str, str]:
    key = "chat_template"
    stored = config.get(key, {})
    if isinstance(stored, str):
        return {"default": config.text(key)}
    if isinstance(stored, Mapping):
        return {name: config.child(key, {}).text(name) for name in stored}
    return {entry.text("name"): entry.text("template") for entry in config.children(key)}


def _read_template_files(folder: Path) -> dict[str, str]:
    paths = {path.stem: path for path in sorted(folder.glob("additional_chat_templates/*.jinja"))}
    templates = {}
    for name, path in {"default": folder / "chat_template.jinja", **paths}.items():
        if path.is_file() and path.stat().st_size:
            with reading(path):
                templates[name] = files.read_text(path)
    return templates


@dataclass(frozen=True)
class LoadRequest:
    name: str
    pattern: str | None = None
    special_tokens: Mapping[str, int] | None = None
    as_transformers: bool = False
    # The name on the Hub, if the files came from there.
    repository: str = ""
    # Those of the folder that was asked for. None when the file itself was.
    settings: Settings | None = None

    def refuse_rank_options(self) -> None:
        if self.pattern is not None or self.special_tokens is not None:
            raise Invalid(
                "`pattern` and `special_tokens` apply only to a tiktoken rank file. Leave them out."
            )
