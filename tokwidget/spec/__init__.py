"""The one description of a tokenizer, in tokenizer.json's words.

Every format is read into a `Spec`, and the pipeline is built from nothing else. `validation`
guards the way from any `Spec` to the kernels.
"""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

MAX_ID = 2**24 - 1

# ByteLevel's alphabet: a visible Latin-1 byte is itself, and the others follow on from U+0100.
_INVISIBLE_BYTES = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
BYTE_TO_CHAR = "".join(
    chr(0x100 + _INVISIBLE_BYTES.index(byte) if byte in _INVISIBLE_BYTES else byte)
    for byte in range(256)
)

Behavior = Literal["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
PrependScheme = Literal["always", "first", "never"]
Direction = Literal["Left", "Right"]


@dataclass(frozen=True)
class Pattern:
    source: str
    syntax: Literal["literal", "oniguruma", "fancy_regex"]


@dataclass(frozen=True)
class AddedToken:
    id: int
    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = False
    # With `normalized`: looked for in normalized text, but spelled as `content` is.
    verbatim: bool = False
    # False for tokens that no text produces, such as SentencePiece's control symbols.
    matched: bool = True


# Normalizers


@dataclass(frozen=True)
class NormalForm:
    form: Literal["NFC", "NFD", "NFKC", "NFKD"]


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


@dataclass(frozen=True)
class BertNormalizer:
    clean_text: bool
    handle_chinese_chars: bool
    strip_accents: bool
    lowercase: bool


@dataclass(frozen=True)
class Precompiled:
    charsmap: bytes = field(repr=False)
    # `tokenizers` applies the rules grapheme by grapheme; SentencePiece takes the longest match.
    by_grapheme: bool = True


@dataclass(frozen=True)
class ByteLevel:
    """As a normalizer or a decoder, both options are off."""

    add_prefix_space: bool = False
    use_regex: bool = False
    # For the decoder: tokens that are text, not in the byte alphabet, as tiktoken's special ones.
    literal: frozenset[str] = field(default=frozenset(), repr=False)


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
    | Precompiled
    | ByteLevel
)


# Pre-tokenizers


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
    length: int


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
    first_is_stretch: bool = False


@dataclass(frozen=True)
class PrefixSpace:
    """Puts a space before each piece that does not start with one."""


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
    | ByteLevel
)


# Models


@dataclass(frozen=True, eq=False)
class BPE:
    vocab: Mapping[str, int] = field(repr=False)
    # A row per merge: left id, right id, merged id, rank. The lowest rank merges first, then the
    # leftmost. Ranks may tie; of two rows for one pair the later counts.
    merges: NDArray[np.int32] = field(repr=False)
    unk_token: str | None = None
    continuing_subword_prefix: str = ""
    end_of_word_suffix: str = ""
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False
    # Kept for a writer. Encoding applies every merge, or with 1 none.
    dropout: float = 0


@dataclass(frozen=True, eq=False)
class WordPiece:
    vocab: Mapping[str, int] = field(repr=False)
    unk_token: str
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: int = 100


@dataclass(frozen=True, eq=False)
class WordLevel:
    vocab: Mapping[str, int] = field(repr=False)
    unk_token: str | None
    # The vocabulary file is missing: a character outside `vocab` has no id, and is not unknown.
    incomplete: bool = False


@dataclass(frozen=True, eq=False)
class Unigram:
    pieces: list[str] = field(repr=False)
    scores: NDArray[np.float64] = field(repr=False)
    unk_id: int | None
    byte_fallback: bool = False
    # Pieces that never match their own spelling, as SentencePiece's control and byte pieces.
    unmatched: frozenset[int] = field(default=frozenset(), repr=False)


Model = BPE | WordPiece | WordLevel | Unigram


# Post-processors. Bert and Roberta processing are templates.


@dataclass(frozen=True)
class TrimOffsets:
    add_prefix_space: bool


@dataclass(frozen=True)
class TemplateText:
    sequence: Literal["A", "B"]
    type_id: int = 0
    # Bert and Roberta processing join the token before it to the text, so that to a later
    # `TrimOffsets` the text's first token is not the first.
    follows_token: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class TemplateToken:
    id: int
    token: str
    type_id: int = 0


