"""The keys and values at the start of a GGUF file. The tensors after them are never read.

    "GGUF", version (4 bytes), number of tensors (8), number of keys (8)
    for each key: its name, the type of its value (4), the value

A string is its length (8) and its bytes. An array is its items' type (4), their number (8) and
the items.
"""

import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget.formats.fields import Invalid
from tokwidget.formats.files import MAX_FILE_BYTES
from tokwidget.spec import MAX_ID

MAGIC = b"GGUF"

_STRING, _ARRAY = 8, 9
# By type number: the letter for a number, which `struct` and NumPy share.
_NUMBERS = dict(zip([0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12], "BbHhIif?Qqd", strict=True))
_LENGTH_BYTES = 8
# A key takes at least its name's length, its type and a byte.
_KEY_BYTES = _LENGTH_BYTES + 4 + 1
_MAX_KEYS = 100_000
_FIRST_READ = 2**20


class Header:
    """Reads the header of a file of `size` bytes, of which `fetch(start, count)` gives a part.

    In `values` a string is bytes, an array of strings a list, and an array of numbers NumPy's.
    """

    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self._fetch, self._size = fetch, size
        self._data, self._at, self._order = b"", 0, "<"
        self.values: dict[str, Any] = {}
        self._read_version()
        self._number("Q")
        for _ in range(self._count(_KEY_BYTES, _MAX_KEYS, "keys")):
            key = self._strings(1)[0].decode(errors="replace")
            if key in self.values or not key:
                raise corrupt(f"the key {key[:60]!r} is empty or occurs twice")
            self.values[key] = self._value(self._number("I"))

    @property
    def data(self) -> bytes:
        """The header alone, which reads as the whole file does."""
        return self._data[: self._at]

    def _read_version(self) -> None:
        if self._take(4) != MAGIC:
            raise Invalid("this does not start as a GGUF file does. Download it again.")
        written = self._take(4)
        # A version is small, so its bytes show their order.
        self._order = "<" if written[0] else ">"
        (version,) = struct.unpack(f"{self._order}I", written)
        if version not in (2, 3):
            raise Invalid(
                f"this is version {version} of GGUF, and only 2 and 3 are read, as by llama.cpp. "
                "Convert the model again."
            )

    def _value(self, kind: int) -> Any:
        if kind == _STRING:
            return self._strings(1)[0]
        if kind != _ARRAY:
            return self._number(_letter(kind))
        if (kind := self._number("I")) == _STRING:
            return self._strings(self._count(_LENGTH_BYTES, MAX_ID, "strings"))
        item = np.dtype(self._order + _letter(kind))
        count = self._count(item.itemsize, MAX_FILE_BYTES, "numbers")
        return np.frombuffer(self._take(count * item.itemsize), item)

    def _count(self, bytes_each: int, limit: int, things: str) -> int:
        count = self._number("Q")
        self._check_end(self._at + count * bytes_each)
        if count > limit:
            raise corrupt(f"the header claims {count:,} {things}, over the limit of {limit:,}")
        return count

    def _number(self, letter: str) -> Any:
        layout = self._order + letter
        return struct.unpack(layout, self._take(struct.calcsize(layout)))[0]

    def _strings(self, count: int) -> list[bytes]:
        length_at = struct.Struct(f"{self._order}Q").unpack_from
        strings, data, end = [], self._data, self._at
        for _ in range(count):
            start = end + _LENGTH_BYTES
            if start > len(data):
                data = self._reach(start)
            end = start + length_at(data, end)[0]
            if end > len(data):
                data = self._reach(end)
            strings.append(data[start:end])
        self._at = end
        return strings

    def _take(self, count: int) -> bytes:
        start, self._at = self._at, self._at + count
        return self._reach(self._at)[start : self._at]

    def _reach(self, end: int) -> bytes:
        """The file's start, at least up to `end`. It doubles, so that reads are few."""
        if end > (held := len(self._data)):
            self._check_end(end)
            wanted = max(end, min(max(2 * held, _FIRST_READ), self._size, MAX_FILE_BYTES))
            self._data += self._fetch(held, wanted - held)
            if len(self._data) < end:
                raise corrupt("the file ends within its header")
        return self._data

    def _check_end(self, end: int) -> None:
        if end > self._size:
            raise corrupt(f"the header needs {end:,} bytes or more, of a file of {self._size:,}")
        if end > MAX_FILE_BYTES:
            raise corrupt(f"the header is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")


def _letter(kind: int) -> str:
    if kind not in _NUMBERS:
        raise corrupt(f"the header has a value of type {kind}, which llama.cpp does not read there")
    return _NUMBERS[kind]


def corrupt(cause: str) -> Invalid:
    return Invalid(f"{cause}: the GGUF file is truncated or damaged. Download or convert it again.")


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
