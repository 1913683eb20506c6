"""Where paragraphs, lines, sentences and words end, in any script, and what Markdown joins.

White space stays with the text before it. The higher a rank, the better a place to split:

>>> batch = Batch.from_strings(["Hi. Go, e.g. on"])
>>> ranks = rank_boundaries(batch)
>>> [place for place, rank in enumerate(ranks) if rank == SENTENCE]
[4]
>>> [place for place, rank in enumerate(ranks) if rank == WORD]
[8, 13]
"""

import enum
import functools
import itertools

import numpy as np

from tokwidget import unicode
from tokwidget.kernels import boundaries
from tokwidget.kernels.boundaries import (
    GRAPHEME,
    LINE,
    PARAGRAPH,
    PUNCTUATION,
    RANK_BITS,
    SENTENCE,
    WORD,
)
from tokwidget.kernels.memory import Bytes, Ints
from tokwidget.pipeline.text.batch import Batch

_UNSPACED_SCRIPTS = ("han", "hiragana", "katakana", "thai", "lao", "khmer", "myanmar")


class Prose(enum.IntEnum):
    """The kind of a grapheme's first character or, as a state, of the text so far."""

    SYMBOL = 0
    LETTER = enum.auto()
    SMALL_LETTER = enum.auto()
    # Of a script that has no spaces between its words.
    UNSPACED = enum.auto()
    SPACE = enum.auto()
    NEWLINE = enum.auto()
    # Ends a sentence if a space follows, as "?" does.
    STOP = enum.auto()
    # Likewise, but not before a small letter.
    FULL_STOP = enum.auto()
    # Ends a sentence without a space, as "。" does.
    WIDE_STOP = enum.auto()
    # Ends a word without a space, as "，" does.
    PAUSE = enum.auto()
    CLOSER = enum.auto()
    # The rest are only states.
    SPACE_AFTER_STOP = enum.auto()
    SPACE_AFTER_FULL_STOP = enum.auto()
    INDENT = enum.auto()
    BLANK_LINE = enum.auto()


def rank_boundaries(batch: Batch) -> Bytes:
    """The rank of the boundary before each byte, and at the end."""
    ranks = np.zeros(len(batch.text) + 1, np.uint8)
    boundaries.rank_boundaries(batch.text, batch.offsets, _tables(), ranks)
    return ranks


def markdown_spans(batch: Batch, ranks: Bytes) -> tuple[Ints, Ints]:
    """The starts and ends of what should stay whole. Also raises the ranks before headings."""
    is_start = np.zeros(len(ranks), np.bool_)
    np.equal(batch.text, ord("\n"), out=is_start[1:])
    is_start[batch.offsets] = True
    lines = np.flatnonzero(is_start).astype(np.int32)
    spans = np.empty((len(lines), 2), np.int32)
    starts, ends = spans[: boundaries.find_markdown(batch.text, lines, ranks, spans)].T.copy()
    return starts, ends


def _rank(state: Prose, following: Prose) -> int:
    if state in (Prose.NEWLINE, Prose.BLANK_LINE):
        return LINE if state == Prose.NEWLINE else PARAGRAPH
    if following in (Prose.SPACE, Prose.NEWLINE):
        return PUNCTUATION
    if state == Prose.SPACE_AFTER_FULL_STOP:
        return WORD if following == Prose.SMALL_LETTER else SENTENCE
    if state in (Prose.SPACE_AFTER_STOP, Prose.SPACE, Prose.INDENT):
        return SENTENCE if state == Prose.SPACE_AFTER_STOP else WORD
    if following in (Prose.STOP, Prose.FULL_STOP, Prose.WIDE_STOP, Prose.PAUSE, Prose.CLOSER):
        return GRAPHEME
    if state in (Prose.WIDE_STOP, Prose.PAUSE):
        return SENTENCE if state == Prose.WIDE_STOP else WORD
    return GRAPHEME if {state, following} <= {Prose.LETTER, Prose.SMALL_LETTER} else PUNCTUATION


def _next_state(state: Prose, following: Prose) -> Prose:
    is_line_blank = state in (Prose.NEWLINE, Prose.INDENT, Prose.BLANK_LINE)
    if following == Prose.NEWLINE and is_line_blank:
        return Prose.BLANK_LINE
    if following == Prose.SPACE and is_line_blank:
        return Prose.INDENT
    if following == Prose.SPACE and state in (Prose.STOP, Prose.WIDE_STOP, Prose.SPACE_AFTER_STOP):
        return Prose.SPACE_AFTER_STOP
    if following == Prose.SPACE and state in (Prose.FULL_STOP, Prose.SPACE_AFTER_FULL_STOP):
        return Prose.SPACE_AFTER_FULL_STOP
    if following == Prose.CLOSER and state in (Prose.STOP, Prose.FULL_STOP, Prose.WIDE_STOP):
        return state
    return following


@functools.cache
def _tables() -> boundaries.Tables:
    kinds = np.full(unicode.CODE_POINTS, Prose.SYMBOL, np.uint8)
    # A later row overrides an earlier one. Each has Unicode properties and single characters.
    rows = [
        (Prose.LETTER, ["gc=l", "gc=m", "gc=n"], "\xa0\u2007\u202f"),
        (Prose.SMALL_LETTER, ["gc=ll"], ""),
        # Its letters are all small, and start sentences too.
        (Prose.LETTER, ["sc=georgian"], ""),
        (Prose.UNSPACED, [f"sc={script}" for script in _UNSPACED_SCRIPTS], ""),
        (Prose.SPACE, ["wb=wsegspace"], "\t"),
        (Prose.NEWLINE, ["wb=newline"], "\r\n"),
        (Prose.CLOSER, ["gc=pe", "gc=pf"], "\"'*"),
        (Prose.STOP, ["sentenceterminal"], "…\u037e"),
        (Prose.FULL_STOP, [], "."),
        (Prose.WIDE_STOP, [], "。｡！？།။។"),
        (Prose.PAUSE, [], "，、；：་፡\u200b"),
    ]
    for kind, properties, characters in rows:
        for name in properties:
            ranges = unicode.property_ranges(name)
            assert ranges is not None
            for first, last in ranges.tolist():
                kinds[first : last + 1] = kind
        kinds[list(map(ord, characters))] = kind
    steps = np.zeros((len(Prose), 1 << RANK_BITS), np.uint8)
    for state, kind in itertools.product(Prose, Prose):
        steps[state, kind] = _next_state(state, kind) << RANK_BITS | _rank(state, kind)
    return boundaries.Tables(*unicode.grapheme_automaton(), kinds, steps.ravel())
