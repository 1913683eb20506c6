"""Turns `encode`'s arguments, and what the file stores, into one truncation and one padding."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

from tokwidget.errors import TokwidgetError
from tokwidget.spec import Padding, Spec, Truncation

MAX_PADDED_LENGTH = 2**24

_STRATEGIES: dict[str, Any] = {
    "longest_first": "LongestFirst",
    "only_first": "OnlyFirst",
    "only_second": "OnlySecond",
}


def choose_truncation(spec: Spec, wanted: bool | str, max_length: int | None) -> Truncation | None:
    if not wanted:
        return None
    _check_choice("truncation", wanted, list(_STRATEGIES))
    stored = spec.truncation
    length = _length(max_length, stored.max_length if stored else spec.model_max_length)
    if length is None:
        return None
    chosen = dataclasses.replace(stored, max_length=length) if stored else Truncation(length)
    if isinstance(wanted, str):
        return dataclasses.replace(chosen, strategy=_STRATEGIES[wanted])
    return chosen


def choose_padding(
    spec: Spec, wanted: bool | str, max_length: int | None, id_of: Callable[[str], int | None]
) -> Padding | None:
    if not wanted:
        return None
    _check_choice("padding", wanted, ["max_length"])
    padding = spec.padding
    length = _length(max_length, padding.length if padding else None)
    if length is None and wanted == "max_length":
        length = spec.model_max_length
    if padding is None:
        if length is None:
            return None
        token = spec.special_tokens.get("pad")
        if token is None or (token_id := id_of(token)) is None:
            raise TokwidgetError(f"{spec.name} names no padding token. Leave padding off.")
        padding = Padding(token_id, token)
    if (size := max(length or 0, padding.pad_to_multiple_of or 0)) > MAX_PADDED_LENGTH:
        raise TokwidgetError(
            f"Padding to {size:,} tokens is past the limit of {MAX_PADDED_LENGTH:,}. "
            "Give a smaller max_length."
        )
    return dataclasses.replace(padding, length=length)


def _check_choice(argument: str, value: bool | str, choices: list[str]) -> None:
    if isinstance(value, str) and value not in choices:
        listed = ", ".join(map(repr, choices))
        raise TokwidgetError(f"{argument} is {value!r}. Use True, False or {listed}.")


def _length(given: int | None, stored: int | None) -> int | None:
    if given is None:
        return stored
    if operator.index(given) < 0:
        raise TokwidgetError(f"max_length is {given}. Give a number from 0 up.")
    return operator.index(given)
