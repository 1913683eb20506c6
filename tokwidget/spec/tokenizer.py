"""A whole tokenizer: its parts, its quirks, and what its loader noticed."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tokwidget.findings import Finding
from tokwidget.spec.decoders import Decoder
from tokwidget.spec.models import Model, WordLevel
from tokwidget.spec.normalizers import Normalizer
from tokwidget.spec.notes import NoteKind, note
from tokwidget.spec.pre_tokenizers import PreTokenizer
from tokwidget.spec.processors import Padding, PostProcessor, Truncation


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


@dataclass(frozen=True)
class Quirks:
    """Where the tokenizer's own library behaves otherwise than `tokenizers`."""

    # These three change ids.
    # As in llama.cpp: of two added tokens that overlap the longer wins, not the leftmost, and they
    # strip only ASCII whitespace.
    longest_added_first: bool = False
    # As in `mistral-common`: a chat template's special tokens count even where a text's do not.
    chats_match_specials: bool = False
    # Marian's `>>fr<<`: one token where it opens the text, or follows an added token.
    leading_codes: bool = False

    # These three change only how the same tokens are listed.
    # An unknown token is listed as the text it stands for, which Unigram always does.
    unknown_keeps_text: bool = False
    # An added token is listed without the whitespace it swallowed, as in transformers' own classes.
    bare_added_tokens: bool = False
    # SentencePiece's offsets: a token ends where the next one starts, so none overlap.
    tiled_offsets: bool = False


@dataclass(frozen=True)
class Remarks:
    """What the loader noticed about the files. The engine reads none of it."""

    notes: tuple[Finding, ...] = ()
    # Where a folder's files disagree: (token, what they say).
    conflicts: tuple[tuple[str, str], ...] = ()
    # Entries that a later one with the same spelling hides: (token, the id that lost).
    shadowed: tuple[tuple[str, int], ...] = ()
    # What config.json and generation_config.json hold: (file name, content).
    model_configs: tuple[tuple[str, Mapping[str, Any]], ...] = field(default=(), repr=False)
    # What AutoTokenizer builds from the same folder. Loading turns it into a note, if it differs.
    auto_tokenizers: tuple["Spec", ...] = field(default=(), repr=False)

    def __add__(self, later: "Remarks") -> "Remarks":
        return Remarks(*map(operator.add, vars(self).values(), vars(later).values()))


@dataclass(frozen=True, eq=False)
class Spec:
    name: str
    model: Model
    # With their final ids, each content once, none empty.
    added_tokens: tuple[AddedToken, ...] = ()
    normalizers: tuple[Normalizer, ...] = ()
    # A normalizer here runs after the added tokens are found: format 2.0's piece normalizer.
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
    # File name -> content, of source files that say more than the fields above. For a writer.
    source_files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    quirks: Quirks = Quirks()
    remarks: Remarks = Remarks()

    @property
    def lacks_vocabulary(self) -> bool:
        """Whether it is a CTC config without its vocab.json, so that only added tokens have ids."""
        return isinstance(self.model, WordLevel) and self.model.incomplete

    def noted(self, kind: NoteKind, *texts: str) -> "Spec":
        """With these notes after its own."""
        return self.remarked(Remarks(tuple(note(kind, text) for text in texts)))

    def remarked(self, remarks: Remarks) -> "Spec":
        """With `remarks` after its own."""
        return replace(self, remarks=self.remarks + remarks)