@dataclass(frozen=True)
class Template:
    single: tuple[TemplateText | TemplateToken, ...]
    pair: tuple[TemplateText | TemplateToken, ...] | None


PostProcessor = TrimOffsets | Template


@dataclass(frozen=True)
class Truncation:
    max_length: int
    strategy: Literal["LongestFirst", "OnlyFirst", "OnlySecond"] = "LongestFirst"
    direction: Direction = "Right"
    # Kept for a writer: the overlap of overflowing windows, which encoding does not return.
    stride: int = 0


@dataclass(frozen=True)
class Padding:
    pad_id: int
    pad_token: str
    length: int | None = None
    pad_to_multiple_of: int | None = None
    pad_type_id: int = 0
    direction: Direction = "Right"


# Decoders


@dataclass(frozen=True)
class Fuse:
    pass


@dataclass(frozen=True)
class ByteFallback:
    pass


@dataclass(frozen=True)
class WordPieceDecoder:
    prefix: str
    cleanup: bool


@dataclass(frozen=True)
class BPEDecoder:
    suffix: str


@dataclass(frozen=True)
class StripDecoder:
    content: str
    start: int
    stop: int


@dataclass(frozen=True)
class CTC:
    pad_token: str
    word_delimiter_token: str
    cleanup: bool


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
class CleanUpSpaces:
    """transformers' `clean_up_tokenization_spaces`, on the whole text."""


@dataclass(frozen=True)
class WordEnds:
    """CLIP's last step, on the whole text: the suffix becomes a space; the ends are stripped."""

    suffix: str


@dataclass(frozen=True)
class SentencePieceDecoder:
    # Piece -> its text, for the unknown and control pieces.
    surfaces: Mapping[str, str]
    byte_fallback: bool
    # The markers at the start of the text that are not spaces: none, one, or one a piece.
    leading: Literal["none", "one", "all"]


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
    | CleanUpSpaces
    | WordEnds
    | SentencePieceDecoder
)


@dataclass(frozen=True)
class Quirks:
    """Where another library lists the same tokens differently from `tokenizers`. No id changes."""

    # An unknown token is listed as the text it stands for, which Unigram always does.
    unknown_keeps_text: bool = False
    # An added token is listed without the whitespace it swallowed, as in transformers' own classes.
    bare_added_tokens: bool = False
    # SentencePiece's offsets: a token ends where the next one starts, so none overlap.
    tiled_offsets: bool = False


@dataclass(frozen=True)
class Remarks:
    """What the loader noticed about the files. The engine reads none of it."""

    notes: tuple[str, ...] = ()
    # Where a folder's files disagree: (token, what they say).
    conflicts: tuple[tuple[str, str], ...] = ()
    # Entries that a later one with the same spelling hides: (token, the id that lost).
    shadowed: tuple[tuple[str, int], ...] = ()

    def __add__(self, later: "Remarks") -> "Remarks":
        return Remarks(*map(operator.add, vars(self).values(), vars(later).values()))


@dataclass(frozen=True, eq=False)
class Spec:
    name: str
    model: Model
    # With their final ids, each content once, none empty.
    added_tokens: tuple[AddedToken, ...] = ()
    normalizers: tuple[Normalizer, ...] = ()
    # A normalizer here runs after the added tokens are cut out: format 2.0's piece normalizer.
    pre_tokenizers: tuple[PreTokenizer | Normalizer, ...] = ()
    post_processors: tuple[PostProcessor, ...] = ()
    # None joins tokens with spaces; an empty tuple joins them with nothing.
    decoders: tuple[Decoder, ...] | None = None
    truncation: Truncation | None = None
    padding: Padding | None = None
    model_max_length: int | None = None
    # Role (unk, pad, bos, ...) -> token.
    special_tokens: Mapping[str, str] = field(default_factory=dict)
    # Name -> Jinja source; a lone template is named "default".
    chat_templates: Mapping[str, str] = field(default_factory=dict)
    # tokenizer_config.json as it was read, with its class and unknown keys. Kept for a writer.
    config: Mapping[str, Any] = field(default_factory=dict, repr=False)
    quirks: Quirks = Quirks()
    remarks: Remarks = Remarks()

    def remarked(self, remarks: Remarks) -> "Spec":
        """With `remarks` after its own."""
        return replace(self, remarks=self.remarks + remarks)
