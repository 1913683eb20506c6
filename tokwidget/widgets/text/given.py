"""Ids and values that were given in Python: a text for the ids, and colours for the values."""

import codecs
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tokwidget.analysis.diff import starts_words_unmarked
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.pipeline.output.results import Trace
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.widgets.chips import chip, chip_line
from tokwidget.widgets.markup import Element, muted
from tokwidget.wording import quoted

NO_VALUE = "transparent"
_BLUE, ORANGE = "60,125,255", "245,125,20"
_FAINTEST, _STRONGEST, _INFINITE = 0.06, 0.6, 0.9
# Each label's hue is a golden angle on from the last, so that no two are alike.
_FIRST_HUE, _HUE_STEP = 255, 137.5
_MAX_LABELS = 40
_IGNORED_ID = -100
# The BIO scheme and its variants. The first token of an entity is the strongest.
_ENTITY_PREFIX = re.compile(r"\A([BIESLU])-(?=.)")
_PREFIX_ALPHAS = {"S": 0.6, "U": 0.6, "B": 0.5, "E": 0.34, "L": 0.34, "I": 0.22}


def one_per_token(items: Any, argument: str) -> list[Any]:
    """A list, array, Series or tensor as a list of Python values."""
    plain = items.tolist() if hasattr(items, "tolist") else items
    if isinstance(plain, str | bytes | dict | set) or not isinstance(plain, Iterable):
        raise TypeError(f"{argument} must be a list, not {type(items).__name__}.")
    plain = [item.tolist() if hasattr(item, "tolist") else item for item in plain]
    if any(isinstance(item, list | tuple) for item in plain):
        raise TokwidgetError(
            f"{argument} has a list in each place, and a view takes one item per token. "
            f"For a batch, pass one row, such as {argument}[0]."
        )
    return plain


def checked_ids(tok: Tokenizer, given: Any) -> list[int]:
    ids = one_per_token(given, "ids")
    tokens = internals(tok).vocabulary.tokens
    for position, id in enumerate(ids):
        if not isinstance(id, Integral) or isinstance(id, bool):
            raise TypeError(f"ids must be integers, but ids[{position}] is {id!r:.40}.")
        if not 0 <= int(id) < len(tokens) or tokens[int(id)] is None:
            way_out = "Leave such ids out" if id < 0 else "Use the tokenizer that made these ids"
            raise TokwidgetError(
                f"ids[{position}] is {id}, and {tok.name} has no token with that id: "
                f"its ids run from 0 to {len(tokens) - 1:,}. {way_out}."
            )
    return ids


def trace_ids(tok: Tokenizer, ids: list[int]) -> tuple[str, Trace]:
    """The tokens' texts joined, and their spans. The bytes of one character each span all of it."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    parts, offsets, length = [], [], 0
    for gap, data in _spelled(tok, ids):
        if not b"\x80" <= data[:1] < b"\xc0":
            # Only a continuation byte can complete the character that is under way.
            parts.append(decoder.decode(gap, final=True))
            length += len(parts[-1])
        start = length
        parts.append(decoder.decode(data))
        length += len(parts[-1])
        offsets.append((start, length + bool(decoder.getstate()[0])))
    text = "".join(parts) + decoder.decode(b"", final=True)
    stored = internals(tok).vocabulary.tokens
    return text, Trace(
        ids=ids,
        tokens=[stored[id] or "" for id in ids],
        offsets=offsets,
        word_ids=list(range(len(ids))),
        inserted=[False] * len(ids),
        prefixed=[False] * len(ids),
        fates=np.zeros(len(text), np.uint8),
        is_space=np.zeros(len(text), np.bool_),
        dropped_by=np.zeros(len(text), np.int16),
        changed_by=np.full(len(text), -1, np.int16),
        stages=[],
    )


def _spelled(tok: Tokenizer, ids: list[int]) -> Iterator[tuple[bytes, bytes]]:
    """Each token's bytes, and before them the space that WordPiece does not store."""
    vocabulary, is_spaced = internals(tok).vocabulary, starts_words_unmarked(tok)
    for index, id in enumerate(ids):
        continues = vocabulary.spelling.affixes(vocabulary.tokens[id] or "")[0]
        yield b" " * (is_spaced and index > 0 and not continues), vocabulary.token_bytes(id)


def findings_on_ids(tok: Tokenizer, text: str, ids: list[int]) -> Iterator[Finding]:
    """Where decoding gives another text than the one shown, or encoding other ids."""
    decoded = tok.decode(ids, skip_special_tokens=False)
    if decoded.strip(" ") != text.strip(" "):
        said = f"The tokens stand side by side here. Decoding tidies them into {quoted(decoded)}."
        yield Finding("tidied", "remark", said)
    try:
        again = tok.encode(decoded, add_special_tokens=False).ids
    except TokwidgetError:
        return
    if again != ids:
        pairs = enumerate(zip(ids, again, strict=False))
        first = next((i for i, (a, b) in pairs if a != b), min(len(ids), len(again)))
        yield Finding(
            "other_ids",
            "remark",
            f"Encoding the decoded text gives other ids, from ids[{first}] on: "
            f"{len(again):,} in place of these {len(ids):,}.",
        )


