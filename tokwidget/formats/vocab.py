"""Vocabularies, merge tables and added tokens, as every format needs them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import chain, repeat
from operator import add, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec
from tokwidget.findings import Finding
from tokwidget.formats.fields import Fields, Invalid, brief, damaged, wrong
from tokwidget.spec.validation import check_entries


def model_ids(model: spec.Model) -> Mapping[str, int]:
    if isinstance(model, spec.Unigram):
        return dict(zip(model.pieces, range(len(model.pieces)), strict=True))
    return model.vocab


def find_ids(model: spec.Model, tokens: Collection[str]) -> dict[str, int]:
    """The ids of those of `tokens` that the model has, without indexing all of a Unigram."""
    if isinstance(model, spec.Unigram):
        found = np.frombuffer(bytes(map(set(tokens).__contains__, model.pieces)), bool)
        return {model.pieces[row]: row for row in np.flatnonzero(found).tolist()}
    return {token: model.vocab[token] for token in tokens if token in model.vocab}


def token_ids(tokenizer: spec.Spec, tokens: Iterable[str]) -> dict[str, int]:
    """The ids of all added tokens, and of those of `tokens` that the model has."""
    ids = {token.content: token.id for token in tokenizer.added_tokens}
    missing = [token for token in tokens if token not in ids]
    return ids | find_ids(tokenizer.model, missing) if missing else ids


def model_size(model: spec.Model) -> int:
    return len(model.pieces if isinstance(model, spec.Unigram) else model.vocab)


def check_vocab(fields: Fields) -> dict[str, int]:
    """A private copy of a token -> id object."""
    vocab = dict(fields.values)
    check_entries(vocab)
    return vocab


def read_merges(merges: list[Any], vocab: Mapping[str, int], prefix: str = "") -> spec.Merges:
    """From pairs or from lines of two tokens with a space between."""
    parts = _merge_parts(merges)
    lefts, rights = parts[::2], parts[1::2]
    try:
        halves = np.fromiter(map(vocab.__getitem__, parts), np.int32)
        tails = map(itemgetter(slice(len(prefix), None)), rights) if prefix else rights
        merged = np.fromiter(map(vocab.__getitem__, map(add, lefts, tails)), np.int32)
    except KeyError as missing:
        raise Invalid(
            f"a merge names the token {brief(missing.args[0])}, which is missing from the "
            "vocabulary. Use the vocabulary and merges that were saved together."
        ) from None
    except TypeError:
        raise damaged("a merge is not a pair of strings") from None
    return spec.Merges.of(halves[::2], halves[1::2], merged)


def _merge_parts(merges: list[Any]) -> list[Any]:
    """Left and right of the first merge, then of the second, and so on."""
    kinds = set(map(type, merges))
    if kinds <= {list, tuple} and set(map(len, merges)) <= {2}:
        return list(chain.from_iterable(merges))
    if kinds == {str} and set(map(str.count, merges, repeat(" "))) == {1}:
        joined = " ".join(merges)
        if "#version" not in joined:
            return joined.split(" ")
    parts: list[Any] = []
    for number, merge in enumerate(merges, 1):
        if isinstance(merge, str) and merge.startswith("#version"):
            continue
        pair = merge.split(" ") if isinstance(merge, str) else merge
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise wrong(f"merge {number:,}", merge, "two tokens")
        parts += pair
    return parts


def implied_merges(vocab: Mapping[str, int]) -> spec.Merges:
    """A merge for every way to join two tokens into a third, ranked by the third's id.

    SentencePiece and tiktoken list no merges: any two neighbours that spell a token may join.

    >>> implied_merges({"a": 0, "b": 1, "ab": 2, "ba": 3, "aba": 4}).ids.tolist()
    [[0, 1, 2], [1, 0, 3], [0, 3, 4], [2, 0, 4]]
    """
    lengths = np.fromiter(map(len, vocab), np.int64, len(vocab))
    ids = np.fromiter(vocab.values(), np.int32, len(vocab))
    chars = np.frombuffer("".join(vocab).encode("utf-32-le", "surrogatepass"), "<i4")
    # For a cut after each character but the last of all: the tokens before it and after it.
    lefts = _prefix_tokens(chars, lengths, ids)[:-1]
    rights = _prefix_tokens(chars[::-1], lengths[::-1], ids[::-1])[::-1][1:]
    cuts = np.flatnonzero((lefts >= 0) & (rights >= 0))
    merged = np.repeat(ids, lengths)[cuts]
    return spec.Merges.of(lefts[cuts], rights[cuts], merged, merged).by_rank()


def _prefix_tokens(
    chars: NDArray[np.int32], lengths: NDArray[np.int64], ids: NDArray[np.int32]
) -> NDArray[np.int32]:
    """For each character of the joined tokens, the shorter token that its own spells up to there.

    It is -1 if there is none. The tokens go down a trie together, a level at a time.
    """
    found = np.full(len(chars), -1, np.int32)
    ends, tokens = np.cumsum(lengths), np.flatnonzero(lengths)
    at, nodes = (ends - lengths)[tokens], np.zeros(len(tokens), np.int64)
    while len(tokens):
        _, nodes, sharing = np.unique(
            nodes << 21 | chars[at], return_inverse=True, return_counts=True
        )
        is_whole = at + 1 == ends[tokens]
        spelled = np.full(len(sharing), -1, np.int32)
        spelled[nodes[is_whole]] = ids[tokens[is_whole]]
        # A token that is alone at its node starts with no further one.
        going = np.flatnonzero(~is_whole & (sharing[nodes] > 1))
        tokens, at, nodes = tokens[going], at[going], nodes[going]
        found[at] = spelled[nodes]
        at += 1
    return found


UNNUMBERED = -1


def read_added_token(fields: Fields, token_id: int, *, special: bool = False) -> spec.AddedToken:
    special = special or fields.flag("special", False)
    return spec.AddedToken(
        token_id,
        fields.text("content"),
        single_word=fields.flag("single_word", False),
        lstrip=fields.flag("lstrip", False),
        rstrip=fields.flag("rstrip", False),
        normalized=fields.flag("normalized", not special),
        special=special,
    )


def special_token(content: str, *, lstrip: bool = False) -> spec.AddedToken:
    return spec.AddedToken(UNNUMBERED, content, lstrip=lstrip, special=True)


def number_tokens(
    tokens: Iterable[spec.AddedToken], model: spec.Model, notes: list[Finding]
) -> tuple[spec.AddedToken, ...]:
    """Numbers them as `tokenizers` does: the model's id, else the next after the model's size."""
    tokens = [token for token in tokens if token.content]
    ids = find_ids(model, [token.content for token in tokens])
    next_id = model_size(model)
    numbered: dict[str, spec.AddedToken] = {}
    moved = []
    for token in tokens:
        if token.content not in ids:
            ids[token.content] = next_id
            next_id += 1
        if token.id not in (UNNUMBERED, ids[token.content]):
            moved.append(token)
        was_special = token.content in numbered and numbered[token.content].special
        if token.id != ids[token.content] or was_special:
            token = replace(token, id=ids[token.content], special=token.special or was_special)
        numbered[token.content] = token
    if moved:
        first = moved[0]
        notes.append(
            spec.note(
                "history",
                f"The written ids of added tokens are ignored, as in `tokenizers`. That moves "
                f"{len(moved):,}: {first.content!r} has id {ids[first.content]}, not {first.id}.",
            )
        )
    return tuple(numbered.values())
