"""The stages that rewrite text before it is split."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

# In tokenizer.json a stage's field has its own name as its key, unless its metadata gives another.
NO_KEY = {"key": None}
# ByteLevel's alphabet: a visible Latin-1 byte is itself, and the others follow on from U+0100.
_INVISIBLE_BYTES = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
BYTE_TO_CHAR = "".join(
    chr(0x100 + _INVISIBLE_BYTES.index(byte) if byte in _INVISIBLE_BYTES else byte)
    for byte in range(256)
)


@dataclass(frozen=True)
class Pattern:
    source: str
    # "llama_cpp" is written as "fancy_regex" is, with the properties of Unicode 15.1.
    syntax: Literal["literal", "oniguruma", "fancy_regex", "llama_cpp"]


def escape_pattern(characters: Iterable[str]) -> str:
    return re.sub(r"[ -/:-@\[-`{-~]", lambda c: rf"\x{{{ord(c[0]):X}}}", "".join(characters))


@dataclass(frozen=True)
class NormalForm:
    form: Literal["NFC", "NFD", "NFKC", "NFKD"] = field(metadata={"key": "type"})


@dataclass(frozen=True)
class Lowercase:
    pass


@dataclass(frozen=True)
class Uppercase:
    pass


@dataclass(frozen=True)
class StripAccents:
    pass


@dataclass(frozen=True)
class Nmt:
    pass


@dataclass(frozen=True)
class Strip:
    strip_left: bool
    strip_right: bool


@dataclass(frozen=True)
class Prepend:
    prepend: str


@dataclass(frozen=True)
class Replace:
    """Also a decoder."""

    pattern: Pattern
    content: str

    @classmethod
    def literal(cls, old: str, new: str) -> "Replace":
        return cls(Pattern(old, "literal"), new)


@dataclass(frozen=True)
class BertNormalizer:
    clean_text: bool
    handle_chinese_chars: bool
    strip_accents: bool
    lowercase: bool


@dataclass(frozen=True)
class LlamaCppNormalizer:
    """llama.cpp's stand-in for `BertNormalizer`. It deletes controls, and adds no character."""

    # Keeps the first character of each decomposition: `é` gives `e`, and `한` gives `ᄒ`.
    strip_accents: bool
    # Deletes the marks that stand in the text themselves.
    strip_marks: bool
    lowercase: bool


@dataclass(frozen=True)
class Precompiled:
    charsmap: bytes = field(repr=False, metadata={"key": "precompiled_charsmap"})
    # `tokenizers` applies the rules grapheme by grapheme; SentencePiece takes the longest match.
    by_grapheme: bool = field(default=True, metadata=NO_KEY)


@dataclass(frozen=True)
class ByteLevel:
    """As a normalizer or a decoder, both options are off."""

    add_prefix_space: bool = False
    use_regex: bool = False
    # For the decoder: tokens that are text, not in the byte alphabet, as tiktoken's special ones.
    literal: frozenset[str] = field(default=frozenset(), repr=False, metadata=NO_KEY)


Normalizer = (
    NormalForm
    | Lowercase
    | Uppercase
    | StripAccents
    | Nmt
    | Strip
    | Prepend
    | Replace
    | BertNormalizer
    | LlamaCppNormalizer
    | Precompiled
    | ByteLevel
)

# The rows of `STAGE_TYPES`.
NORMALIZER_TYPES: dict[str, Normalizer] = {
    "NFC": NormalForm("NFC"),
    "NFD": NormalForm("NFD"),
    "NFKC": NormalForm("NFKC"),
    "NFKD": NormalForm("NFKD"),
    "Lowercase": Lowercase(),
    "StripAccents": StripAccents(),
    "Nmt": Nmt(),
    "Strip": Strip(strip_left=True, strip_right=True),
    "Prepend": Prepend("▁"),
    "Replace": Replace.literal("\t", " "),
    "BertNormalizer": BertNormalizer(True, True, True, True),
    "Precompiled": Precompiled(b""),
    "ByteLevel": ByteLevel(),
}