class Values(NamedTuple):
    """By token, a text for its hover, a shorter one for its chip, and a CSS colour."""

    texts: list[str | None]
    labels: list[str | None]
    colours: list[str]
    legend: Element

    def part(self, tokens: slice) -> "Values":
        return Values(self.texts[tokens], self.labels[tokens], self.colours[tokens], self.legend)


def shade(colour: str, strength: float) -> str:
    """`colour` is red, green and blue. `strength` runs from 0 to 1."""
    return f"rgba({colour},{_FAINTEST + strength * (_STRONGEST - _FAINTEST):.2f})"


def coloured(given: Any) -> Values:
    values = [None if pd.isna(value) else value for value in one_per_token(given, "values")]
    present = [value for value in values if value is not None]
    if present and all(isinstance(v, Real) and not isinstance(v, bool) for v in present):
        if not _are_class_ids(present):
            return _numbers(values)
    elif odd := [value for value in present if not isinstance(value, str | bool)]:
        raise TokwidgetError(
            f"values must be all numbers or all labels, but it has {odd[0]!r:.40}. "
            "Make labels with str(), and use None where a token has no value."
        )
    return _labels(values)


def _are_class_ids(numbers: list[Any]) -> bool:
    """Whether they are a trainer's labels: integers that include -100, or are all small."""
    if not all(isinstance(number, int) for number in numbers):
        return False
    return _IGNORED_ID in numbers or all(0 <= number < _MAX_LABELS for number in numbers)


def _labels(labels: list[Any]) -> Values:
    """A hue for each label. `B-PER` and `I-PER` share one, and `O` and -100 are grey."""
    by_entity: dict[str, list[Any]] = {}
    for label in dict.fromkeys(labels):
        if label is not None:
            by_entity.setdefault(_ENTITY_PREFIX.sub("", str(label)), []).append(label)
    has_entities = any(_ENTITY_PREFIX.match(str(label)) for label in labels)
    neutral = {str(_IGNORED_ID), *"O" * has_entities}
    hues = (f"{(_FIRST_HUE + step * _HUE_STEP) % 360:.0f},75%" for step in itertools.count())
    colour_of: dict[Any, str] = {}
    for entity, its_labels in by_entity.items():
        hue = "0,0%" if entity in neutral else next(hues)
        for label in sorted(its_labels, key=str):
            prefix = _ENTITY_PREFIX.match(str(label))
            alpha = 0.14 if entity in neutral else _PREFIX_ALPHAS[prefix[1]] if prefix else 0.36
            colour_of[label] = f"hsla({hue},52%,{alpha})"
    listed = sorted(colour_of) if all(isinstance(v, int) for v in colour_of) else list(colour_of)
    chips = [chip(str(label), f"background:{colour_of[label]};") for label in listed[:_MAX_LABELS]]
    texts = [None if label is None else str(label) for label in labels]
    return Values(
        texts,
        texts,
        [colour_of.get(label, NO_VALUE) for label in labels],
        chip_line(chips, len(listed), "label"),
    )


def _numbers(numbers: list[Any]) -> Values:
    """One hue below 0 and another above it. The further from 0, the stronger."""
    present = {number for number in numbers if number is not None}
    infinite = {number for number in present if not math.isfinite(number)}
    low, high = min(present - infinite, default=0), max(present - infinite, default=0)
    faintest = min(max(0, low), high)
    reach = max(high - faintest, faintest - low)

    def colour(number: float) -> str:
        hue = _BLUE if number < 0 or low < high == number == 0 else ORANGE
        if number in infinite:
            return f"rgba({hue},{_INFINITE})"
        return shade(hue, abs(number - faintest) / reach if reach else 0.5)

    # Three digits tell the ends of the scale apart. What they round to nothing is 0.
    size = high - low or abs(high) or 1
    decimals = max(0, 2 - math.floor(math.log10(size)))

    def label(number: float) -> str:
        is_whole = isinstance(number, int) or number in infinite
        return _in_full(number) if is_whole else f"{round(number, decimals) + 0.0:,.12g}"

    steps = [low + (high - low) * step / 4 for step in range(5)]
    if low < 0 < high:
        steps = [low, low / 2, 0, high / 2, high]
    marks = sorted({*(steps if present - infinite else ()), *infinite})
    chips = [chip(label(mark), f"background:{colour(mark)};") for mark in marks]
    return Values(
        [None if number is None else _in_full(number) for number in numbers],
        [None if number is None else label(number) for number in numbers],
        [NO_VALUE if number is None else colour(number) for number in numbers],
        chip_line([muted("Value "), *chips]),
    )


def _in_full(number: float) -> str:
    return f"{number:,}" if isinstance(number, int) else f"{number:.6g}"
