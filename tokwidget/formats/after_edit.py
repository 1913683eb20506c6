"""The last step of every edit: it keeps the result fit to save, and its notes true."""

from collections.abc import Iterable
from dataclasses import replace

from tokwidget import spec
from tokwidget.findings import Finding
from tokwidget.formats.fields import Invalid
from tokwidget.formats.overlay import note_missing, usage_notes
from tokwidget.formats.saving import choose_plan
from tokwidget.formats.saving.sentencepiece import as_user_defined, follow_user_defined
from tokwidget.formats.saving.speech import follow_class
from tokwidget.formats.sentencepiece import MODEL_FILE


def after_edit(before: spec.Spec, after: spec.Spec, notes: Iterable[Finding] = ()) -> spec.Spec:
    """`after` without the notes that the edit made untrue, and with the edit's own `notes`."""
    after = follow_class(before, replace(after, added_tokens=_as_source_adds(before, after)))
    after = follow_user_defined(as_user_defined(before, after))
    changed = {part for part, value in vars(before).items() if value != getattr(after, part)}
    kept = [note for note in after.remarks.notes if spec.survives(note, changed)]
    # The other remarks quote ids in the source's files.
    remarks = spec.Remarks(
        tuple(dict.fromkeys([*kept, *notes])), model_configs=after.remarks.model_configs
    )
    after = note_missing(replace(after, remarks=remarks))
    return _note_saving(after.noted("usage", *usage_notes(after)))


def _as_source_adds(before: spec.Spec, after: spec.Spec) -> tuple[spec.AddedToken, ...]:
    """The added tokens. New ones are found in a text as the source's own library finds them."""
    old = {token.content: token for token in before.added_tokens}
    specials = [token for token in old.values() if token.special]
    splits_specials = bool(specials) and not any(token.matched for token in specials)
    is_vits = before.config.get("tokenizer_class") == "VitsTokenizer"
    is_sentencepiece = MODEL_FILE in before.source_files and isinstance(before.model, spec.BPE)

    def adapted(token: spec.AddedToken) -> spec.AddedToken:
        if token.content in old and replace(old[token.content], id=token.id) == token:
            return token
        if token.special and splits_specials:
            token = replace(token, matched=False)
        if before.quirks.bare_added_tokens or before.quirks.leading_codes:
            # transformers' pure-Python classes look for all added tokens at the same point.
            return replace(token, normalized=is_vits, verbatim=is_vits)
        if is_sentencepiece and token == spec.AddedToken(token.id, token.content, normalized=True):
            # A user-defined piece. One with a space would never match, as spaces become markers.
            return replace(token, verbatim=" " not in token.content)
        return token

    return tuple(map(adapted, after.added_tokens))


def _note_saving(tokenizer: spec.Spec) -> spec.Spec:
    if (fault := _saving_fault(tokenizer)) is None:
        return tokenizer
    if (listed := _with_added_tokens_listed(tokenizer)) is None or _saving_fault(listed):
        return tokenizer.noted("saving", f"This tokenizer cannot be saved: {fault}")
    note = (
        "The added tokens are now in the model's vocabulary too, or `tokenizers` would renumber "
        "them. A word that a stage rewrites into one of them gets its id."
    )
    return listed.noted("history", note)


def _saving_fault(tokenizer: spec.Spec) -> str | None:
    try:
        choose_plan(tokenizer)
    except Invalid as fault:
        return str(fault)
    return None


def _with_added_tokens_listed(tokenizer: spec.Spec) -> spec.Spec | None:
    model = tokenizer.model
    if isinstance(model, spec.Unigram):
        return None
    vocab = {token.content: token.id for token in tokenizer.added_tokens} | dict(model.vocab)
    if len(vocab) == len(model.vocab):
        return None
    return replace(tokenizer, model=replace(model, vocab=vocab))
