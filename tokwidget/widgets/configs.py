"""A tokenizer's config in words, stage by stage."""

import dataclasses
import hashlib
from typing import Any

from tokwidget import spec as specs
from tokwidget.analysis.wording import counted
from tokwidget.tokenizer import Tokenizer, internals

# A name and its options.
Component = tuple[str, list[str]]


def summary(tok: Tokenizer) -> str:
    return f"{type(internals(tok).spec.model).__name__}, vocabulary of {tok.vocab_size:,}"


def config_of(tok: Tokenizer) -> dict[str, list[Component]]:
    """Every tokenizer gets the same keys."""
    spec = internals(tok).spec
    added = spec.added_tokens
    decoders = [_component(decoder) for decoder in spec.decoders or ()]
    length = spec.model_max_length
    return {
        "Vocabulary": [(counted(tok.vocab_size, "token"), [])],
        "Added tokens": [(f"{len(added):,}", [])] if added else [],
        "Normalizer": [_component(stage) for stage in spec.normalizers],
        "Pre-tokenizer": [_component(stage) for stage in spec.pre_tokenizers],
        "Model": [_component(spec.model)],
        "Post-processor": [_component(stage) for stage in spec.post_processors],
        "Decoder": decoders,
        "Special tokens": [(f"{role}: {token}", []) for role, token in tok.special_tokens.items()],
        "Maximum length": [(f"{length:,}", [])] if length else [],
        "Stored truncation": [_component(spec.truncation)] if spec.truncation else [],
        "Stored padding": [_component(spec.padding)] if spec.padding else [],
        "Chat template": [
            (name, [_fingerprint(source.encode())]) for name, source in spec.chat_templates.items()
        ],
    }


def _component(stage: Any) -> Component:
    """Options that are off or empty are left out, as are the vocabulary's tables."""
    match stage:
        case specs.NormalForm(form):
            return form, []
        case specs.Template(single, pair):
            return "Template", [_template(parts) for parts in (single, pair) if parts]
    options = [
        field.name if value is True else f"{field.name}: {_value(value)}"
        for field in dataclasses.fields(stage)
        if field.repr
        if (value := getattr(stage, field.name)) is not None
        if value is not False
        if value != "" or field.name == "content"
    ]
    if isinstance(stage, specs.BPE):
        options.insert(0, counted(len(stage.merges), "merge"))
    if isinstance(stage, specs.Precompiled):
        options.insert(0, _fingerprint(stage.charsmap))
    return type(stage).__name__, options


def _value(value: object) -> str:
    match value:
        case specs.Pattern(source, "literal"):
            return repr(source)
        case specs.Pattern(source):
            return "/" + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in source) + "/"
    return repr(value)


def _template(parts: tuple[specs.TemplateText | specs.TemplateToken, ...]) -> str:
    return " ".join(
        (part.sequence if isinstance(part, specs.TemplateText) else part.token)
        + (f":{part.type_id}" if part.type_id else "")
        for part in parts
    )


def _fingerprint(data: bytes) -> str:
    """Tells apart two values that are too long to show."""
    return f"{counted(len(data), 'byte')}, sha256 {hashlib.sha256(data).hexdigest()[:8]}"
