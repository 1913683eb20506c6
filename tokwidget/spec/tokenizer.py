"""A whole tokenizer: its parts, its quirks, and the notes on it."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from tokwidget.findings import Finding, Severity
from tokwidget.spec.decoders import DECODER_TYPES, Decoder
from tokwidget.spec.models import Model, WordLevel
from tokwidget.spec.normalizers import NORMALIZER_TYPES, Lowercase, Normalizer
from tokwidget.spec.pre_tokenizers import PRE_TOKENIZER_TYPES, PreTokenizer
from tokwidget.spec.processors import Padding, PostProcessor, Truncation

# Role -> the `type` of each stage that tokenizer.json has -> an example. A row is all that reading,
# writing, `edit` and the menu of `EditView` need: they go by the fields of the example's class.
# Post-processors have no rows, since all of them are templates.
STAGE_TYPES: Mapping[str, Mapping[str, Any]] = {
    "normalizer": NORMALIZER_TYPES,
    "pre_tokenizer": PRE_TOKENIZER_TYPES,
    "decoder": DECODER_TYPES,
}

NoteKind = Literal[
    "reading",
    "stages",
    "added_tokens",
    "missing",
    "chat",
    "auto_tokenizer",
    "loss",
    "history",
    "side_effect",
    "size",
    "floor",
    "ids_moved",
    "coverage",
    "not_inserted",
    "ties",
    "usage",
    "saving",
]


class _Rule(NamedTuple):
    # All but a remark can make a count or a loss rate misleading, so that statistics repeat it.
    severity: Severity
    # The fields of `Spec` that it describes. An edit of one of them drops the note.
    # None if any edit does.
    describes: tuple[str, ...] | None


_STAGES = ("normalizers", "pre_tokenizers")
_ANY_EDIT = None

_RULES: dict[str, _Rule] = {
    # What was guessed, ignored or missing in the files.
    "reading": _Rule("flaw", ()),
    "stages": _Rule("flaw", _STAGES),
    "added_tokens": _Rule("flaw", ("added_tokens",)),
    "chat": _Rule("flaw", ("chat_templates", "post_processors")),
    # Text that is still unknown or dropped after an edit.
    "loss": _Rule("loss", ("model", *_STAGES)),
    # AutoTokenizer reads the source's folder to other ids, or only breaks ties otherwise.
    "auto_tokenizer": _Rule("flaw", _ANY_EDIT),
    "ties": _Rule("remark", _ANY_EDIT),
    # Where the tokenizer came from, and what an edit did.
    "history": _Rule("remark", ()),
    # What `edit` did besides. A later edit may have put it right; more learned tokens have not.
    "side_effect": _Rule(
        "remark",
        (
            *_STAGES,
            "added_tokens",
            "special_tokens",
            "post_processors",
            "decoders",
            "chat_templates",
        ),
    ),
    "size": _Rule("remark", ("model", "added_tokens")),
    # The pre-tokenizer is what keeps a learned vocabulary from saving more.
    "floor": _Rule("remark", ("model", *_STAGES)),
    "ids_moved": _Rule("remark", ()),
    # What a learned or pruned vocabulary does to text other than its corpus.
    "coverage": _Rule("remark", ("model", *_STAGES)),
    "not_inserted": _Rule("remark", ("post_processors", "special_tokens")),
    # These three follow from the `Spec` alone, and are written anew after each edit.
    "missing": _Rule("flaw", _ANY_EDIT),
    "usage": _Rule("remark", _ANY_EDIT),
    "saving": _Rule("remark", _ANY_EDIT),
}


def note(kind: NoteKind, text: str, repair: str | None = None) -> Finding:
    return Finding(kind, _RULES[kind].severity, text, repair)


def survives(note: Finding, changed: set[str]) -> bool:
    """Whether it is still true after an edit that changed these fields of the `Spec`."""
    describes = _RULES[note.kind].describes
    return describes is not None and changed.isdisjoint(describes)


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
    # Its content before any renaming, if an edit added or renamed it. No file stores that.
    first_content: str = field(default="", compare=False, repr=False)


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

    @property
    def lowercases(self) -> bool:
        return any(
            isinstance(n, Lowercase) or getattr(n, "lowercase", False) for n in self.normalizers
        )

    def noted(self, kind: NoteKind, *texts: str) -> "Spec":
        """With these notes after its own."""
        return self.remarked(Remarks(tuple(note(kind, text) for text in texts)))

    def remarked(self, remarks: Remarks) -> "Spec":
        """With `remarks` after its own."""
        return replace(self, remarks=self.remarks + remarks)
