"""Notes on what a finished description holds, whichever format it came from."""

from collections.abc import Iterator

from tokwidget import spec


def describe_surprises(tokenizer: spec.Spec) -> Iterator[str]:
    if absent := _absent_unknown_token(tokenizer.model):
        yield spec.Aside(f"{absent}, so text that needs it raises an error.")
    truncation, padding = tokenizer.truncation, tokenizer.padding
    if truncation and truncation.max_length < spec.MAX_ID:
        length, limit = truncation.max_length, tokenizer.model_max_length
        theirs = f"; transformers then cuts at {limit}" if limit not in (None, length) else ""
        yield spec.Aside(
            f"Truncation to {length} tokens applies only with `truncation=True`{theirs}."
        )
    if padding and (padding.length or padding.pad_to_multiple_of):
        yield spec.Aside("The stored padding applies only with `padding=True`.")


def _absent_unknown_token(model: spec.Model) -> str | None:
    none = "The model has no unknown token"
    if isinstance(model, spec.Unigram):
        return none if model.unk_id is None else None
    if isinstance(model, spec.WordLevel) and model.incomplete:
        return None
    if model.unk_token is None:
        # BPE then drops what it does not know.
        return None if isinstance(model, spec.BPE) else none
    if model.unk_token not in model.vocab:
        return f"The unknown token {model.unk_token!r} is missing from the model's vocabulary"
    return None
