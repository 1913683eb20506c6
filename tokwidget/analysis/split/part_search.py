"""Finds the parts of a batch's documents.

A part's tokens can differ from those that its text has inside the document, so only a count of the
part alone decides whether it fits. Only its first and last chunk can differ, so running counts of
the document give the rest, and serve to narrow the search.

Each part starts where the one before it ends, but counting is fast only for many texts at once.
So each round guesses a chain of parts for each document, and then finds the true end of them all.
After a wrong guess the chain soon meets a guessed place again, whose part is then known.

Here each word is a token, and a part has 2 to 4 of them. The first ends early, with its line:

>>> import tokwidget as tw
>>> from tokwidget.tokenizer import internals
>>> encoder = internals(tw.load("numbers-bpe")).pipeline.bulk
>>> text = "one two\\nsix ten one two six"
>>> parts = find_parts(encoder, Batch.from_strings([text]), Sizes(half=2, most=4, overlap=0))
>>> [text[start:end] for start, end in zip(parts.starts, parts.ends)]
['one two\\n', 'six ten one two ', 'six']
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tokwidget.analysis.split.boundary_ranks import markdown_spans, rank_boundaries
from tokwidget.kernels import boundaries
from tokwidget.kernels.boundaries import CHARACTER, GRAPHEME, NONE, PUNCTUATION, Sizes
from tokwidget.kernels.memory import Ints
from tokwidget.pipeline.bulk.encoder import BulkEncoder
from tokwidget.pipeline.text.batch import Batch, batch_bounds

# A batch may make this many guesses at first, besides one chain through each document, and so many
# more for each part that is settled.
_FIRST_GUESSES, _GUESSES_PER_PART = 256, 3
# The tokens that a text may have alone, beyond those of the chunks that it touches.
_EDGE_TOKENS = 4
_AIMED_PROBES = 4
_SAMPLED_CHUNKS = 64

# From places, and a second place for each, to the tokens of the text between them.
Count = Callable[[Ints, Ints], Ints]


class Prefix(NamedTuple):
    """What stands before each part. Sizes and counts leave out the tokens that it usually has."""

    text: bytes = b""
    tokens: int = 0


NO_PREFIX = Prefix()


class Parts(NamedTuple):
    """Places are bytes of the batch."""

    documents: Ints
    # Where the part before it ends. Without overlap, that is its start.
    afters: Ints
    starts: Ints
    ends: Ints
    # Above the limit if not even the first character fits.
    tokens: Ints

    def at(self, which: np.ndarray) -> "Parts":
        return Parts(*(column[which] for column in self))

    @classmethod
    def joined(cls, several: "list[Parts]") -> "Parts":
        """In the order of the text."""
        parts = cls(*map(np.concatenate, zip(*several, strict=True)))
        return parts.at(np.lexsort((parts.afters, parts.documents)))


def gathered(batch: Batch, starts: Ints, ends: Ints, prefix: bytes = b"") -> Batch:
    """These spans of the text, each after the prefix, as documents."""
    offsets = np.zeros(len(starts) + 1, np.int32)
    np.cumsum(ends - starts + len(prefix), out=offsets[1:])
    text = np.empty(offsets[-1] + 8, np.uint8)
    boundaries.gather_spans(batch.text, starts, ends, np.frombuffer(prefix, np.uint8).copy(), text)
    return Batch(text[:-8], offsets)


def gathered_batches(
    batch: Batch, starts: Ints, ends: Ints, prefix: bytes = b""
) -> Iterator[tuple[int, Batch]]:
    """The same in batches of the usual size, each with the number of its first span."""
    for first, stop in batch_bounds(np.cumsum(ends - starts + len(prefix), dtype=np.int64)):
        yield first, gathered(batch, starts[first:stop], ends[first:stop], prefix)


def find_parts(
    encoder: BulkEncoder, batch: Batch, sizes: Sizes, prefix: Prefix = NO_PREFIX
) -> Parts:
    search = _PartSearch(encoder, batch, sizes, prefix)
    parts = search.parts()
    while sizes.overlap:
        # After a very short part, the next one's overlap may hold all of it.
        later_starts = np.minimum.accumulate(parts.starts[::-1])[::-1]
        is_held = np.append(later_starts[1:] <= parts.starts[:-1], False)[: len(parts.starts)]
        parts = parts.at(~is_held | (parts.starts == parts.ends) | (parts.tokens > sizes.most))
        # The next then repeats less text, which may yet be more tokens: half of an unknown word is
        # known. In that rare case, its own text is split again without overlap.
        afters = np.maximum(np.append(np.int32(0), parts.ends[:-1]), parts.starts)
        wrong = np.flatnonzero((parts.starts < afters) & (afters != parts.afters))
        wrong = wrong[search.count(parts.starts[wrong], afters[wrong]) > sizes.overlap]
        if not len(wrong):
            break
        own = gathered(batch, afters[wrong], parts.ends[wrong])
        again = _PartSearch(encoder, own, sizes._replace(overlap=0), prefix).parts()
        shifts = (afters[wrong] - own.offsets[:-1])[again.documents]
        again = Parts(
            parts.documents[wrong][again.documents],
            again.afters + shifts,
            again.starts + shifts,
            again.ends + shifts,
            again.tokens,
        )
        parts = Parts.joined([parts.at(np.delete(np.arange(len(afters)), wrong)), again])
    return parts


class _PartSearch:
    def __init__(self, encoder: BulkEncoder, batch: Batch, sizes: Sizes, prefix: Prefix) -> None:
        self._encoder, self._batch, self._sizes, self._prefix = encoder, batch, sizes, prefix
        places, totals, first = encoder.running_counts(batch)
        self._counts = boundaries.RunningCounts(places, totals)
        self._lengths = np.diff(totals[first])
        if prefix.text:
            self._lengths = self._count_part(batch.offsets[:-1], batch.offsets[1:])
        if (self._lengths > sizes.most).any():
            self._ranks = rank_boundaries(batch)
            starts, ends = markdown_spans(batch, self._ranks)
            fits = self._count_part(starts, ends) <= sizes.most
            boundaries.close_spans(starts[fits], ends[fits], self._ranks)
            self._for_guesses = self._by_word_starts(first)

    def _by_word_starts(self, first: Ints) -> tuple[boundaries.RunningCounts, Sizes]:
        """A chunk starts before a space and a part after it, so a part may end in one more token.

        In a text without sentences, a guess that is off by that token is of no use.
        """
        (places, totals), (half, most, overlap) = self._counts, self._sizes
        longest = self._lengths.argmax()
        inner = places[first[longest] + 1 : first[longest + 1]][:_SAMPLED_CHUNKS]
        space = inner[self._batch.text[inner] == ord(" ")][:1]
        cost = int(self._count_chunks(space, space + 1, 0).sum())
        sizes = Sizes(half, max(most - cost, 1), overlap and max(overlap - cost, 1))
        return boundaries.RunningCounts(places + 1, totals), sizes

    def parts(self) -> Parts:
        most, size = self._sizes.most, len(self._batch)
        starts, ends = self._batch.offsets[:-1], self._batch.offsets[1:]
        fits = self._lengths <= most
        found = [
            Parts(np.arange(size, dtype=np.int32), starts, starts, ends, self._lengths).at(fits)
        ]
        known, cursors = found[0].at(np.empty(0, np.int32)), np.where(fits, ends, starts)
        credits = _FIRST_GUESSES // max(size - fits.sum(), 1) + self._lengths // self._sizes.half
        while (is_open := cursors < ends).any():
            allowances = (np.maximum(credits, 1) * is_open).astype(np.int32)
            settled = np.zeros(len(known.afters), np.bool_)
            guesses = np.empty((allowances.sum(), 4), np.int32)
            count = boundaries.follow_chains(
                self._ranks,
                *self._for_guesses,
                boundaries.Chains(self._batch.offsets, cursors, allowances),
                known.afters,
                known.ends,
                settled,
                guesses,
            )
            found.append(known.at(settled))
            if not count:
                break
            new = self._true_parts(*guesses[:count].T.copy())
            credits += _GUESSES_PER_PART * np.bincount(found[-1].documents, minlength=size)
            credits -= np.bincount(new.documents, minlength=size)
            known = Parts.joined([known.at(known.afters >= cursors[known.documents]), new])
        return Parts.joined(found)

    def _true_parts(self, documents: Ints, afters: Ints, starts: Ints, guesses: Ints) -> Parts:
        """The part that follows each of the places `afters`, given a guess of its start and end."""
        half, most, overlap = self._sizes
        places, totals = self._counts
        last = self._batch.offsets[documents + 1]
        starts = self._overlap_starts(documents, afters, starts) if overlap else afters.copy()

        # A part overflows if the chunks that it holds whole do, and is short if all it touches are.
        chunks = np.searchsorted(places, starts, "right").astype(np.int32)
        far = np.minimum(_place_above(self._counts, totals[chunks] + most), last + 1)
        count = self._count_part
        far = self._tightened(count, starts, guesses - starts, np.maximum(far, afters), most)
        short = np.searchsorted(totals, totals[chunks - 1] + (half - _EDGE_TOKENS)) - 1
        near = np.minimum(places[np.maximum(short, 0)], np.minimum(guesses - 1, far - 2))
        near = np.maximum(near, afters)
        ends, tokens = self._search(count, starts, near, guesses, far, GRAPHEME, half, most)

        # Before a grapheme or a span that is too long for the room that is left, the part is less
        # than half full. If that leaves it nothing new, the overlap goes, and then the grapheme.
        for origins, least in ((starts, GRAPHEME), (afters, GRAPHEME), (afters, CHARACTER)):
            if (lacking := ends == NONE).any():
                starts[lacking] = own = origins[lacking]
                near, aims = afters[lacking], guesses[lacking]
                far = self._tightened(count, own, aims - own, last[lacking] + 1, most)
                found = self._search(
                    count, own, near, near, np.maximum(far, near), least, half, most
                )
                ends[lacking], tokens[lacking] = found
        lacking = ends == NONE
        ends[lacking], tokens[lacking] = last[lacking], most + 1
        return Parts(documents, afters, starts, ends, tokens)

    def _overlap_starts(self, documents: Ints, afters: Ints, guesses: Ints) -> Ints:
        """The same search, backwards. It goes into a word only if the part before ended in one."""
        overlap = self._sizes.overlap
        first = self._batch.offsets[documents]
        far = self._tightened(self.count, afters, guesses - afters, first, overlap)
        least = np.clip(self._ranks[afters], GRAPHEME, PUNCTUATION)
        half = (overlap + 1) // 2
        starts, _ = self._search(self.count, afters, afters, guesses, far, least, half, overlap)
        return np.where(starts == NONE, afters, starts)

    def _search(
        self,
        count: Count,
        origins: Ints,
        near: Ints,
        targets: Ints,
        far: Ints,
        least: int | np.ndarray,
        half: int,
        most: int,
    ) -> tuple[Ints, Ints]:
        """For each origin, the farthest of the best boundaries at `half` to `most` tokens from it.

        Returns it, or `NONE`, and those tokens. It lies strictly between `near` and `far`, and has
        the rank `least` or more. If none is as far as `half`, it is the farthest that fits.
        """
        found, tokens = np.full((2, len(origins)), NONE, np.int32)
        near, targets, far = near.copy(), targets.copy(), far.copy()
        least = np.full(len(origins), least, np.int32)
        going, attempts = np.arange(len(origins)), 0
        while True:
            probes = np.empty(len(going), np.int32)
            own = near[going], targets[going], far[going], least[going]
            boundaries.best_boundaries(self._ranks, *own, probes)
            going, probes = going[probes != NONE], probes[probes != NONE]
            if not len(going):
                return found, tokens
            counts = count(origins[going], probes)
            fits = counts <= most
            far[going[~fits]] = probes[~fits]
            near[going[fits]] = found[going[fits]] = probes[fits]
            tokens[going[fits]] = counts[fits]
            is_full = fits & (counts >= half)
            least[going[is_full]] = self._ranks[probes[is_full]]
            attempts += 1
            if attempts < _AIMED_PROBES or attempts % 2:
                aims = origins[going] + (probes - origins[going]) * ((most + 0.5) / (counts + 0.01))
                targets[going] = np.clip(aims, 0, len(self._ranks))
            else:
                targets[going] = (near[going] + far[going]) // 2

    def _tightened(self, count: Count, origins: Ints, reach: Ints, far: Ints, most: int) -> Ints:
        """`far`, or a nearer place at which the text from the origin has over `most` tokens.

        Without it, each part of a long text that has no spaces would search all the rest.
        """
        far, signs = far.astype(np.int32), np.sign(far - origins)
        distances = 2 * np.abs(reach.astype(np.int64)) + 64
        while len(going := np.flatnonzero(np.abs(far - origins) > distances + 4)):
            probes = (origins + signs * distances)[going].astype(np.int32)
            while (is_inside := self._ranks[probes] == 0).any():
                probes -= is_inside
            overflows = count(origins[going], probes) > most
            far[going[overflows]] = probes[overflows]
            distances *= 2
        return far

    def _count_part(self, starts: Ints, ends: Ints) -> Ints:
        return self.count(starts, ends, self._prefix.text) - self._prefix.tokens

    def count(self, origins: Ints, others: Ints, prefix: bytes = b"") -> Ints:
        """The tokens of the text between each two places, encoded alone after the prefix."""
        starts, ends = np.minimum(origins, others), np.maximum(origins, others)
        if not len(starts):
            return starts
        places, totals = self._counts
        second, last = np.searchsorted(places, starts, "right"), np.searchsorted(places, ends) - 1
        has_two = second <= last
        second, last = second[has_two], last[has_two]
        first_ends = ends.copy()
        first_ends[has_two] = places[second]
        if prefix:
            heads = gathered_batches(self._batch, starts, first_ends, prefix)
            counts = np.concatenate([starts[:0], *(self._encoder.count(own) for _, own in heads)])
            tails = self._count_chunks(places[last], ends[has_two], 0)
        else:
            edges = np.append(starts, places[last]), np.append(first_ends, ends[has_two])
            both = self._count_chunks(*edges, len(starts))
            counts, tails = both[: len(starts)], both[len(starts) :]
        counts[has_two] += totals[last] - totals[second] + tails
        return counts

    def _count_chunks(self, starts: Ints, ends: Ints, openers: int) -> Ints:
        """The first `openers` of these chunks start a text, and the others follow a chunk."""
        counts = np.empty(len(starts), np.int32)
        for first, chunks in gathered_batches(self._batch, starts, ends):
            counted = self._encoder.count_chunks(chunks, max(openers - first, 0))
            counts[first : first + len(chunks)] = counted
        return counts


def _place_above(counts: boundaries.RunningCounts, totals: Ints) -> Ints:
    """The first place before which the text has more tokens, or one beyond the text's end."""
    found = np.searchsorted(counts.totals, totals, "right")
    return counts.places.take(found, mode="clip") + (found == len(counts.places))
