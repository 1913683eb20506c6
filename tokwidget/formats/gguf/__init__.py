"""GGUF model files, with the behaviour of llama.cpp."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tokwidget import spec
from tokwidget.formats.fields import Invalid, brief
from tokwidget.formats.gguf import bpe, sentencepiece_and_wordpiece
from tokwidget.formats.gguf.header import MAGIC, Header, Keys
from tokwidget.formats.gguf.hub_header import fetch_header
from tokwidget.formats.gguf.tokens import TokenList
from tokwidget.formats.settings import LoadRequest

__all__ = ["fetch_header", "holds_gguf", "read_gguf"]

# By `tokenizer.ggml.model`.
_READERS = {
    "llama": sentencepiece_and_wordpiece.read_sentencepiece_bpe,
    "t5": sentencepiece_and_wordpiece.read_unigram,
    "bert": sentencepiece_and_wordpiece.read_wordpiece,
    **dict.fromkeys(["gpt2", "gemma4", "whitespace"], bpe.read_bpe),
}
_TEMPLATE = "tokenizer.chat_template"


def holds_gguf(start: bytes) -> bool:
    # The version has zero bytes, which a word list that starts with these letters has not.
    return start.startswith(MAGIC) and b"\0" in start[4:8]


def read_gguf(path: Path, request: LoadRequest) -> spec.Spec:
    with path.open("rb") as file:
        header = Header(lambda _, count: file.read(count), path.stat().st_size)
    keys = Keys(header.values)
    kind = keys.text(".model", "none")
    if kind not in _READERS:
        raise _without_reader(keys, kind)
    tokens = TokenList(keys)
    tokenizer = _READERS[kind](keys, tokens, request.name)
    limit = keys.integer(keys.text("general.architecture") + ".context_length")
    tokenizer = replace(
        tokenizer,
        added_tokens=tokens.added(),
        quirks=replace(tokenizer.quirks, longest_added_first=True),
        model_max_length=limit if limit and limit > 0 else None,
        chat_templates={
            key.removeprefix(_TEMPLATE)[1:] or "default": keys.text(key)
            for key in keys.values
            if f"{key}.".startswith(f"{_TEMPLATE}.")
        },
    )
    return tokenizer.noted("reading", *tokens.notes()).noted("chat", *_unwritten_bos(tokenizer))


def _without_reader(keys: Keys, kind: str) -> Invalid:
    if keys.integer("split.no"):
        return Invalid("only the first part of a split GGUF has the tokenizer. Pass `-00001-of-`.")
    if kind in ("none", "no_vocab"):
        return Invalid(
            "this GGUF file has no tokenizer, as is usual for adapters, image projectors and "
            "diffusion models. Pass the language model's own file."
        )
    return Invalid(
        f"this GGUF file has a vocabulary of the kind {brief(kind)}, which is not supported. "
        "Those that are: SentencePiece, BPE, WordPiece and Unigram."
    )


def _unwritten_bos(tokenizer: spec.Spec) -> Iterator[str]:
    source, bos = tokenizer.chat_templates.get("default"), tokenizer.special_tokens.get("bos")
    templates = [step for step in tokenizer.post_processors if isinstance(step, spec.Template)]
    adds_bos = any(isinstance(step.single[0], spec.TemplateToken) for step in templates)
    if source and bos and adds_bos and "bos_token" not in source and bos not in source:
        yield f"llama.cpp puts {bos!r} before a chat. The template does not, so `chat` lacks it."
