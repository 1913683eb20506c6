"""What the trainers share: the request, what a model lacks, and how new tokens join it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from tokwidget import spec
from tokwidget.editing.corpus_words import ModelWords
from tokwidget.editing.learning.forbidden_joins import ForbiddenJoins
from tokwidget.pipeline.models import Model, build_model

# Each step of `most_used` divides the surplus by this.
_STEP = 8

AnyModel = TypeVar("AnyModel", bound=spec.Model)


class Request(NamedTuple):
    words: ModelWords
    boundaries: ForbiddenJoins
    # Tokens with lower ids are fixed. From there up to `next_id` stand the new characters.
    old_limit: int
    next_id: int
    wanted: int
    # How often the corpus must use a new token. 0 when a whole vocabulary is trained.
    min_count: int
    # The added tokens, whose spelling no new token may have.
    reserved: Set[str]

    def allows(self, token: str) -> bool:
        return token not in self.reserved and self.boundaries.allows(token)


def encoder(model: spec.Model) -> Model:
    return build_model(spec.Spec("", model))


def with_tokens(model: AnyModel, next_id: int, tokens: Iterable[str]) -> AnyModel:
    """`tokens` get the ids from `next_id` on. In Unigram they get its lowest score."""
    if isinstance(model, spec.Unigram):
        pieces = [*model.pieces, *tokens]
        scores = np.full(len(pieces) - len(model.pieces), model.scores.min(initial=0))
        return replace(model, pieces=pieces, scores=np.append(model.scores, scores))
    return replace(model, vocab={**model.vocab, **dict(zip(tokens, itertools.count(next_id)))})


def most_used(
    candidates: list[str], model_with: Callable[[list[str]], spec.Model], request: Request
) -> list[str]:
    """At most `wanted` of the candidates, in their order, each used at least `min_count` times.

    A dropped token's text goes to others, so the least used go in steps, with a recount between.
    """
    kept, counts = np.arange(len(candidates)), request.words.counts
    # A row for each use of a candidate in a word. Only words that lose a token are encoded again.
    words, used = np.empty((2, 0), np.int64)
    is_changed = np.ones(len(counts), np.bool_)
    while len(kept):
        model = encoder(model_with([candidates[k] for k in kept.tolist()]))
        ids, first, _ = request.words.select(is_changed).encode(model)
        is_new, holds = ids >= request.next_id, ~is_changed[words]
        words = np.append(words[holds], np.flatnonzero(is_changed).repeat(np.diff(first))[is_new])
        used = np.append(used[holds], kept[ids[is_new] - request.next_id])
        uses = np.bincount(used, counts[words], len(candidates))[kept]
        surplus, rare = len(kept) - request.wanted, np.count_nonzero(uses < request.min_count)
        # Without a least count to check, the last few can go at once.
        is_last = not request.min_count and surplus < request.wanted // _STEP
        # Rare tokens compete for the same text, so some are common enough once others have gone.
        size = max(surplus, int(rare))
        size -= 0 if is_last else size // _STEP
        if not size:
            break
        order = np.argsort(-uses, kind="stable")
        is_changed[:] = False
        is_changed[words[np.isin(used, kept[order[-size:]], kind="table")]] = True
        kept = kept[np.sort(order[:-size])]
        if is_last:
            break
    return [candidates[k] for k in kept.tolist()]


def missing_tokens(model: spec.Model, words: ModelWords, reserved: Set[str]) -> dict[str, int]:
    """The tokens without which some words are lost, each with its count in those words."""
    built = encoder(model)
    lost = words.select(words.encode(built).lossy)
    return {
        token: count
        for token, count in smallest_tokens(model, lost).items()
        if token not in built.vocab
        and token not in reserved
        and not is_spelled_in_bytes(token, model, built.vocab)
    }


def smallest_tokens(model: spec.Model, words: ModelWords) -> dict[str, int]:
    """What the model starts from, with counts: the commonest words first, or sorted characters."""
    if isinstance(model, spec.WordLevel):
        counts: Counter[str] = Counter()
        for word, count in zip(words.strings(), words.counts.tolist(), strict=True):
            counts[word] += count
        commonest = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
        return {word: counts[word] for word in commonest}
    prefix = getattr(model, "continuing_subword_prefix", "")
    return words.symbols(prefix, getattr(model, "end_of_word_suffix", ""))


def is_spelled_in_bytes(token: str, model: spec.Model, vocab: Mapping[str, int]) -> bool:
    has_fallback = isinstance(model, spec.BPE | spec.Unigram) and model.byte_fallback
    return has_fallback and all(f"<0x{byte:02X}>" in vocab for byte in token.encode())


def with_room_for(words: ModelWords, model: AnyModel) -> AnyModel:
    """WordPiece gives up on a word above its length limit, so the limit rises to the longest."""
    if not isinstance(model, spec.WordPiece):
        return model
    longest = int(np.diff(words.first).max(initial=0))
    if longest <= model.max_input_chars_per_word:
        return model
    return replace(model, max_input_chars_per_word=longest)
