"""Learns further tokens by merging the commonest pairs, for BPE and for WordPiece."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from tokwidget import spec
from tokwidget.corpus.progress import ProgressBar
from tokwidget.editing.learning.new_tokens import Request, encoder, most_used, with_tokens
from tokwidget.kernels.bpe_training import learn_merges, start_training

# Between two calls of the kernel, Python can report progress and take an interrupt.
_MERGES_PER_CALL = 512


class Merge(NamedTuple):
    token: str
    left: str
    right: str
    occurrences: int


def learn_bpe(model: spec.BPE, request: Request, characters: Mapping[str, int]) -> spec.BPE:
    """`characters` are those that the model lacks, with the tokens that each would save.

    Training runs as if they all had a token. They then compete with the merges for the new ids.
    """
    next_id, wanted = request.next_id, request.wanted
    trial = with_tokens(model, next_id, characters)
    if not request.min_count:
        # In a new vocabulary, the only whole words are special tokens.
        trial = replace(trial, ignore_merges=False)
    found = commonest_pairs(trial, request._replace(next_id=next_id + len(characters)))
    merges = list(islice(found, wanted))
    # No merge saves more than one of its parts, so those are chosen with it.
    savings = np.array([*characters.values(), *(merge.occurrences for merge in merges)])
    is_chosen = np.zeros(len(savings), np.bool_)
    is_chosen[np.argsort(-savings, kind="stable")[:wanted]] = True
    merges = list(compress(merges, is_chosen[len(characters) :]))
    tokens = [*compress(characters, is_chosen), *(merge.token for merge in merges)]
    model = with_tokens(model, next_id, tokens)
    later = spec.Merges.of(
        [model.vocab[merge.left] for merge in merges],
        [model.vocab[merge.right] for merge in merges],
        [model.vocab[merge.token] for merge in merges],
        np.arange(len(merges)) + model.merges.rank.max(initial=-1) + 1,
    )
    return replace(model, merges=model.merges + later)


def commonest_pairs(model: spec.BPE | spec.WordPiece, request: Request) -> Iterator[Merge]:
    """BPE training, from the words as `model` encodes them, for as long as pairs are common enough.

    A merge that would spell an existing or forbidden token is left out, with all built on it.
    """
    built = encoder(model)
    spelled: list[str | None] = [*built.tokens, *[None] * (request.next_id - len(built.tokens))]
    ids, word_first, _ = request.words.encode(built)
    first, counts = request.boundaries.divide(ids, word_first, request.words.counts, spelled)
    # An unknown token without an id is alone now, but must still index the trainer's tables.
    state = start_training(np.maximum(ids, 0), first, counts, len(spelled))
    skipped, taken = len(model.continuing_subword_prefix), set(model.vocab)
    rows = np.empty((_MERGES_PER_CALL, 3), np.int64)
    with ProgressBar("Learning merges", request.wanted, " merges") as bar:
        while learned := learn_merges(state, rows):
            for left_id, right_id, count in rows[:learned].tolist():
                if count < request.min_count:
                    return
                left, right = spelled[left_id], spelled[right_id]
                spelled.append(None)
                if left is not None and right is not None:
                    token = left + right[skipped:]
                    if token not in taken and request.allows(token):
                        spelled[-1] = token
                        taken.add(token)
                        yield Merge(token, left, right, count)
            bar.update(learned)


def learn_wordpiece(model: spec.WordPiece, request: Request) -> spec.WordPiece:
    """BPE needs `unbelie` on its way to `unbelievable`. WordPiece does not, so more are learned."""
    model_with = functools.partial(with_tokens, model, request.next_id)
    size = request.wanted + request.wanted // 2
    merges = commonest_pairs(model, request._replace(wanted=size))
    candidates: list[str] = []
    while True:
        candidates += (merge.token for merge in islice(merges, size - len(candidates)))
        kept = most_used(candidates, model_with, request)
        if len(kept) == request.wanted or len(candidates) < size:
            return model_with(kept)
        size *= 2
