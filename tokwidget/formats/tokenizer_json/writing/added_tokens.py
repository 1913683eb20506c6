"""Added tokens, written so that they keep their ids."""

from typing import Any

from tokwidget import spec
from tokwidget.formats.tokenizer_json.writing.refusal import no_exact_form
from tokwidget.formats.vocab import find_ids, model_ids, number_tokens

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_PLAIN_ASCII = frozenset(map(chr, range(0x21, 0x7F)))


def added_token_entries(tokenizer: spec.Spec) -> list[dict[str, Any]]:
    tokens = _by_id(tokenizer)
    if tokenizer.quirks.longest_added_first and (token := _ordered_by_length(tokens)):
        raise no_exact_form(f"llama.cpp's way to find the added token {token.content!r}")
    for token in tokens:
        if token.verbatim and token.normalized and tokenizer.normalizers:
            raise no_exact_form(f"{token.content!r}, which is found as it is in normalized text")
    if (token := next((token for token in tokens if not token.matched), None)) is not None:
        raise no_exact_form(
            f"a special token that no text produces, such as {token.content!r}",
            "Load the tokenizer with split_special_tokens=False.",
        )
    return list(map(added_token_entry, tokens))


def added_token_entry(token: spec.AddedToken) -> dict[str, Any]:
    flags = {flag: getattr(token, flag) for flag in _FLAGS}
    return {"id": token.id, "content": token.content, **flags}


def pinned_ids(tokenizer: spec.Spec) -> dict[str, int]:
    """The added tokens that the model's vocabulary must list, or `tokenizers` renumbers them."""
    tokens, model = _by_id(tokenizer), tokenizer.model
    pairs = zip(tokens, number_tokens(tokens, model, []), strict=True)
    if all(token.id == numbered.id for token, numbered in pairs):
        return {}
    listed, taken = find_ids(model, [t.content for t in tokens]), set(model_ids(model).values())
    pinned = [token for token in tokens if listed.get(token.content) != token.id]
    for token in pinned:
        clashes = token.content in listed or token.id in taken or isinstance(model, spec.Unigram)
        if clashes or _model_could_produce(token, tokenizer):
            raise no_exact_form(f"the id {token.id} of the added token {token.content!r}")
    return {token.content: token.id for token in pinned}


def _by_id(tokenizer: spec.Spec) -> list[spec.AddedToken]:
    return sorted(tokenizer.added_tokens, key=lambda token: token.id)


def _model_could_produce(token: spec.AddedToken, tokenizer: spec.Spec) -> bool:
    """Whether listing it in the vocabulary could change ids, as `<X>` lower-cased gives `<x>`."""
    model, characters = tokenizer.model, set(token.content)
    if isinstance(model, spec.BPE) and not model.ignore_merges and len(token.content) > 1:
        return False
    match tokenizer.pre_tokenizers:
        case (*_, spec.FixedLength(length)) if len(token.content) > length:
            return False
    stages = tokenizer.normalizers + tokenizer.pre_tokenizers
    if any(isinstance(stage, spec.ByteLevel) for stage in stages):
        if not characters <= set(spec.BYTE_TO_CHAR):
            return False
        if not characters <= _PLAIN_ASCII:
            return True
    markers = {stage.replacement for stage in stages if isinstance(stage, spec.Metaspace)}
    is_found_too_early = bool(tokenizer.normalizers) and not token.normalized
    return token.single_word or is_found_too_early or bool(characters & markers)


def _ordered_by_length(tokens: list[spec.AddedToken]) -> spec.AddedToken | None:
    """A token for which taking the longest first could differ from taking the leftmost."""
    longest_from: dict[str, int] = {}
    for token in sorted(tokens, key=lambda token: len(token.content.encode())):
        starts = (token.content[:end] for end in range(1, len(token.content)))
        longest_from.update(dict.fromkeys(starts, len(token.content.encode())))
    for token in tokens:
        text = token.content
        ends = (text[start:] for start in range(1, len(text)))
        runs_into_longer = any(longest_from.get(end, 0) > len(text.encode()) for end in ends)
        if token.lstrip or token.rstrip or runs_into_longer:
            return token
    return None
