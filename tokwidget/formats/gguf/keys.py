"""A header's values, each checked for the type that llama.cpp demands of it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget.formats.gguf.header import corrupt

_PREFIX = "tokenizer.ggml."


class Keys:
    """A name that starts with a dot is one of the tokenizer's: `.pre` is `tokenizer.ggml.pre`."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values

    def __contains__(self, name: str) -> bool:
        return _in_full(name) in self.values

    def text(self, name: str, default: str = "") -> str:
        data = self._get(name, bytes, "a string", default.encode())
        try:
            return data.decode()
        except UnicodeDecodeError:
            raise corrupt(f"{_in_full(name)[:60]!r} is not UTF-8 text") from None

    def flag(self, name: str, default: bool) -> bool:
        return self._get(name, bool, "true or false", default)

    def integer(self, name: str) -> int | None:
        return self._get(name, int, "a whole number", None)

    def strings(self, name: str) -> list[str]:
        """Each ends at its first zero byte, as for llama.cpp. A stray byte becomes `\\xff`."""
        strings = self._get(name, list, "an array of strings", [])
        joined = b"\0".join(strings)
        if joined.count(b"\0") >= len(strings):
            joined = b"\0".join(string.partition(b"\0")[0] for string in strings)
        return joined.decode(errors="backslashreplace").split("\0") if strings else []

    def numbers(self, name: str, least: int, kinds: str) -> NDArray[Any] | None:
        """`kinds` are NumPy's letters for those allowed."""
        numbers = self._get(name, np.ndarray, "an array of numbers", None)
        if numbers is not None and (len(numbers) < least or numbers.dtype.kind not in kinds):
            raise corrupt(f"{_in_full(name)} has too few numbers, or numbers of the wrong type")
        return numbers

    def _get(self, name: str, kind: type, expected: str, default: Any) -> Any:
        if name not in self:
            return default
        if type(value := self.values[_in_full(name)]) is not kind:
            raise corrupt(f"{_in_full(name)[:60]!r} is not {expected}")
        return value


def _in_full(name: str) -> str:
    return _PREFIX + name[1:] if name.startswith(".") else name
