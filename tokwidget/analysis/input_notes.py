"""What any function that counts a corpus has to say about its documents and its tokenizers."""

import weakref
from collections.abc import Iterator

from tokwidget.findings import Finding
from tokwidget.tokenizer import Tokenizer, internals

# The models of the tokenizers whose note on AutoTokenizer has been a warning. A tokenizer that is
# loaded again has the same.
_has_warned: weakref.WeakSet[object] = weakref.WeakSet()


def of_documents(documents: int, missing: int) -> Iterator[Finding]:
    if missing:
        text = f"Documents skipped because they are missing: {missing:,}."
        yield Finding("missing", "flaw", text)
    elif not documents:
        yield Finding("empty", "flaw", "The corpus has no documents.")


def of_tokenizers(tokenizers: dict[str, Tokenizer], *, remarks: bool = False) -> Iterator[Finding]:
    """Their notes that bear on the counts. After once, that on AutoTokenizer is a remark."""
    for name, tok in tokenizers.items():
        model = internals(tok).pipeline.model
        for note in internals(tok).spec.remarks.notes:
            if note.kind == "auto_tokenizer" and model in _has_warned:
                yield from [Finding(note.kind, "remark", f"{name}: {note}")] * remarks
            elif note.severity != "remark":
                yield Finding(note.kind, note.severity, f"{name}: {note}")
        _has_warned.add(model)
