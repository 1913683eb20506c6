"""A `Spec` to a tokenizer.json, in format 1.0, with an entry of the model on each line."""

import json
from collections.abc import Mapping
from json.encoder import encode_basestring as quoted
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec
from tokwidget.formats.fields import no_exact_form
from tokwidget.formats.tokenizer_json import processors, stages
from tokwidget.formats.tokenizer_json.scores import score_literals
from tokwidget.formats.vocab import find_ids, model_ids, number_tokens

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_PLAIN_ASCII = frozenset(map(chr, range(0x21, 0x7F)))


def check_tokenizer_json(tokenizer: spec.Spec) -> None:
    """Raises what `tokenizer_json_bytes` would, without the time that a vocabulary's text takes."""
    _content_without_model(tokenizer)


def tokenizer_json_content(tokenizer: spec.Spec) -> dict[str, Any]:
    """What the text parses to."""
    content, model = _content_without_model(tokenizer), tokenizer.model
    members = _options(model)
    if isinstance(model, spec.Unigram):
        scores = map(float, score_literals(model, for_class=False))
        members["vocab"] = list(map(list, zip(model.pieces, scores, strict=True)))
    else:
        tokens, ids = _entries({**model.vocab, **_pinned_ids(tokenizer)})
        members["vocab"] = dict(zip(tokens.tolist(), ids.tolist(), strict=True))
        if isinstance(model, spec.BPE):
            members["merges"] = tokens[_merge_places(model, tokens, ids)].tolist()
    return content | {"model": members}


def tokenizer_json_bytes(tokenizer: spec.Spec, *, for_class: bool = False) -> bytes:
    """`for_class` if a transformers class is to build its own model from the file."""
    # Loading imports this module, and must not wait for Arrow.
    import pyarrow as pa

    content, model = _content_without_model(tokenizer), tokenizer.model
    head = json.dumps(content | {"model": _options(model)}, ensure_ascii=False, indent=2)
    parts = [head.removesuffix("\n  }\n}").encode()]
    if isinstance(model, spec.Unigram):
        columns = list(map(quoted, model.pieces)), score_literals(model, for_class=for_class)
        parts += _member("vocab", *(pa.array(each, "str") for each in columns), is_object=False)
    else:
        pinned = _pinned_ids(tokenizer)
        tokens, ids = _entries({**model.vocab, **pinned} if pinned else model.vocab)
        texts = pa.array(list(map(quoted, tokens.tolist())), "str")
        parts += _member("vocab", texts, pa.array(ids).cast("str"), is_object=True)
        if isinstance(model, spec.BPE):
            sides = map(texts.take, _merge_places(model, tokens, ids).T)
            parts += _member("merges", *sides, is_object=False)
    return b"".join([*parts, b"\n  }\n}\n"])


def _member(key: str, *columns: Any, is_object: bool) -> list[bytes]:
    """A member of the model with a pair on each line. Arrow joins them quicker than Python."""
    import pyarrow as pa
    import pyarrow.compute as pc

    opening, left, middle, right, closing = (
        ("{", "", ": ", "", "}") if is_object else ("[", "[", ", ", "]", "]")
    )
    firsts, seconds = columns
    lines = pc.binary_join_element_wise(f"\n      {left}", firsts, middle, seconds, right, "")
    (joined,) = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), ",")
    ending = f"\n    {closing}" if len(lines) else closing
    return [f',\n    "{key}": {opening}'.encode(), joined.as_buffer(), ending.encode()]


def _content_without_model(tokenizer: spec.Spec) -> dict[str, Any]:
    if tokenizer.lacks_vocabulary:
        raise no_exact_form("tokens without ids", "Load a folder that has its vocab.json.")
    if tokenizer.quirks.leading_codes:
        raise no_exact_form("Marian's language codes, which count only at the start of a text")
    content: dict[str, Any] = {
        "version": "1.0",
        "truncation": processors.truncation_content(tokenizer),
        "padding": processors.padding_content(tokenizer),
        **stages.stage_contents(tokenizer),
        "post_processor": processors.post_processor_content(tokenizer.post_processors),
        "decoder": stages.decoder_content(tokenizer),
    }
    _pinned_ids(tokenizer)
    _options(model := tokenizer.model)
    if isinstance(model, spec.BPE) and (np.diff(model.merges.rank) <= 0).any():
        _ordered_merges(model)
    # Last, since its refusal is one that the user can mend.
    content["added_tokens"] = _added_token_entries(tokenizer)
    return content


