"""Where our tables and the references find a pattern's matches."""

import functools
import itertools
import os

import numpy as np
import tiktoken
import tokenizers

from tokwidget import unicode
from tokwidget.patterns import SlowPattern

MARK = "\ue000"


@functools.cache
def probe_characters():
    """Every code point if TOKWIDGET_LONG_TESTS is set.

    Otherwise the long stretches of ideographs, private use and nothing are thinned out.
    """
    keep = np.ones(unicode.CODE_POINTS, bool)
    if not os.environ.get("TOKWIDGET_LONG_TESTS"):
        keep[0x20100:0x2F800] = keep[0x2FB00:0xE0000] = keep[0xE0200:] = False
        keep[::256] = keep[255::256] = True
    keep[0xD800:0xE000] = False
    return "".join(map(chr, np.flatnonzero(keep)))


def scan(compiled, text):
    """All matches, by the plainest reading of the tables."""
    if isinstance(compiled, SlowPattern):
        return compiled.spans(text)
    edge = len(compiled.starts) - 1
    classes = [*compiled.classes[list(map(ord, text))].tolist(), edge]
    spans, start = [], 0
    while start <= len(text):
        state, end, at = compiled.starts[classes[start - 1]], None, start
        while state:
            if compiled.accepts[state, classes[at]]:
                end = at
            state = compiled.transitions[state, classes[at]]
            at += 1
        if end is not None and (start < end or not spans or spans[-1][1] < end):
            spans.append((start, end))
        start = max(end or 0, start + 1)
    return spans


class Oniguruma:
    """The text with a mark for each match, and the pieces between all the cuts."""

    syntax = "oniguruma"

    def __init__(self, source):
        pattern = tokenizers.Regex(source)
        self._replace = tokenizers.normalizers.Replace(pattern, MARK)
        self._split = tokenizers.pre_tokenizers.Split(pattern, "isolated")

    def observe(self, text):
        pieces = [span for _, span in self._split.pre_tokenize_str(text)]
        return self._replace.normalize_str(text), pieces

    @staticmethod
    def predict(text, spans):
        edges = [0, *itertools.chain.from_iterable(spans), len(text)]
        gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        return MARK.join(gaps), list(itertools.pairwise(sorted(set(edges))))


class FancyRegex:
    """The matches that are not empty, from an encoding in which every substring is a token."""

    syntax = "fancy_regex"

    def __init__(self, source, texts):
        pieces = {
            text[start:end].encode()
            for text in texts
            for start, end in itertools.combinations(range(len(text) + 1), 2)
        }
        ranks = {piece: rank for rank, piece in enumerate([b"", *pieces])}
        self._encoding = tiktoken.Encoding(
            "substrings", pat_str=source, mergeable_ranks=ranks, special_tokens={}
        )

    def observe(self, text):
        return [self._encoding.decode([id]) for id in self._encoding.encode_ordinary(text) if id]

    @staticmethod
    def predict(text, spans):
        return [text[start:end] for start, end in spans if start < end]
