"""The normalizers, pre-tokenizers and decoders of a tokenizer.json, by `spec.STAGE_TYPES`.

>>> stage = read_stage(Fields({"type": "WordPiece", "cleanup": False}), "decoder")
>>> stage
WordPieceDecoder(prefix='##', cleanup=False)
>>> stage_content(stage, "decoder")
{'type': 'WordPiece', 'prefix': '##', 'cleanup': False}
"""

import base64
import dataclasses
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, get_args

from tokwidget import spec
from tokwidget.formats.fields import REQUIRED, Fields, Invalid, no_exact_form, wrong
from tokwidget.formats.tokenizer_json.patterns import pattern_content, read_pattern
from tokwidget.spec.validation import check_character

Content = dict[str, Any]

MAX_NESTING = 32
# Role -> the field of `Spec`, and the key of a Sequence's members.
ROLES = {
    "normalizer": ("normalizers", "normalizers"),
    "pre_tokenizer": ("pre_tokenizers", "pretokenizers"),
    "post_processor": ("post_processors", "processors"),
    "decoder": ("decoders", "decoders"),
}
# Files from before components had a `type` are told by a key that only one of them has.
_TYPE_BY_KEY = {
    "clean_text": "BertNormalizer",
    "strip_left": "Strip",
    "precompiled_charsmap": "Precompiled",
    "prepend": "Prepend",
    "sep": "BertProcessing",
    "single": "TemplateProcessing",
    "prefix": "WordPiece",
    "suffix": "BPEDecoder",
    "replacement": "Metaspace",
    "content": "Replace",
}
_OLDER_NAMES = {"Bert": "BertNormalizer", "BPE": "BPEDecoder"}
# Python's `strip` takes four separators that are no whitespace to Oniguruma.
_STRIP_ENDS = spec.Replace(spec.Pattern(r"\A[\s\x1c-\x1f]+|[\s\x1c-\x1f]+\z", "oniguruma"), "")
_NOT_THEMSELVES = frozenset(spec.BYTE_TO_CHAR) - frozenset(map(chr, range(128)))


def flatten(parent: Fields, role: str) -> list[Fields]:
    """The components of a role, with every Sequence replaced by its members."""
    members = ROLES[role][1]

    def walk(fields: Fields, depth: int) -> Iterator[Fields]:
        if depth > MAX_NESTING:
            raise Invalid(
                f"{role} is nested past the limit of {MAX_NESTING}. Flatten its Sequences."
            )
        if fields.text("type", "Sequence" if members in fields else "") != "Sequence":
            yield fields
            return
        for member in fields.children(members):
            yield from walk(member, depth + 1)

    return list(walk(parent.child(role), 0)) if role in parent else []


def sequence(role: str, members: list[Content]) -> Content | None:
    if len(members) > 1:
        return {"type": "Sequence", ROLES[role][1]: members}
    return members[0] if members else None


def component_type(fields: Fields) -> str:
    if "type" not in fields:
        for key, kind in _TYPE_BY_KEY.items():
            if key in fields:
                return kind
    return fields.text("type")


def read_stages(root: Fields, role: str) -> tuple[Any, ...]:
    stages = (read_stage(fields, role) for fields in flatten(root, role))
    return tuple(stage for stage in stages if stage != spec.Precompiled(b""))


def read_pre_tokenizers(root: Fields) -> tuple[spec.PreTokenizer | spec.Normalizer, ...]:
    """With what format 2.0 keeps apart: the piece normalizer and the model's `byte_level`."""
    stages = list(read_stages(root, "pre_tokenizer"))
    if "piece_normalizer" in root:
        stages[:0] = _read_piece_normalizer(root.child("piece_normalizer"), stages[:1])
    if root.child("model").flag("byte_level", False):
        stages.append(spec.ByteLevel())
    return tuple(stages)


def read_decoders(root: Fields) -> tuple[spec.Decoder, ...] | None:
    """The steps that `_as_bytes` wrote become part of their ByteLevel again, which is quicker."""
    if "decoder" not in root:
        return None
    decoders: list[spec.Decoder] = []
    for stage in read_stages(root, "decoder"):
        texts = []
        while isinstance(stage, spec.ByteLevel) and decoders and (text := _in_bytes(decoders[-1])):
            decoders.pop()
            texts.append(text)
        decoders.append(spec.ByteLevel(literal=frozenset(texts)) if texts else stage)
    return tuple(decoders)


