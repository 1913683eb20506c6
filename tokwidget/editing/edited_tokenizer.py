"""What all edits share: a check of sizes, ids that close up, and the `Tokenizer` at the end."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.formats.after_edit import after_edit
from tokwidget.kernels.memory import Ints, Longs
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.internal import Internals
from tokwidget.vocabulary.tables import ids_in_use
from tokwidget.wording import listed

_GONE = -1


def require_within(value: int, argument: str, low: int, high: int, reason: str = "") -> None:
    if not low <= value <= high:
        raise TokwidgetError(
            f"{argument} is {value:,}, but must be from {low:,} to {high:,}. {reason}".rstrip()
        )


def edited(tok: Tokenizer, result: spec.Spec, name: str, notes: Sequence[Finding]) -> Tokenizer:
    before = internals(tok).spec
    parts = _built(internals(tok), after_edit(before, replace(result, name=name), notes))
    erased = [t for t in parts.spec.added_tokens if not parts.pipeline.added_spellings[t.id]]
    if not erased:
        return Tokenizer(parts)
    # `tokenizers` panics on a token that is normalized to nothing.
    added = (replace(t, normalized=False) if t in erased else t for t in parts.spec.added_tokens)
    note = spec.note(
        "history",
        f"The normalizer deletes all of {listed(token.content for token in erased)}, so such a "
        "token is looked for in the text as it is typed.",
    )
    result = replace(result, name=name, added_tokens=tuple(added))
    return Tokenizer(_built(parts, after_edit(before, result, [*notes, note])))


def _built(earlier: Internals, source: spec.Spec) -> Internals:
    """A model is slow to build, so one that has not changed is shared."""
    is_same = source.model is earlier.spec.model and source.quirks == earlier.spec.quirks
    if isinstance(source.model, spec.WordLevel):
        is_same &= source.added_tokens == earlier.spec.added_tokens
    return Internals(source, earlier.pipeline.model if is_same else None)


def named_ids(tok: Tokenizer) -> Longs:
    """The ids of added tokens, roles, padding, templates and the unknown token, ascending."""
    source = internals(tok).spec
    return np.array(sorted({*ids_in_use(source), *(t.id for t in source.added_tokens)}), np.int64)


def renumbered(source: spec.Spec, kept: Longs) -> spec.Spec:
    """`kept` ascends, and has all of `named_ids`. Merges must be among kept tokens only."""
    # The last entry stands for all higher ids.
    new_ids = np.full(kept.max(initial=0) + 2, _GONE, np.int32)
    new_ids[kept] = np.arange(len(kept))
    padding = source.padding
    return replace(
        source,
        model=_model(source.model, new_ids),
        added_tokens=tuple(replace(t, id=int(new_ids[t.id])) for t in source.added_tokens),
        post_processors=tuple(_processor(step, new_ids) for step in source.post_processors),
        padding=padding and replace(padding, pad_id=int(new_ids[padding.pad_id])),
    )


def _model(model: spec.Model, new_ids: Ints) -> spec.Model:
    if isinstance(model, spec.Unigram):
        rows = np.flatnonzero(new_ids[: len(model.pieces)] != _GONE)
        return replace(
            model,
            pieces=[model.pieces[row] for row in rows.tolist()],
            scores=model.scores[rows],
            unk_id=None if model.unk_id is None else int(new_ids[model.unk_id]),
            unmatched=frozenset(new_ids.take(list(model.unmatched), mode="clip").tolist())
            - {_GONE},
        )
    ids = new_ids.take(np.fromiter(model.vocab.values(), np.intp, len(model.vocab)), mode="clip")
    vocab = {t: i for t, i in zip(model.vocab, ids.tolist(), strict=True) if i != _GONE}
    if isinstance(model, spec.BPE):
        merges = spec.Merges.of(*new_ids[model.merges.ids].T).ranked(model.merges.rank)
        return replace(model, vocab=vocab, merges=merges)
    return replace(model, vocab=vocab)


def _processor(step: spec.PostProcessor, new_ids: Ints) -> spec.PostProcessor:
    if not isinstance(step, spec.Template):
        return step

    def moved(
        item: spec.TemplateText | spec.TemplateToken,
    ) -> spec.TemplateText | spec.TemplateToken:
        if isinstance(item, spec.TemplateToken):
            return replace(item, id=int(new_ids[item.id]))
        return item

    return spec.Template(tuple(map(moved, step.single)), step.pair and tuple(map(moved, step.pair)))
