"""What all edits share: a check of sizes, ids that close up, and the `Tokenizer` at the end."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.formats.after_edit import after_edit
from tokwidget.formats.saving.speech import taken_for_timestamps
from tokwidget.kernels.memory import Ints, Longs
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.internal import Internals
from tokwidget.vocabulary.tables import ids_in_use
from tokwidget.wording import counted, listed, quoted

_GONE = -1
ADAPT_MODEL = "`tw.adapt_model` carries a model over to the new ids."


def require_within(value: int, argument: str, low: int, high: int, reason: str = "") -> None:
    if not low <= value <= high:
        raise TokwidgetError(
            f"{argument} is {value:,}, but must be from {low:,} to {high:,}. {reason}".rstrip()
        )


def edited(tok: Tokenizer, result: spec.Spec, name: str, notes: Sequence[Finding]) -> Tokenizer:
    before = internals(tok).spec
    parts = _built(internals(tok), after_edit(before, replace(result, name=name), notes))
    if not (blurred := _blurred_tokens(before, parts)):
        return Tokenizer(parts)
    added = (
        replace(t, normalized=False) if t.id in blurred else t for t in parts.spec.added_tokens
    )
    effect = "makes {} whitespace, or the same as another added token"
    if not any(parts.pipeline.added_spellings[token_id] for token_id in blurred):
        effect = "deletes all of {}"
    note = spec.note(
        "history",
        f"The normalizer {effect.format(listed(blurred.values()))}, so such a token is looked for "
        "in the text as it is typed.",
    )
    result = replace(result, name=name, added_tokens=tuple(added))
    return Tokenizer(_built(parts, after_edit(before, result, [*notes, note])))


def _blurred_tokens(before: spec.Spec, parts: Internals) -> dict[int, str]:
    """By id, the added tokens that the edit made unfit to be looked for in normalized text.

    One that becomes a space would replace every space. Of two that become equal, `tokenizers` picks
    either at each load, and it panics on one that becomes nothing.
    """
    spellings, marker = parts.pipeline.added_spellings, parts.vocabulary.spelling.space or " "
    earlier = before.added_tokens if parts.spec.normalizers == before.normalizers else ()
    settled = {token.content for token in earlier if token.normalized}
    normalized = [token for token in parts.spec.added_tokens if token.normalized]
    uses = Counter(spellings[token.id] for token in normalized)
    edited_forms = {spellings[t.id] for t in normalized if t.content not in settled}

    def is_blurred(token: spec.AddedToken) -> bool:
        form = spellings[token.id]
        if not form or form == token.content or form not in edited_forms:
            return not form
        text = form.replace(marker, " ")
        return uses[form] > 1 or (text.isspace() and token.content not in text)

    return {token.id: token.content for token in normalized if is_blurred(token)}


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
    """`kept` has all of `named_ids`, and ascends unless the model is BPE. Merges stay within it."""
    # The last entry stands for all higher ids.
    new_ids = np.full(kept.max(initial=0) + 2, _GONE, np.int32)
    new_ids[kept] = np.arange(len(kept))
    padding = source.padding
    source = with_template_tokens(source, lambda item: replace(item, id=int(new_ids[item.id])))
    return replace(
        source,
        model=_model(source.model, new_ids),
        added_tokens=tuple(replace(t, id=int(new_ids[t.id])) for t in source.added_tokens),
        padding=padding and replace(padding, pad_id=int(new_ids[padding.pad_id])),
    )


def with_timestamps_last(source: spec.Spec) -> tuple[spec.Spec, Longs | slice]:
    """Whisper's tokens of text go before its special ones. Also gives the ids in that order."""
    if not isinstance(source.model, spec.BPE) or not (late := taken_for_timestamps(source)):
        return source, slice(None)
    added = source.added_tokens
    places = np.arange(1.0 + max(*source.model.vocab.values(), *(token.id for token in added)))
    places[list(late)] = min((token.id for token in added if token.special), default=0) - 0.5
    order = np.argsort(places, kind="stable")
    return renumbered(source, order), order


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


def with_template_tokens(
    source: spec.Spec, change: Callable[[spec.TemplateToken], spec.TemplateToken]
) -> spec.Spec:
    """With `change` applied to each token that the post-processor inserts."""

    def changed(items: Any) -> Any:
        return items and tuple(change(i) if isinstance(i, spec.TemplateToken) else i for i in items)

    steps = (
        spec.Template(changed(s.single), changed(s.pair)) if isinstance(s, spec.Template) else s
        for s in source.post_processors
    )
    return replace(source, post_processors=tuple(steps))


def on_moved_ids(tok: Tokenizer, kept: Longs) -> Iterator[Finding]:
    """`kept` are the ids of `tok` that stay, in their new order."""
    if len(moved := np.flatnonzero(kept != np.arange(len(kept)))):
        first = int(moved[0])
        yield spec.note(
            "ids_moved",
            f"{counted(len(moved), 'id')} moved, from {quoted(tok.id_to_token(kept[first]) or '')} "
            f"on: {kept[first]} is now {first}. {ADAPT_MODEL}",
        )


def on_more_rows(before: Tokenizer, id_limit: int) -> Iterator[Finding]:
    if id_limit > internals(before).pipeline.id_limit:
        need = f"The model's embeddings need at least {id_limit:,} rows now."
        yield spec.note("size", f"{need} `tw.adapt_model` gives them a start.")
