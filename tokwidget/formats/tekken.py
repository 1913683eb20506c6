"""Mistral's tekken.json, with the behaviour of `mistral-common`.

It holds tiktoken ranks and their pattern. The special tokens take the first ids, so a token's id is
its rank plus their number, and no text produces them.
"""

from binascii import a2b_base64
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokwidget import spec
from tokwidget.formats import files
from tokwidget.formats.fields import Fields, Invalid, damaged
from tokwidget.formats.overlay import apply_settings
from tokwidget.formats.settings import LoadRequest
from tokwidget.formats.tiktoken_ranks import read_ranks

# Up to version 7, a file need not list its special tokens, and then has these.
_FIRST_SPECIALS = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] "
    "[/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] "
    "[SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)
_FIRST_VERSIONS = ("v1", "v2", "v3", "v7")
# Those whose chats `tekken.jinja` writes. Later models come with a template of their own.
_CHAT_VERSIONS = ("v3", "v7", "v11", "v13")
_ROLES = {"unk": "<unk>", "bos": "<s>", "eos": "</s>", "pad": "<pad>"}
_MAX_SPECIALS = 100_000


def holds_tekken(start: bytes) -> bool:
    text = files.opening(start)
    return files.holds_json(start) and '"default_num_special_tokens":' in text


def read_tekken_file(path: Path, request: LoadRequest) -> spec.Spec:
    tokenizer = read_tekken(files.read_json(path), request.name)
    if (settings := request.settings) is None:
        return tokenizer
    templates = settings.chat_templates or tokenizer.chat_templates
    return replace(apply_settings(tokenizer, settings, {}), chat_templates=templates)


def read_tekken(content: object, name: str) -> spec.Spec:
    fields = Fields(content)
    config = fields.child("config")
    version, count = config.text("version"), config.id("default_num_special_tokens")
    if "special_tokens" in fields or version not in _FIRST_VERSIONS:
        listed = fields.children("special_tokens")
        if [entry.id("rank") for entry in listed] != list(range(len(listed))):
            raise damaged("the ranks in special_tokens do not count up from 0")
        specials = [entry.text("token_str") for entry in listed]
    else:
        specials = _FIRST_SPECIALS.split()
    if not len(specials) <= count <= _MAX_SPECIALS:
        raise damaged(
            f"config.default_num_special_tokens must be from {len(specials)} to {_MAX_SPECIALS:,}"
        )
    specials += [f"<SPECIAL_{token_id}>" for token_id in range(len(specials), count)]
    tokens = _read_tokens(fields.items("vocab"), config.id("default_vocab_size") - count)
    return _assemble(tokens, specials, config.text("pattern"), version, name)


def read_tekkenizer(source: Any, name: str) -> spec.Spec:
    count = source.num_special_tokens
    tokens = [source.id_to_byte_piece(token_id) for token_id in range(count, source.n_words)]
    pattern = source._model._pat_str  # noqa: SLF001, RUF100 (it has no public name)
    return _assemble(tokens, source.vocab()[:count], pattern, source.version.value, name)


def _read_tokens(entries: Sequence[Any], count: int) -> list[bytes]:
    """A file lists more than the model has."""
    if not 256 <= count <= len(entries):
        raise damaged(f"config.default_vocab_size asks for {count:,} of {len(entries):,} tokens")
    try:
        if all(entry["rank"] == rank for rank, entry in enumerate(entries[:count])):
            return [a2b_base64(entry["token_bytes"], strict_mode=True) for entry in entries[:count]]
    except (KeyError, TypeError, ValueError):
        pass
    raise damaged("each entry of vocab needs the next rank, and its token_bytes in base64")


def _assemble(
    tokens: Sequence[bytes], specials: Sequence[str], pattern: str, version: str, name: str
) -> spec.Spec:
    ranks = {token: token_id for token_id, token in enumerate(tokens, len(specials))}
    special_ids: Mapping[str, int] = {token: token_id for token_id, token in enumerate(specials)}
    if len(ranks) < len(tokens) or len(special_ids) < len(specials):
        raise damaged("a token occurs twice")
    if "<s>" not in special_ids:
        raise Invalid("the special tokens lack `<s>`. Download the file again.")
    tokenizer = read_ranks(ranks, name, pattern, special_ids)
    bos = special_ids["<s>"]
    first = (spec.TemplateToken(bos, "<s>"), spec.TemplateText("A"))
    second = (spec.TemplateToken(bos, "<s>", 1), spec.TemplateText("B", 1))
    return replace(
        tokenizer,
        added_tokens=tuple(replace(token, matched=False) for token in tokenizer.added_tokens),
        chat_templates={"default": _chat_template(version)} if version in _CHAT_VERSIONS else {},
        quirks=spec.Quirks(chats_match_specials=True),
        post_processors=(spec.Template(first, first + second),),
        special_tokens={role: token for role, token in _ROLES.items() if token in special_ids},
    )


def _chat_template(version: str) -> str:
    source = Path(__file__).with_suffix(".jinja").read_text(encoding="utf-8")
    return f"{{% set version = {version[1:]} %}}\n{source}"
