"""The normalizers, pre-tokenizers and decoders of a tokenizer.json."""

import base64
from collections.abc import Iterator
from typing import get_args

from tokwidget import spec
from tokwidget.formats.fields import Fields, Invalid, wrong
from tokwidget.spec.validation import check_character

MAX_NESTING = 32


def flatten(parent: Fields, key: str, members: str) -> list[Fields]:
    """The components under `key`, with every Sequence replaced by its `members`."""

    def walk(fields: Fields, depth: int) -> Iterator[Fields]:
        if depth > MAX_NESTING:
            raise Invalid(
                f"{key} is nested past the limit of {MAX_NESTING}. Flatten its Sequences."
            )
        if fields.text("type", "Sequence" if members in fields else "") != "Sequence":
            yield fields
            return
        for member in fields.children(members):
            yield from walk(member, depth + 1)

    return list(walk(parent.child(key), 0)) if key in parent else []


def read_normalizers(root: Fields) -> tuple[spec.Normalizer, ...]:
    stages = map(_read_normalizer, flatten(root, "normalizer", "normalizers"))
    return tuple(stage for stage in stages if stage)


def read_pre_tokenizers(root: Fields) -> tuple[spec.PreTokenizer | spec.Normalizer, ...]:
    """With what format 2.0 keeps apart: the piece normalizer and the model's `byte_level`."""
    stages: list[spec.PreTokenizer | spec.Normalizer] = [
        _read_pre_tokenizer(fields) for fields in flatten(root, "pre_tokenizer", "pretokenizers")
    ]
    if "piece_normalizer" in root:
        stages[:0] = _read_piece_normalizer(root.child("piece_normalizer"), stages[:1])
    if root.child("model").flag("byte_level", False):
        stages.append(spec.ByteLevel())
    return tuple(stages)


def read_decoders(root: Fields) -> tuple[spec.Decoder, ...] | None:
    if "decoder" not in root:
        return None
    return tuple(map(_read_decoder, flatten(root, "decoder", "decoders")))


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


def component_type(fields: Fields) -> str:
    if "type" not in fields:
        for key, kind in _TYPE_BY_KEY.items():
            if key in fields:
                return kind
    return fields.text("type")


def _read_normalizer(fields: Fields) -> spec.Normalizer | None:
    match component_type(fields):
        case "NFC" | "NFD" | "NFKC" | "NFKD":
            return spec.NormalForm(fields.get("type"))
        case "Lowercase":
            return spec.Lowercase()
        case "StripAccents":
            return spec.StripAccents()
        case "Nmt":
            return spec.Nmt()
        case "ByteLevel":
            return spec.ByteLevel()
        case "Strip":
            return spec.Strip(fields.flag("strip_left"), fields.flag("strip_right"))
        case "Prepend":
            return spec.Prepend(fields.text("prepend"))
        case "Replace":
            return spec.Replace(_read_pattern(fields), fields.text("content"))
        case "BertNormalizer" | "Bert":
            lowercase = fields.flag("lowercase")
            return spec.BertNormalizer(
                fields.flag("clean_text"),
                fields.flag("handle_chinese_chars"),
                fields.flag("strip_accents", lowercase),
                lowercase,
            )
        case "Precompiled":
            return _read_precompiled(fields)
    raise fields.unknown_type()


def _read_precompiled(fields: Fields) -> spec.Precompiled | None:
    key = "precompiled_charsmap"
    try:
        charsmap = base64.b64decode(fields.text(key, ""), validate=True)
    except ValueError:
        raise wrong(fields.path(key), fields.get(key), "base64") from None
    return spec.Precompiled(charsmap) if charsmap else None


def _read_pre_tokenizer(fields: Fields) -> spec.PreTokenizer:
    match component_type(fields):
        case "Split":
            invert = fields.flag("invert", False)
            return spec.Split(_read_pattern(fields), _read_behavior(fields), invert)
        case "ByteLevel":
            return spec.ByteLevel(fields.flag("add_prefix_space"), fields.flag("use_regex", True))
        case "Whitespace":
            return spec.Whitespace()
        case "WhitespaceSplit":
            return spec.WhitespaceSplit()
        case "BertPreTokenizer":
            return spec.BertPreTokenizer()
        case "UnicodeScripts":
            return spec.UnicodeScripts()
        case "Punctuation":
            return spec.Punctuation(_read_behavior(fields))
        case "Digits":
            return spec.Digits(fields.flag("individual_digits"))
        case "CharDelimiterSplit":
            return spec.CharDelimiterSplit(fields.text("delimiter"))
        case "FixedLength":
            return spec.FixedLength(fields.count("length", 5))
        case "Metaspace":
            return _read_metaspace(fields)
    raise fields.unknown_type()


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


def _read_decoder(fields: Fields) -> spec.Decoder:
    match component_type(fields):
        case "ByteLevel":
            return spec.ByteLevel()
        case "Fuse":
            return spec.Fuse()
        case "ByteFallback":
            return spec.ByteFallback()
        case "Metaspace":
            return _read_metaspace(fields)
        case "Replace":
            return spec.Replace(_read_pattern(fields), fields.text("content"))
        case "WordPiece":
            return spec.WordPieceDecoder(fields.text("prefix", "##"), fields.flag("cleanup", True))
        case "BPEDecoder" | "BPE":
            return spec.BPEDecoder(fields.text("suffix", "</w>"))
        case "Strip":
            content = fields.text("content")
            return spec.StripDecoder(content, fields.count("start"), fields.count("stop"))
        case "CTC":
            return spec.CTC(
                fields.text("pad_token", "<pad>"),
                fields.text("word_delimiter_token", "|"),
                fields.flag("cleanup", True),
            )
    raise fields.unknown_type()


def _read_metaspace(fields: Fields) -> spec.Metaspace:
    legacy_scheme = "always" if fields.flag("add_prefix_space", True) else "never"
    return spec.Metaspace(
        fields.text("replacement"),
        fields.choice("prepend_scheme", get_args(spec.PrependScheme), legacy_scheme),
        fields.flag("split", True),
    )


def _read_behavior(fields: Fields) -> spec.Behavior:
    return fields.choice("behavior", get_args(spec.Behavior), "Isolated")


def _read_pattern(fields: Fields) -> spec.Pattern:
    pattern = fields.child("pattern")
    if "String" in pattern:
        return spec.Pattern(pattern.text("String"), "literal")
    if isinstance(pattern.get("Regex"), str):
        return spec.Pattern(pattern.text("Regex"), "oniguruma")
    regex = pattern.child("Regex")
    return spec.Pattern(regex.text("pattern"), regex.choice("syntax", ("oniguruma", "fancy_regex")))
