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


class Kind(enum.IntEnum):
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


def _rank(state: Kind, following: Kind) -> int:
    if state in (Kind.NEWLINE, Kind.BLANK_LINE):
        return LINE if state == Kind.NEWLINE else PARAGRAPH
    if following in (Kind.SPACE, Kind.NEWLINE):
        return PUNCTUATION
    if state == Kind.SPACE_AFTER_FULL_STOP:
        return WORD if following == Kind.SMALL_LETTER else SENTENCE
    if state in (Kind.SPACE_AFTER_STOP, Kind.SPACE, Kind.INDENT):
        return SENTENCE if state == Kind.SPACE_AFTER_STOP else WORD
    if following in (Kind.STOP, Kind.FULL_STOP, Kind.WIDE_STOP, Kind.PAUSE, Kind.CLOSER):
        return GRAPHEME
    if state in (Kind.WIDE_STOP, Kind.PAUSE):
        return SENTENCE if state == Kind.WIDE_STOP else WORD
    return GRAPHEME if {state, following} <= {Kind.LETTER, Kind.SMALL_LETTER} else PUNCTUATION


def _next_state(state: Kind, following: Kind) -> Kind:
    is_line_blank = state in (Kind.NEWLINE, Kind.INDENT, Kind.BLANK_LINE)
    if following == Kind.NEWLINE and is_line_blank:
        return Kind.BLANK_LINE
    if following == Kind.SPACE and is_line_blank:
        return Kind.INDENT
    if following == Kind.SPACE and state in (Kind.STOP, Kind.WIDE_STOP, Kind.SPACE_AFTER_STOP):
        return Kind.SPACE_AFTER_STOP
    if following == Kind.SPACE and state in (Kind.FULL_STOP, Kind.SPACE_AFTER_FULL_STOP):
        return Kind.SPACE_AFTER_FULL_STOP
    if following == Kind.CLOSER and state in (Kind.STOP, Kind.FULL_STOP, Kind.WIDE_STOP):
        return state
    return following


@functools.cache
def _tables() -> boundaries.Tables:
    kinds = np.full(unicode.CODE_POINTS, Kind.SYMBOL, np.uint8)
    # A later row overrides an earlier one. Each has Unicode properties and single characters.
    rows = [
        (Kind.LETTER, ["gc=l", "gc=m", "gc=n"], "\xa0\u2007\u202f"),
        (Kind.SMALL_LETTER, ["gc=ll"], ""),
        # Its letters are all small, and start sentences too.
        (Kind.LETTER, ["sc=georgian"], ""),
        (Kind.UNSPACED, [f"sc={script}" for script in _UNSPACED_SCRIPTS], ""),
        (Kind.SPACE, ["wb=wsegspace"], "\t"),
        (Kind.NEWLINE, ["wb=newline"], "\r\n"),
        (Kind.CLOSER, ["gc=pe", "gc=pf"], "\"'*"),
        (Kind.STOP, ["sentenceterminal"], "…\u037e"),
        (Kind.FULL_STOP, [], "."),
        (Kind.WIDE_STOP, [], "。｡！？།။។"),
        (Kind.PAUSE, [], "，、；：་፡\u200b"),
    ]
    for kind, properties, characters in rows:
        for name in properties:
            ranges = unicode.property_ranges(name)
            assert ranges is not None
            for first, last in ranges.tolist():
                kinds[first : last + 1] = kind
        kinds[list(map(ord, characters))] = kind
    steps = np.zeros((len(Kind), 1 << RANK_BITS), np.uint8)
    for state, kind in itertools.product(Kind, Kind):
        steps[state, kind] = _next_state(state, kind) << RANK_BITS | _rank(state, kind)
    return boundaries.Tables(*unicode.grapheme_automaton(), kinds, steps.ravel())
