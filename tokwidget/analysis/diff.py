"""`tw.diff`: two vocabularies side by side, with tokens matched by the text they stand for."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from itertools import compress, count, repeat
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from tokwidget import spec as specs
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.vocabulary import readable

_CUT_AT_SPACES = (specs.Whitespace, specs.WhitespaceSplit, specs.BertPreTokenizer)
# UTF-8 never uses this byte, so it sets a fallback token apart from the character's own token.
_FALLBACK_TAG = b"\xff<fallback>"

_meanings_of: WeakKeyDictionary[Tokenizer, dict[int, bytes]] = WeakKeyDictionary()
_overlaps: WeakKeyDictionary[Tokenizer, WeakKeyDictionary[Tokenizer, int]] = WeakKeyDictionary()


def diff(a: Any, b: Any) -> pd.DataFrame:
    """Compare the vocabularies of two tokenizers, or of anything that `load` takes.

    Tokens match if they stand for the same bytes and agree on whether they start a word, so `Ġthe`,
    `▁the` and WordPiece's `the` pair up. Byte-fallback tokens match only each other.

    Returns:
        A row for each token of `a`, then for each that only `b` has, with the columns `text`,
        `token_a`, `token_b`, `id_a`, `id_b` and `status`: "same", "remapped" (another id),
        "removed" (only in `a`) or "added" (only in `b`).
    """
    a, b = load(a), load(b)
    meanings_a, meanings_b = token_meanings(a), token_meanings(b)
    partners = _match(a, b)
    added = sorted(meanings_b.keys() - partners.values())
    ids_a = np.array([*meanings_a, *[-1] * len(added)], np.int64)
    ids_b = np.array([*map(partners.get, meanings_a, repeat(-1)), *added], np.int64)
    meanings = [*meanings_a.values(), *(meanings_b[id] for id in added)]
    statuses = np.array(["remapped", "added", "removed", "same"], object)
    return pd.DataFrame(
        {
            "text": [readable(meaning.removeprefix(_FALLBACK_TAG)) for meaning in meanings],
            "token_a": pd.Series(internals(a).vocabulary.tokens).reindex(ids_a).array,
            "token_b": pd.Series(internals(b).vocabulary.tokens).reindex(ids_b).array,
            "id_a": pd.arrays.IntegerArray(ids_a, ids_a < 0),
            "id_b": pd.arrays.IntegerArray(ids_b, ids_b < 0),
            "status": statuses[np.select([ids_a < 0, ids_b < 0, ids_a == ids_b], [1, 2, 3])],
        }
    )


def overlap(a: Tokenizer, b: Tokenizer) -> int:
    """The number of tokens that `diff` pairs up."""
    known = _overlaps.setdefault(a, WeakKeyDictionary())
    if b not in known:
        known[b] = len(_match(a, b))
    return known[b]


def token_meanings(tok: Tokenizer) -> dict[int, bytes]:
    """By id, the token's bytes, after a space if it can only start a word."""
    if tok not in _meanings_of:
        vocabulary, tokens = internals(tok).vocabulary, internals(tok).vocabulary.tokens
        spelling, all_bytes = vocabulary.spelling, vocabulary.all_bytes
        meanings = {id: all_bytes[id] for id in vocabulary.ids}
        if starts_words_unmarked(tok):
            meanings |= {
                id: b" " + data
                for id, data in meanings.items()
                if not spelling.affixes(tokens[id] or "")[0]
            }
        for id in vocabulary.unusual_ids() & meanings.keys():
            if spelling.is_fallback(tokens[id] or ""):
                meanings[id] = _FALLBACK_TAG + all_bytes[id]
            elif vocabulary.kind(id) in ("special", "unknown"):
                meanings[id] = all_bytes[id]
        _meanings_of[tok] = meanings
    return _meanings_of[tok]


def starts_words_unmarked(tok: Tokenizer) -> bool:
    """Whether a token starts a word unless it is marked otherwise, as in WordPiece."""
    spec, spelling = internals(tok).spec, internals(tok).vocabulary.spelling
    if spelling.byte_level or spelling.space:
        return False
    if isinstance(spec.model, specs.WordLevel):
        return any(isinstance(stage, _CUT_AT_SPACES) for stage in spec.pre_tokenizers)
    return bool(spelling.prefix)


def _match(a: Tokenizer, b: Tokenizer) -> dict[int, int]:
    """Ids of `a` to ids of `b`, one to one."""
    tokens_a, tokens_b = internals(a).vocabulary.tokens, internals(b).vocabulary.tokens
    added = {token.content for tok in (a, b) for token in internals(tok).spec.added_tokens}
    (only_a, free_a), (only_b, free_b) = (_by_meaning(tok, added) for tok in (a, b))
    # A meaning that one side has once may stand several times on the other.
    for only, free, others in ((only_a, free_a, free_b), (only_b, free_b, free_a)):
        free |= {only.pop(meaning): meaning for meaning in set(others.values()) & only.keys()}
    partners = {only_a[meaning]: only_b[meaning] for meaning in only_a.keys() & only_b.keys()}
    free_a, free_b = dict(sorted(free_a.items())), dict(sorted(free_b.items()))

    def pair_by(key: Callable[[str | None, bytes], Hashable]) -> None:
        waiting = defaultdict(list)
        for id, meaning in reversed(free_b.items()):
            waiting[key(tokens_b[id], meaning)].append(id)
        waiting.pop(None, None)
        for id, meaning in list(free_a.items()):
            if candidates := waiting.get(key(tokens_a[id], meaning)):
                partners[id] = candidates.pop()
                del free_a[id], free_b[partners[id]]

    # Where a vocabulary has several tokens of one meaning, the one stored alike goes first.
    pair_by(lambda token, meaning: (token, meaning))
    pair_by(lambda token, meaning: meaning)
    # A token is still itself when one side lists it as an added token.
    pair_by(lambda token, meaning: token if token in added else None)
    return partners


def _by_meaning(tok: Tokenizer, added: set[str]) -> tuple[dict[bytes, int], dict[int, bytes]]:
    """The id of each meaning that only one plain token has; and the meanings of the other ids."""
    meanings, tokens = token_meanings(tok), internals(tok).vocabulary.tokens
    only = dict(zip(meanings.values(), meanings, strict=True))
    hidden = meanings.keys() - set(only.values()) if len(only) < len(meanings) else ()
    shared = {meanings[id] for id in hidden}
    shared |= {meanings[id] for id in compress(count(), map(added.__contains__, tokens))}
    for meaning in shared:
        del only[meaning]
    return only, {id: meaning for id, meaning in meanings.items() if meaning in shared}