def _added_token_entries(tokenizer: spec.Spec) -> list[dict[str, Any]]:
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


def _pinned_ids(tokenizer: spec.Spec) -> dict[str, int]:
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


def _options(model: spec.Model) -> dict[str, Any]:
    match model:
        case spec.BPE():
            return {
                "type": "BPE",
                "dropout": None,
                "unk_token": model.unk_token,
                "continuing_subword_prefix": model.continuing_subword_prefix or None,
                "end_of_word_suffix": model.end_of_word_suffix or None,
                "fuse_unk": model.fuse_unk,
                "byte_fallback": model.byte_fallback,
                "ignore_merges": model.ignore_merges,
            }
        case spec.WordPiece():
            return {
                "type": "WordPiece",
                "unk_token": model.unk_token,
                "continuing_subword_prefix": model.continuing_subword_prefix,
                "max_input_chars_per_word": model.max_input_chars_per_word,
            }
        case spec.WordLevel():
            # The format wants a name. One that no token has leaves unknown text an error.
            absent = "<unk>" + "_" * max(map(len, model.vocab)) * ("<unk>" in model.vocab)
            unknown = absent if model.unk_token is None else model.unk_token
            return {"type": "WordLevel", "unk_token": unknown}
        case spec.Unigram():
            if model.unmatched:
                piece = model.pieces[min(model.unmatched)]
                raise no_exact_form(
                    f"a piece that never matches its own spelling, such as {piece!r}"
                )
            if model.unk_score is not None:
                raise no_exact_form("a score of its own for unknown characters")
            return {"type": "Unigram", "unk_id": model.unk_id, "byte_fallback": model.byte_fallback}


def _ordered_merges(model: spec.BPE) -> spec.Merges:
    """By rank. Merges that make one token may tie, since encoding only ever meets one of them."""
    rows = model.merges
    pairs = rows.pairs[::-1].copy().view(np.int64).ravel()
    if (np.diff(np.sort(pairs)) == 0).any():
        rows = rows[np.sort(len(rows) - 1 - np.unique(pairs, return_index=True)[1])]
    rows = rows.by_rank()
    tied = np.flatnonzero((np.diff(rows.rank) == 0) & (np.diff(rows.merged) != 0))
    if len(tied):
        tokens = {token_id: token for token, token_id in model.vocab.items()}
        first, second = (tokens[i] for i in rows.merged[tied[0] : tied[0] + 2].tolist())
        raise no_exact_form(f"merges of equal rank, such as those of {first!r} and {second!r}")
    return rows


def merge_pairs(model: spec.BPE) -> list[list[str]]:
    tokens, ids = _entries(model.vocab)
    return tokens[_merge_places(model, tokens, ids)].tolist()


def _entries(vocab: Mapping[str, int]) -> tuple[NDArray[np.object_], NDArray[np.int32]]:
    """The tokens and their ids, in the order of the ids."""
    ids = np.fromiter(vocab.values(), np.int32, len(vocab))
    order = np.argsort(ids, kind="stable")
    return np.fromiter(vocab, object, len(vocab))[order], ids[order]


def _merge_places(
    model: spec.BPE, tokens: NDArray[np.object_], ids: NDArray[np.int32]
) -> NDArray[np.intp]:
    """A row per merge: where its left and its right part stand among `_entries`."""
    place_of = np.zeros(ids.max(initial=0) + 1, np.intp)
    place_of[ids] = np.arange(len(ids))
    places = place_of[_ordered_merges(model).ids]
    lefts, rights, merged = (tokens[column] for column in places.T)
    if skipped := len(model.continuing_subword_prefix):
        rights = np.fromiter((right[skipped:] for right in rights), object, len(rights))
    # Two tokens may share an id, so another spelling is no fault yet.
    for row in np.flatnonzero(lefts + rights != merged):
        if model.vocab.get(lefts[row] + rights[row]) != ids[places[row, 2]]:
            raise no_exact_form(f"the merge of {merged[row]!r}, which its parts do not spell")
    return places[:, :2]
