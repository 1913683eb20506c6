"""Unigram scores, rounded as `tokenizers` rounds them.

It converts the digits, as an integer, to a double and then scales by a power of ten. A quarter of
real scores so differ from the nearest double in the last bit, and that decides between paths.

>>> read_scores([b"-2.0122928619384766"], exact=False).tolist()
[-2.012292861938477]
"""

import warnings
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec
from tokwidget.formats.fields import wrong

# With a point or a sign among them, this many characters cannot overflow 64 bits.
_PLAIN_WIDTH = 20
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(309)])


def read_scores(values: list[Any], *, exact: bool) -> NDArray[np.float64]:
    """Scores from JSON literals or numbers. `exact` ones come from memory and are not rounded."""
    if set(map(type, values)) - {bytes}:
        values = [_literal(value) for value in values]
    return np.fromiter(map(float, values), np.float64, len(values)) if exact else _round(values)


def _literal(value: object) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e308:
        raise wrong("a score in model.vocab", value, "a finite number")
    return repr(float(value)).encode()


def _round(literals: list[bytes] | list[str]) -> NDArray[np.float64]:
    width = _PLAIN_WIDTH + 1
    characters = np.array(literals, dtype=f"S{width}").view(np.uint8).reshape(-1, width).T.copy()
    significands = np.zeros(len(literals), np.uint64)
    decimals = np.zeros(len(literals), np.uint8)
    past_point = np.zeros(len(literals), bool)
    for column in characters:
        digits = column - np.uint8(ord("0"))
        is_digit = digits < 10
        significands *= is_digit * np.uint8(9) + np.uint8(1)
        significands += digits * is_digit
        decimals += is_digit & past_point
        past_point |= column == ord(".")
    scores = significands / _POWERS_OF_TEN[decimals]
    unusual = (characters[-1] != 0) | (characters > ord("9")).any(axis=0)
    for row in np.flatnonzero(unusual):
        scores[row] = _magnitude(literals[row])
    return np.where(characters[0] == ord("-"), -scores, scores)


def _magnitude(literal: bytes | str) -> float:
    """A literal with an exponent, or with more digits than fit in 64 bits: those are left out."""
    nearest = abs(float(literal))
    if not 1e-280 < nearest < 1e280:
        return nearest
    number = Decimal(literal if isinstance(literal, str) else literal.decode())
    digits = "".join(map(str, number.as_tuple().digits[:20]))
    digits = digits if int(digits) < 2**64 else digits[:-1]
    exponent = number.adjusted() + 1 - len(digits)
    scale = _POWERS_OF_TEN[abs(exponent)]
    return float(digits) * scale if exponent >= 0 else float(digits) / scale


def score_literals(model: spec.Unigram, *, for_class: bool) -> list[str]:
    """Digits that `tokenizers` reads as each score. Its rounding misreads many of the shortest.

    `for_class` prefers digits that Python also reads so, since a transformers class parses them.
    """
    literals = np.array(list(map(repr, model.scores.tolist())), object)
    wrong = _misread(literals, model.scores, np.arange(len(literals)))
    # A neighbouring double's own digits survive `to_dict`, whose scores are Python floats.
    for step in () if for_class else (1, -1, 2, -2):
        scores = model.scores[wrong]
        literals[wrong] = list(map(repr, (scores + step * np.spacing(scores)).tolist()))
        wrong = _misread(literals, model.scores, wrong)
    for digits in (17, 16, 18, 19):
        for step in (0, 1, -1):
            literals[wrong] = [_with_digits(s, digits, step) for s in model.scores[wrong].tolist()]
            wrong = _misread(literals, model.scores, wrong)
    if len(wrong):
        literals[wrong] = list(map(repr, model.scores[wrong].tolist()))
        warnings.warn(
            f"`tokenizers` will misread the last bit of {len(wrong):,} scores, such as that of "
            f"{model.pieces[wrong[0]]!r}. That can reorder the tokens of a run such as `*****`.",
            stacklevel=2,
        )
    return literals.tolist()


def _misread(
    literals: NDArray[np.object_], scores: NDArray[np.float64], rows: NDArray[np.intp]
) -> NDArray[np.intp]:
    return rows[_round(literals[rows].tolist()) != scores[rows]]


def _with_digits(score: float, digits: int, step: int) -> str:
    """`score` with this many digits, which as an integer are moved by `step` doubles."""
    decimals = digits - 1 - Decimal(score).adjusted()
    integer = round(Decimal(score).scaleb(decimals))
    integer += step * max(int(np.spacing(float(abs(integer)))), 1)
    return str(Decimal(integer).scaleb(-decimals))
