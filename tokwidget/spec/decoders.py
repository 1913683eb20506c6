"""The stages from stored tokens back to text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from tokwidget.spec.normalizers import ByteLevel, Replace
from tokwidget.spec.pre_tokenizers import Metaspace


@dataclass(frozen=True)
class Fuse:
    pass


@dataclass(frozen=True)
class ByteFallback:
    pass


@dataclass(frozen=True)
class WordPieceDecoder:
    prefix: str = "##"
    cleanup: bool = True


@dataclass(frozen=True)
class BPEDecoder:
    suffix: str = "</w>"


@dataclass(frozen=True)
class StripDecoder:
    content: str
    start: int
    stop: int


@dataclass(frozen=True)
class CTC:
    pad_token: str = "<pad>"
    word_delimiter_token: str = "|"
    cleanup: bool = True


@dataclass(frozen=True)
class Wav2Vec2Decoder:
    """transformers' CTC decoding, which compares whole tokens and strips the ends."""

    pad_token: str | None
    word_delimiter_token: str
    replacement: str
    lowercase: bool


@dataclass(frozen=True)
class DropBlanks:
    """Keeps every second token, as VITS does."""


@dataclass(frozen=True)
class Omit:
    """Leaves out these tokens, as llama.cpp does the unused ones."""

    tokens: frozenset[str] = field(repr=False)


# `CleanUpSpaces` strips each of these, in this order.
SPACED_ENDINGS = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")


@dataclass(frozen=True)
class CleanUpSpaces:
    """transformers' `clean_up_tokenization_spaces`, on the whole text."""


@dataclass(frozen=True)
class WordEnds:
    """CLIP's last stage, on the whole text: the suffix becomes a space; the ends are stripped."""

    suffix: str


@dataclass(frozen=True)
class SentencePieceDecoder:
    # Piece -> its text, for the unknown and control pieces.
    surfaces: Mapping[str, str]
    byte_fallback: bool
    # The markers at the start of the text that are not spaces: none, one, or one a piece.
    leading: Literal["none", "one", "all"]
    # The compiled denormalization rules, which rewrite the whole text at the end.
    charsmap: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class BetweenSpecials:
    """Decodes each run of ordinary tokens by itself, and strips the ends of the whole text."""

    decoder: SentencePieceDecoder = field(repr=False)
    specials: frozenset[str] = field(repr=False)
    after_special: str


@dataclass(frozen=True)
class JoinWithSpaces:
    """What having no decoder does, for a stage to follow."""


Decoder = (
    Fuse
    | Replace
    | ByteLevel
    | Metaspace
    | ByteFallback
    | WordPieceDecoder
    | BPEDecoder
    | StripDecoder
    | CTC
    | Wav2Vec2Decoder
    | DropBlanks
    | Omit
    | CleanUpSpaces
    | WordEnds
    | SentencePieceDecoder
    | BetweenSpecials
    | JoinWithSpaces
)

# The rows of `STAGE_TYPES`.
DECODER_TYPES: dict[str, Decoder] = {
    "Fuse": Fuse(),
    "ByteFallback": ByteFallback(),
    "Replace": Replace.literal("\t", " "),
    "Strip": StripDecoder(" ", start=1, stop=0),
    "WordPiece": WordPieceDecoder(),
    "BPEDecoder": BPEDecoder(),
    "CTC": CTC(),
    "Metaspace": Metaspace("▁", "always"),
    "ByteLevel": ByteLevel(),
}
