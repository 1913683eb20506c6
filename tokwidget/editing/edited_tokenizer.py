"""Turns an edited `Spec` into the `Tokenizer` that an edit returns, with its notes."""

from collections.abc import Sequence
from dataclasses import replace

from tokwidget import spec
from tokwidget.findings import Finding
from tokwidget.formats.after_edit import after_edit
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.wording import listed


def edited(tok: Tokenizer, result: spec.Spec, name: str, notes: Sequence[Finding]) -> Tokenizer:
    before = internals(tok).spec
    changed = Tokenizer(after_edit(before, replace(result, name=name), notes))
    parts = internals(changed)
    erased = [t for t in parts.spec.added_tokens if not parts.pipeline.added_spellings[t.id]]
    if not erased:
        return changed
    # `tokenizers` panics on a token that is normalized to nothing.
    added = (replace(t, normalized=False) if t in erased else t for t in parts.spec.added_tokens)
    note = spec.note(
        "history",
        f"The normalizer deletes all of {listed(token.content for token in erased)}, so such a "
        "token is looked for in the text as it is typed.",
    )
    return Tokenizer(
        after_edit(before, replace(result, name=name, added_tokens=tuple(added)), [*notes, note])
    )
