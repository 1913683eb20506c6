"""Checked access to parsed JSON, with errors that say where the bad value is."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tokwidget.errors import TokwidgetError
from tokwidget.spec.validation import (
    MAX_COUNT,
    Invalid,
    brief,
    check_integer,
    check_text,
    damaged,
    wrong,
)

REQUIRED: Any = object()


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Puts the name of the source before the faults found in it."""
    try:
        yield
    except Invalid as fault:
        raise TokwidgetError(f"{source}: {fault}") from None


def no_exact_form(
    what: str, advice: str = "Start from the model's own tokenizer.json, if it has one."
) -> Invalid:
    """The error for what format 1.0 cannot say."""
    return Invalid(f"tokenizer.json has no exact form for {what}. {advice}")


class Fields:
    """A JSON object. A key whose value is null counts as absent."""

    def __init__(self, values: object, where: str = "") -> None:
        if not isinstance(values, Mapping):
            raise wrong(where or "the content", values, "a JSON object")
        self.values: Mapping[str, Any] = values
        self.where = where

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def path(self, key: str) -> str:
        key = key if isinstance(key, str) and key.isidentifier() and len(key) < 40 else brief(key)
        return f"{self.where}.{key}" if self.where else key

    def get(self, key: str, default: Any = REQUIRED) -> Any:
        if key in self:
            return self.values[key]
        if default is REQUIRED:
            raise damaged(f"{self.path(key)} is missing")
        return default

    def text(self, key: str, default: str = REQUIRED) -> str:
        return check_text(self.get(key, default), self.path(key))

    def optional_text(self, key: str) -> str | None:
        return self.text(key) if key in self else None

    def flag(self, key: str, default: bool = REQUIRED) -> bool:
        value = self.get(key, default)
        if not isinstance(value, bool):
            raise wrong(self.path(key), value, "true or false")
        return value

    def id(self, key: str, default: int = REQUIRED) -> int:
        return check_integer(self.get(key, default), self.path(key))

    def count(self, key: str, default: int = REQUIRED) -> int:
        """A length or a limit. Files write "no limit" as any huge number, so those are capped."""
        value = self.get(key, default)
        capped = min(value, MAX_COUNT) if type(value) is int else value
        return check_integer(capped, self.path(key), high=MAX_COUNT)

    def number(self, key: str, default: float = REQUIRED) -> float:
        value = self.get(key, default)
        try:
            if type(value) in (int, float, bytes):
                return float(value)
        except (ValueError, OverflowError):
            pass
        raise wrong(self.path(key), value, "a number")

    def choice(self, key: str, options: Collection[str], default: str = REQUIRED) -> Any:
        """One of the options, in either of the spellings `LongestFirst` and `longest_first`."""
        value = self.text(key, default)
        for option in options:
            if option.replace("_", "").lower() == value.replace("_", "").lower():
                return option
        raise wrong(self.path(key), value, f"one of {', '.join(options)}")

    def items(self, key: str, default: Any = REQUIRED) -> list[Any]:
        value = self.get(key, default)
        if not isinstance(value, list | tuple):
            raise wrong(self.path(key), value, "a list")
        return list(value)

    def child(self, key: str, default: Any = REQUIRED) -> "Fields":
        return Fields(self.get(key, default), self.path(key))

    def children(self, key: str, default: Any = REQUIRED) -> list["Fields"]:
        where = self.path(key)
        return [Fields(item, f"{where}[{i}]") for i, item in enumerate(self.items(key, default))]

    def unknown_type(self) -> Invalid:
        return Invalid(
            f"{self.where} has the unknown type {brief(self.get('type'))}. "
            "Check its spelling; custom components cannot be loaded."
        )
