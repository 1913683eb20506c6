"""The stages that split text into the pre-tokens that the model sees."""

from dataclasses import dataclass, field
from typing import Literal

from tokwidget.spec.models import Model
from tokwidget.spec.normalizers import NO_KEY, ByteLevel, Pattern

Behavior = Literal["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
PrependScheme = Literal["always", "first", "never"]


@dataclass(frozen=True)
class Split:
    pattern: Pattern
    behavior: Behavior = "Isolated"
    invert: bool = False


@dataclass(frozen=True)
class Whitespace:
    pass


@dataclass(frozen=True)
class WhitespaceSplit:
    pass


@dataclass(frozen=True)
class BertPreTokenizer:
    pass


@dataclass(frozen=True)
class Punctuation:
    behavior: Behavior = "Isolated"


@dataclass(frozen=True)
class Digits:
    individual_digits: bool


@dataclass(frozen=True)
class CharDelimiterSplit:
    delimiter: str


@dataclass(frozen=True)
class FixedLength:
    length: int = 5


@dataclass(frozen=True)
class UnicodeScripts:
    pass


@dataclass(frozen=True)
class Metaspace:
    """Also a decoder, and with `split` off a piece normalizer."""

    replacement: str
    prepend_scheme: PrependScheme
    split: bool = True
    # Format 2.0's "first": the stretch before any added token, even if its start was deleted.
    first_is_stretch: bool = field(default=False, metadata=NO_KEY)


@dataclass(frozen=True)
class PrefixSpace:
    """Puts a space before each pre-token that does not start with one."""


@dataclass(frozen=True)
class SentencePiece:
    """Splits where another model's tokens end, for a vocabulary that only numbers them."""

    model: Model = field(repr=False)


PreTokenizer = (
    Split
    | Whitespace
    | WhitespaceSplit
    | BertPreTokenizer
    | Punctuation
    | Digits
    | CharDelimiterSplit
    | FixedLength
    | UnicodeScripts
    | Metaspace
    | PrefixSpace
    | SentencePiece
    | ByteLevel
)

# The rows of `STAGE_TYPES`.
PRE_TOKENIZER_TYPES: dict[str, PreTokenizer] = {
    "Whitespace": Whitespace(),
    "WhitespaceSplit": WhitespaceSplit(),
    "BertPreTokenizer": BertPreTokenizer(),
    "Split": Split(Pattern(r"\d", "oniguruma")),
    "Punctuation": Punctuation(),
    "Digits": Digits(individual_digits=True),
    "CharDelimiterSplit": CharDelimiterSplit(" "),
    "FixedLength": FixedLength(1),
    "UnicodeScripts": UnicodeScripts(),
    "Metaspace": Metaspace("▁", "always"),
    "ByteLevel": ByteLevel(use_regex=True),
}
