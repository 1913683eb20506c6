"""The tokens that pruning always keeps: the alphabet, and those that a stage or role names."""

from collections import Counter
from collections.abc import Mapping, Set

import numpy as np

from tokwidget import spec
from tokwidget.kernels.memory import Flags, Longs
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.vocabulary.spelling import Spelling

_FALLBACK_LENGTH = len("<0x00>")


def required_ids(
    tok: Tokenizer, named: Longs, id_limit: int, foreign: Set[int]
) -> tuple[Flags, Flags]:
    """Two flags by id: it is required; it is a single character, a byte or the unknown token.

    `foreign` are the ids that need not stay for the sake of their characters.
    """
    model, spelling = internals(tok).spec.model, internals(tok).vocabulary.spelling
    vocab, unk_id = internals(tok).pipeline.model.vocab, internals(tok).pipeline.unk_id
    longest = max(
        len(spelling.prefix + spelling.suffix) + 1, _FALLBACK_LENGTH * spelling.byte_fallback
    )
    symbols = {t: i for t, i in vocab.items() if len(t) <= longest and _is_symbol(t, spelling)}
    is_symbol = np.zeros(id_limit, np.bool_)
    is_symbol[[*symbols.values(), *([] if unk_id is None else [unk_id])]] = True

    is_required = is_symbol.copy()
    if isinstance(model, spec.Unigram | spec.WordPiece):
        is_required[_with_rare_characters(vocab, spelling)] = True
    is_required[list(foreign)] = False
    is_required[named] = True
    if isinstance(model, spec.Unigram):
        # The lowest score sets that of an unknown character.
        is_required[model.scores.argmin()] = True
        repeated = {piece for piece, count in Counter(model.pieces).items() if count > 1}
        is_required[[i for i, piece in enumerate(model.pieces) if piece in repeated]] = True
    else:
        is_required |= np.bincount(list(vocab.values()), minlength=id_limit) > 1
    return is_required, is_symbol


def foreign_ids(tok: Tokenizer, characters: Set[str]) -> set[int]:
    """The tokens with a character other than these. Bytes and the space marker are not foreign."""
    spelling = internals(tok).vocabulary.spelling
    own = {*characters, *spelling.space, *(spec.BYTE_TO_CHAR if spelling.byte_level else "")}
    return {
        token_id
        for token, token_id in internals(tok).pipeline.model.vocab.items()
        if not (own.issuperset(spelling.affixes(token)[1]) or spelling.is_fallback(token))
    }


def _is_symbol(token: str, spelling: Spelling) -> bool:
    return len(spelling.affixes(token)[1]) == 1 or spelling.is_fallback(token)


def _with_rare_characters(vocab: Mapping[str, int], spelling: Spelling) -> list[int]:
    """The tokens with a character that has no token of its own: `ax`, if there is no `##x`."""
    prefix = spelling.prefix
    opening = {token for token in vocab if len(token) == 1}
    inner = {t[-1] for t in vocab if len(t) == len(prefix) + 1 and t.startswith(prefix)}

    def is_needed(token: str) -> bool:
        continues, stem, _ = spelling.affixes(token)
        first = inner if continues else opening
        return bool(stem) and not (stem[0] in first and inner.issuperset(stem[1:]))

    return [token_id for token, token_id in vocab.items() if is_needed(token)]


def ids_against_dead_ends(model: spec.WordPiece, kept_ids: Set[int]) -> list[int]:
    """The ids that must stay besides `kept_ids`, which include the required ones."""
    prefix = model.continuing_subword_prefix
    stems = {token: token.removeprefix(prefix) for token in model.vocab}
    inner = {token: stem for token, stem in stems.items() if token.startswith(prefix)}
    kept = {token for token, token_id in model.vocab.items() if token_id in kept_ids}
    # By token: the last position inside it from which a word could not go on.
    places = {
        token: max((at for at, char in enumerate(stem) if prefix + char not in inner), default=0)
        for token, stem in inner.items()
    }
    dead_ends: set[str] = set()
    while True:
        starts = {inner[t][:end] for t in inner for end in range(1, places.get(t, 0) + 1)}
        found = {
            inner[t] for t in kept & inner.keys() if _ends_with_any(inner[t], starts)
        } - dead_ends
        if not found:
            return sorted({model.vocab[token] for token in kept} - kept_ids)
        dead_ends |= found
        dead_starts = {stem[:end] for stem in found for end in range(1, len(stem))}
        for token, stem in stems.items():
            for at in range(1, len(stem)):
                parts = (stem[at:end] for end in range(at + 2, len(stem) + 1))
                if stem[at:] in dead_starts or not found.isdisjoint(parts):
                    kept.add(token)
                    places[token] = max(places.get(token, 0), at)


def _ends_with_any(stem: str, endings: Set[str]) -> bool:
    return any(stem[at:] in endings for at in range(1, len(stem)))
