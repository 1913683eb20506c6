"""Notes on a tokenizer. Code reads a note's kind, and users read its text."""

from typing import Literal, NamedTuple

from tokwidget.findings import Finding, Severity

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
    "decoding",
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
    "decoding": _Rule("remark", ("decoders",)),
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