def _in_bytes(step: spec.Decoder) -> str | None:
    """The token whose bytes this step spells, if that is what it does."""
    if not (isinstance(step, spec.Replace) and set(step.content) <= set(spec.BYTE_TO_CHAR)):
        return None
    text = bytes(map(spec.BYTE_TO_CHAR.index, step.content)).decode(errors="replace")
    return text if _would_be_misread(text) and step == _as_bytes(text) else None


def read_stage(fields: Fields, role: str) -> Any:
    kind = component_type(fields)
    if (example := spec.STAGE_TYPES[role].get(_OLDER_NAMES.get(kind, kind))) is None:
        raise fields.unknown_type()
    if isinstance(example, spec.ByteLevel) and role != "pre_tokenizer":
        return example
    defaults = _implied_defaults(example, fields)
    options = {}
    for key, field in _keyed_fields(example):
        own = REQUIRED if field.default is dataclasses.MISSING else field.default
        options[field.name] = _read_option(fields, key, field.type, defaults.get(key, own))
    return type(example)(**options)


def _implied_defaults(example: object, fields: Fields) -> Content:
    """Where a key that is left out does not mean the default of its field."""
    match example:
        case spec.BertNormalizer():
            return {"strip_accents": fields.flag("lowercase")}
        case spec.Metaspace():
            return {
                "prepend_scheme": "always" if fields.flag("add_prefix_space", True) else "never"
            }
        case spec.ByteLevel():
            return {"add_prefix_space": REQUIRED, "use_regex": True}
    return {}


def _keyed_fields(stage: Any) -> list[tuple[str, dataclasses.Field[Any]]]:
    keyed = ((field.metadata.get("key", field.name), field) for field in dataclasses.fields(stage))
    return [(key, field) for key, field in keyed if key]


def _read_option(fields: Fields, key: str, kind: Any, default: Any) -> Any:
    if kind is spec.Pattern:
        return read_pattern(fields.child(key))
    if kind is bytes:
        try:
            return base64.b64decode(fields.text(key, ""), validate=True)
        except ValueError:
            raise wrong(fields.path(key), fields.get(key), "base64") from None
    if choices := get_args(kind):
        return fields.choice(key, choices, default)
    return {bool: fields.flag, int: fields.count, str: fields.text}[kind](key, default)  # type: ignore[operator]


def _read_piece_normalizer(
    fields: Fields, following: list[spec.PreTokenizer | spec.Normalizer]
) -> list[spec.PreTokenizer | spec.Normalizer]:
    if fields.text("type") == "PrefixSpace":
        return [spec.PrefixSpace()]
    if fields.text("type") != "Metaspace":
        raise fields.unknown_type()
    marker = check_character(fields.get("replacement"), fields.path("replacement"))
    scheme = fields.choice("prepend", get_args(spec.PrependScheme), "always")
    metaspace = spec.Metaspace(marker, scheme, split=False, first_is_stretch=True)
    if (
        fields.choice("whitespace_match", ("only_space", "any_unicode"), "only_space")
        == "only_space"
    ):
        return [metaspace]
    cut_at_markers = spec.Split(spec.Pattern(marker, "literal"), "MergedWithNext")
    if scheme == "always" and following == [cut_at_markers]:
        # The same pre-tokens, with the offsets that the tokenizer had in format 1.0.
        return [spec.WhitespaceSplit(), metaspace]
    gap = spec.Pattern(rf"\s+\x{{{ord(marker):X}}}?", "oniguruma")
    return [spec.Strip(True, True), spec.Replace(gap, marker), metaspace]


