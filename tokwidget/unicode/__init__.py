"""Unicode tables that do not depend on the user's Python.

scripts/unicode_tables.py derives them from the Unicode Character Database (see LICENSE here), each
from the version that `tokenizers` 0.23 uses for the same job. The arrays are shared between
callers, who must not change them. Ranges are sorted rows of a first and a last code point.
"""

import functools
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

CODE_POINTS = 0x110000

# A syllable is one of 19 leading consonants, one of 21 vowels, and none or one of 27 trailing ones.
_SYLLABLE, _LEADING, _VOWEL, _BEFORE_TRAILING = 0xAC00, 0x1100, 0x1161, 0x11A7
_SYLLABLE_SHAPE = (19, 21, 28)

Integers = NDArray[np.int32]


def ranges(name: str) -> Integers:
    """A class of characters that a pipeline stage tests for, such as "punctuation"."""
    first, end = _json("stages.index")[name]
    return _array("stages.ranges")[first:end]


def property_ranges(name: str) -> Integers | None:
    """A Unicode 16 property, lower-case and without separators: "whitespace", "gc=lu", "sc=han"."""
    rows = _json("properties.index").get(name)
    return None if rows is None else _array("properties.ranges")[slice(*rows)]


@functools.cache
def mask(name: str) -> NDArray[np.bool_]:
    """`ranges(name)` as a flag per code point."""
    flags = np.zeros(CODE_POINTS, np.bool_)
    for first, last in ranges(name).tolist():
        flags[first : last + 1] = True
    return flags


@functools.cache
def mapping(name: str) -> tuple[Integers, Integers, Integers]:
    """Sorted `keys`, `first` and `values`: `keys[i]` becomes `values[first[i] : first[i + 1]]`.

    The names are "lowercase", "uppercase", "simple_fold", "full_fold", "nfd" and "nfkd".
    """
    keys, lengths, values = (_array(f"{name}.{part}") for part in ("keys", "lengths", "values"))
    if name in ("nfd", "nfkd"):
        syllables, jamo = _hangul()
        present = jamo != _BEFORE_TRAILING
        at = np.searchsorted(keys, _SYLLABLE)
        values = np.insert(values, int(lengths[:at].sum()), jamo[present])
        lengths = np.insert(lengths, at, present.sum(axis=1))
        keys = np.insert(keys, at, syllables)
    first = np.zeros(len(keys) + 1, np.int32)
    np.cumsum(lengths, out=first[1:])
    return keys, first, values


def combining_classes() -> NDArray[np.uint8]:
    return _per_code_point("combining_classes")


@functools.cache
def compositions() -> Integers:
    """Sorted rows of a first character, a second, and what they compose to."""
    syllables, jamo = _hangul()
    leading, vowel, trailing = jamo.T
    is_open = trailing == _BEFORE_TRAILING
    first = np.where(is_open, leading, syllables - (trailing - _BEFORE_TRAILING))
    hangul = np.column_stack([first, np.where(is_open, vowel, trailing), syllables])
    rows = np.concatenate([_array("compositions"), hangul])
    return rows[np.lexsort((rows[:, 1], rows[:, 0]))]


def grapheme_automaton() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """A class per code point, and `steps[state, class]`, starting from state 0.

    A step is twice the next state, plus 1 if a grapheme starts at this character.
    """
    return _per_code_point("graphemes"), _array("grapheme_steps")


def pretokenizer_scripts() -> NDArray[np.uint8]:
    """The script by which UnicodeScripts cuts, per code point; 0 goes with any script."""
    return _per_code_point("pretokenizer_scripts")


def scripts() -> tuple[NDArray[np.uint8], list[str]]:
    """The Unicode 17 script per code point, and the scripts' names; 0 is "Unknown"."""
    return _per_code_point("scripts"), _json("script_names")


def _hangul() -> tuple[Integers, Integers]:
    """Every syllable, and a row of its three jamo."""
    indices = np.indices(_SYLLABLE_SHAPE, np.int32).reshape(3, -1).T
    jamo = indices + np.array([_LEADING, _VOWEL, _BEFORE_TRAILING], np.int32)
    return np.arange(_SYLLABLE, _SYLLABLE + len(jamo), dtype=np.int32), jamo


@functools.cache
def _array(name: str) -> NDArray[Any]:
    return _archive()[name]


@functools.cache
def _archive() -> Any:
    return np.load(io.BytesIO(Path(__file__).with_name("tables.npz").read_bytes()))


@functools.cache
def _json(name: str) -> Any:
    return json.loads(_array(name).tobytes())


@functools.cache
def _per_code_point(name: str) -> NDArray[np.uint8]:
    values, lengths = _array(name)
    return np.repeat(values.astype(np.uint8), lengths)
