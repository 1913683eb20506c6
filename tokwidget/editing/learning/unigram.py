"""Learns further Unigram pieces: many seeds, then rounds of EM and pruning until few are left."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec, unicode
from tokwidget.corpus.progress import ProgressBar
from tokwidget.editing.corpus_words import ModelWords
from tokwidget.editing.learning.new_tokens import Request, most_used
from tokwidget.kernels import unigram_training as kernels
from tokwidget.kernels.memory import Flags, Ints, Longs
from tokwidget.kernels.unigram_training import END, LONGEST_PIECE, LONGEST_WORD, NONE, UNIT
from tokwidget.pipeline.bulk.threads import ordered_map, thread_count
from tokwidget.pipeline.text.batch import Batch

Floats = NDArray[np.float64]

# More seeds are slower and no better: held-out text took the fewest tokens with 4 to 8.
_SEEDS_PER_PIECE, _LEAST_SEEDS = 6, 2000
# Each round keeps this share of the pieces, until this many times the wanted ones are left.
_KEPT_PER_ROUND, _SURPLUS = 0.7, 1.1
# A piece that EM no longer uses is scored as if it had this count.
_LEAST_COUNT = 0.5
_LEAST_STEPS = 3
# A piece below `min_count` goes first, but its count may yet rise when others have gone.
_WORTH_IF_RARE = 0.01
# The places of one kernel call. Between two, Python can take an interrupt.
_PLACES_PER_CALL = 2**22
# Such a score is exact as a float32 and in decimal digits, so every file format keeps it.
_SCORE_STEP = 2**-12
# Keeps the product of a piece's characters within a double's range.
_LOWEST_SCORE = -30.0


def learn_unigram(model: spec.Unigram, request: Request) -> spec.Unigram:
    """Substrings that occur once say little about other text, so they only fill what is left."""
    # Pieces of equal worth rank in the order of the words.
    request = request._replace(words=request.words.sorted(), min_count=max(request.min_count, 1))
    model = _learn(model, request, least=max(request.min_count, 2))
    size = len(model.pieces)
    rest = request.wanted - (size - request.next_id)
    if rest and request.min_count == 1:
        return _learn(model, request._replace(old_limit=size, next_id=size, wanted=rest), least=1)
    return model


def _learn(model: spec.Unigram, request: Request, least: int) -> spec.Unigram:
    """With substrings that occur at least `least` times as seeds."""
    target = math.ceil(request.wanted * _SURPLUS) + 8
    while True:
        trainer = _Trainer(model, request, least)
        had_more = _narrow(trainer, request, target)
        result = _with_best_pieces(model, trainer, request)
        if len(result.pieces) == request.next_id + request.wanted or not had_more:
            return result
        # Too many of the candidates were rare, once the words were really encoded.
        target *= 3


def _narrow(trainer: "_Trainer", request: Request, target: int) -> bool:
    """Prunes until at most `target` new pieces are left. Returns whether there were more."""
    coverage = trainer.counts * trainer.pieces["length"]
    if request.boundaries.is_extension:
        coverage *= trainer.have_script()
    trainer.prune(coverage, max(target * _SEEDS_PER_PIECE, _LEAST_SEEDS))
    sizes = [trainer.optional_count()]
    while sizes[-1] > target:
        sizes.append(max(int(sizes[-1] * _KEPT_PER_ROUND), target))
    with ProgressBar("Learning pieces", len(sizes), " rounds") as bar:
        for size in sizes[1:]:
            trainer.estimate()
            is_rare = trainer.counts < request.min_count
            trainer.prune(trainer.savings() * np.where(is_rare, _WORTH_IF_RARE, 1), size)
            bar.update(1)
        # Seeds start with their raw counts, which overlap.
        for _ in range(max(_LEAST_STEPS - len(sizes), 0) + 1):
            trainer.estimate()
    return sizes[0] > target


def _with_best_pieces(model: spec.Unigram, trainer: "_Trainer", request: Request) -> spec.Unigram:
    scores, fixed = trainer.scores(), model.pieces[: request.old_limit]
    if request.boundaries.is_extension and model.scores.any():
        # A score below the lowest would also lower that of an unknown character.
        scores = np.maximum(scores, model.scores.min())
    score_of, lowest = dict(zip(trainer.spelled(), scores.tolist(), strict=True)), scores.min()
    characters, old = model.pieces[request.old_limit :], set(model.pieces)

    def model_with(pieces: list[str]) -> spec.Unigram:
        new = [score_of.get(piece, lowest) for piece in characters + pieces]
        all_scores = np.append(model.scores[: len(fixed)], new)
        return replace(model, pieces=fixed + characters + pieces, scores=all_scores)

    found = [p for p in score_of if len(p) > 1 and p not in old and request.allows(p)]
    found.sort(key=score_of.__getitem__, reverse=True)
    return model_with(most_used(found, model_with, request))


class _Trainer:
    """The pieces that are still in the running, and where in the words each occurs.

    Old pieces take part with their own scores. They and single characters are never pruned.
    """

    def __init__(self, model: spec.Unigram, request: Request, least: int) -> None:
        words = request.words
        characters = words.characters()
        self._characters = np.array([0, *map(ord, characters)], np.int32)
        symbol_of = np.zeros(unicode.CODE_POINTS, np.int32)
        symbol_of[self._characters[1:]] = np.arange(1, len(self._characters))
        symbols = symbol_of[words.code_points]
        first, self._weights = _stretches(symbols, request, model, characters)
        known = set(characters)
        self._is_new_character = np.isin(
            self._characters, [ord(c) for c in model.pieces[request.old_limit :]]
        )
        old = {
            piece: piece_id
            for piece_id, piece in enumerate(model.pieces[: request.old_limit])
            if 0 < len(piece) <= LONGEST_PIECE
            and known.issuperset(piece)
            and piece_id not in model.unmatched
        }
        # The old pieces follow the words, as words that never occur.
        listed = ModelWords(Batch.from_strings(list(old)), np.zeros(len(old), np.int64))
        first = np.append(first, listed.first[1:] + len(symbols))
        self._text = np.insert(np.append(symbols, symbol_of[listed.code_points]), first[1:], END)
        first = (first + np.arange(len(first))).astype(np.int32)
        self._first = first[: len(self._weights) + 1]

        search = kernels.start_search(
            self._text, first, np.append(self._weights, listed.counts), least
        )
        with ProgressBar("Finding seeds", None, " characters") as bar:
            while kernels.find_seeds(search, _PLACES_PER_CALL):
                bar.update(_PLACES_PER_CALL)
        found = search.used[kernels.FOUND]
        self.pieces, self._longest = search.pieces[:found], search.longest
        self.counts: Floats = search.counts[:found].astype(np.float64)
        self._old_scores = np.full(found, np.nan)
        self._old_scores[self._longest[first[len(self._weights) : -1]]] = model.scores[
            list(old.values())
        ]

    def optional_count(self) -> int:
        return int(np.count_nonzero(self._is_optional()))

    def scores(self) -> Floats:
        """Log probabilities, lowered to the old pieces' scale.

        A multilingual vocabulary gives one language a small part of its probability. Pieces that
        took all of it would split the words that are old pieces already.
        """
        scores = np.log(np.maximum(self.counts, _LEAST_COUNT) / max(self.counts.sum(), 1))
        is_old = ~np.isnan(self._old_scores)
        if (gaps := (self._old_scores - scores)[is_old & (self.counts >= 1)]).size:
            scores += min(np.median(gaps), 0)
        return np.where(is_old, self._old_scores, np.round(scores / _SCORE_STEP) * _SCORE_STEP)

    def estimate(self) -> None:
        """One step of EM."""
        self._set_probabilities()

        def expect(bounds: tuple[int, int]) -> Longs:
            start, stop = bounds
            counts = np.zeros(len(self.pieces), np.int64)
            first, weights = self._first[start : stop + 1], self._weights[start:stop]
            kernels.expect_counts(
                self.pieces, self._longest, first, weights, kernels.new_paths(), counts
            )
            return counts

        places = int(self._first[-1])
        calls = max(places // _PLACES_PER_CALL + 1, thread_count())
        bounds = np.searchsorted(self._first, np.arange(calls + 1) * places // calls).tolist()
        self.counts = np.divide(sum(ordered_map(expect, pairwise(bounds))), UNIT)

    def savings(self) -> Floats:
        """By piece: how many more tokens the corpus would take without it."""
        self._set_probabilities()
        substitutes = np.empty(len(self.pieces), np.int64)
        kernels.count_substitutes(self.pieces, self._longest, kernels.new_paths(), substitutes)
        return self.counts * (substitutes - 1)

    def prune(self, worth: Floats, size: int) -> None:
        """Keeps at most `size` of the optional pieces, those of most worth."""
        is_optional = self._is_optional()
        optional = np.flatnonzero(is_optional & (worth > 0))
        is_kept = ~is_optional & (self.counts > 0) | (self.pieces["length"] == 1)
        is_kept[optional[np.argsort(-worth[optional], kind="stable")[:size]]] = True
        # By piece, its longest prefix that is kept. The last entry is for NONE.
        kept = np.append(np.where(is_kept, np.arange(len(is_kept)), self.pieces["shorter"]), NONE)
        for _ in range(LONGEST_PIECE.bit_length() - 1):
            kept = kept[kept]
        numbers = np.append(np.cumsum(is_kept) - 1, NONE).astype(np.int32)[kept]
        self.pieces, self.counts = self.pieces[is_kept], self.counts[is_kept]
        self._old_scores = self._old_scores[is_kept]
        self.pieces["shorter"] = numbers[self.pieces["shorter"]]
        self._longest = numbers.take(self._longest)

    def have_script(self) -> Flags:
        """By piece: False if it has only signs that all scripts share, as `).` does.

        In a corpus that is mostly such signs, all are True.
        """
        script_of, names = unicode.scripts()
        is_own = ~np.isin(names, ["Common", "Inherited"])[script_of[self._characters]]
        before = np.append(0, np.cumsum((is_own | self._is_new_character)[self._text]))
        starts, lengths = self.pieces["start"], self.pieces["length"]
        has_script = before[starts + lengths] > before[starts]
        is_rare = (
            2 * self.counts[has_script & (lengths == 1)].sum() < self.counts[lengths == 1].sum()
        )
        return has_script | is_rare

    def spelled(self) -> list[str]:
        places = self.pieces["start"][:, None] + np.arange(LONGEST_PIECE)
        text = self._characters[self._text.take(places, mode="clip")].tobytes().decode("utf-32-le")
        starts = range(0, len(text), LONGEST_PIECE)
        return [
            text[a : a + n] for a, n in zip(starts, self.pieces["length"].tolist(), strict=True)
        ]

    def _is_optional(self) -> Flags:
        return np.isnan(self._old_scores) & (self.pieces["length"] > 1)

    def _set_probabilities(self) -> None:
        self.pieces["probability"] = np.exp(self.scores().clip(_LOWEST_SCORE, 0))


def _stretches(
    symbols: Ints, request: Request, model: spec.Unigram, characters: list[str]
) -> tuple[Ints, Longs]:
    """The words, divided wherever no piece may reach across: their `first`, and their counts."""
    known = set(model.pieces)
    tokens = [None, *(character if character in known else None for character in characters)]
    words = request.words
    return request.boundaries.divide(symbols, words.first, words.counts, tokens, LONGEST_WORD)