def stage_content(stage: Any, role: str) -> Content:
    rows = spec.STAGE_TYPES[role].items()
    if not (kind := next((kind for kind, row in rows if type(row) is type(stage)), None)):
        raise no_exact_form(f"the step {type(stage).__name__}")
    if isinstance(stage, spec.Precompiled) and not stage.by_grapheme:
        raise no_exact_form("SentencePiece's own way to apply its character map")
    if isinstance(stage, spec.ByteLevel):
        whole = byte_level(stage.add_prefix_space, use_regex=stage.use_regex)
        return {"type": kind} if role == "normalizer" else whole
    content: Content = {"type": kind}
    for key, field in _keyed_fields(stage):
        value = getattr(stage, field.name)
        if isinstance(value, bytes):
            value = base64.b64encode(value).decode()
        content[key] = pattern_content(value) if isinstance(value, spec.Pattern) else value
    return content


def byte_level(add_prefix_space: bool, *, trim_offsets: bool = False, use_regex: bool) -> Content:
    return {
        "type": "ByteLevel",
        "add_prefix_space": add_prefix_space,
        "trim_offsets": trim_offsets,
        "use_regex": use_regex,
    }


def stage_contents(tokenizer: spec.Spec) -> dict[str, Content | None]:
    normalizers, later = tokenizer.normalizers, tokenizer.pre_tokenizers
    if not any(token.normalized for token in tokenizer.added_tokens):
        # With no added token to look for in between, these may as well be normalizers.
        early = tuple(takewhile(lambda stage: not isinstance(stage, spec.PreTokenizer), later))
        normalizers, later = normalizers + early, later[len(early) :]  # type: ignore[operator]
    for position, stage in enumerate(later):
        if not isinstance(stage, spec.PreTokenizer):
            raise no_exact_form(f"the normalizer {type(stage).__name__} among the pre-tokenizers")
        if _marks_first_stretch(stage) and (normalizers or position):
            raise no_exact_form(
                "a Metaspace that marks the first stretch even if its start is deleted"
            )
    return {
        role: sequence(role, [stage_content(stage, role) for stage in stages])
        for role, stages in (("normalizer", normalizers), ("pre_tokenizer", later))
    }


def _marks_first_stretch(stage: spec.PreTokenizer) -> bool:
    return (
        isinstance(stage, spec.Metaspace)
        and stage.first_is_stretch
        and stage.prepend_scheme == "first"
    )


def decoder_content(tokenizer: spec.Spec) -> Content | None:
    if tokenizer.decoders is None:
        return None
    steps = [step for decoder in tokenizer.decoders for step in _in_format_steps(decoder)]
    members = [stage_content(step, "decoder") for step in steps]
    return sequence("decoder", members) or {"type": "Sequence", "decoders": []}


def _in_format_steps(decoder: spec.Decoder) -> list[spec.Decoder]:
    """Other libraries' stages, spelled out in the format's own."""
    match decoder:
        case spec.ByteLevel(literal=texts):
            return [*map(_as_bytes, sorted(filter(_would_be_misread, texts))), decoder]
        case spec.WordEnds(suffix):
            return [spec.Fuse(), spec.Replace.literal(suffix, " "), _STRIP_ENDS]
        case spec.CleanUpSpaces():
            return [
                spec.Fuse(),
                *(spec.Replace.literal(text, text.strip()) for text in spec.SPACED_ENDINGS),
            ]
        case spec.Omit(tokens):
            return [spec.Replace(_whole_token(*sorted(tokens)), "")] if tokens else []
        case spec.Wav2Vec2Decoder(str(blank), delimiter, replacement, lowercase=False):
            spaces = spec.Replace(_whole_token(delimiter), replacement)
            return [spec.CTC(blank, delimiter, cleanup=False), spaces, spec.Fuse(), _STRIP_ENDS]
        case spec.SentencePieceDecoder():
            raise no_exact_form("SentencePiece's own way to decode")
    return [decoder]


def _would_be_misread(text: str) -> bool:
    """ByteLevel takes a token for bytes if all its characters are in the byte alphabet."""
    return set(text) <= set(spec.BYTE_TO_CHAR) and not _NOT_THEMSELVES.isdisjoint(text)


def _as_bytes(text: str) -> spec.Replace:
    return spec.Replace(_whole_token(text), "".join(spec.BYTE_TO_CHAR[b] for b in text.encode()))


def _whole_token(*tokens: str) -> spec.Pattern:
    return spec.Pattern(rf"\A(?:{'|'.join(map(spec.escape_pattern, tokens))})\z", "oniguruma")
