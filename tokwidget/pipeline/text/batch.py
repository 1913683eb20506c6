"""Documents end to end in one buffer: what the pipeline takes in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget.errors import TokwidgetError

# Large enough to hide Python's share, and small enough to spread a modest corpus over threads.
BATCH_BYTES = 2**21
MAX_DOCUMENT_BYTES = 128 * 2**20


class NotTextError(TokwidgetError, TypeError):
    """Documents of another type than text: wrong data to some callers, a wrong type to others."""


@dataclass(slots=True)
class Batch:
    """Document d is `text[offsets[d]:offsets[d + 1]]`, in valid UTF-8."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.int32]

    @classmethod
    def from_strings(cls, texts: Sequence[str], first_position: int | None = None) -> "Batch":
        """`first_position` is where `texts` start in the user's list, for error messages."""
        encoded = utf8(texts, first_position)
        if len(encoded) == 1:
            check_size(size := len(encoded[0]))
            return cls(np.frombuffer(encoded[0], np.uint8), np.array((0, size), np.int32))
        sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
        check_size(sizes.max(initial=0))
        offsets = np.zeros(len(encoded) + 1, np.int32)
        np.cumsum(sizes, out=offsets[1:])
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets)

    @classmethod
    def from_code_points(cls, chars: NDArray[np.int32]) -> "Batch":
        """A document for each character."""
        text = np.frombuffer(chars.astype("<i4").tobytes().decode("utf-32-le").encode(), np.uint8)
        return cls(text, np.flatnonzero(np.append(text & 0xC0 != 0x80, True)).astype(np.int32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def document(self, index: int) -> str:
        return self.text[self.offsets[index] : self.offsets[index + 1]].tobytes().decode()

    def sliced(self, start: int, stop: int) -> "Batch":
        offsets = self.offsets[start : stop + 1]
        return Batch(self.text[offsets[0] : offsets[-1]], offsets - offsets[0])

    def select(self, wanted: NDArray[np.bool_]) -> "Batch":
        sizes = np.diff(self.offsets)
        offsets = np.concatenate([[0], np.cumsum(sizes[wanted])]).astype(np.int32)
        return Batch(self.text[np.repeat(wanted, sizes)], offsets)


def checked_strings(
    values: list[Any], position: int, subject: str
) -> tuple[list[str], NDArray[np.bool_]]:
    """The values with "" for each missing one, and which those were."""
    missing = np.zeros(len(values), np.bool_)
    if set(map(type, values)) <= {str}:
        return values, missing
    import pandas as pd

    for place, value in enumerate(values):
        if not isinstance(value, str):
            if not (pd.api.types.is_scalar(value) and pd.isna(value)):
                raise NotTextError(
                    f"Document {position + place:,} of {subject} is of type "
                    f"{type(value).__name__}, not text. Convert it to str first."
                )
            missing[place] = True
    return [value if isinstance(value, str) else "" for value in values], missing


def utf8(texts: Sequence[str], first_position: int | None, subject: str = "") -> list[bytes]:
    try:
        return list(map(str.encode, texts))
    except UnicodeEncodeError as error:
        position = texts.index(error.object) + (first_position or 0)
        is_alone = first_position is None and len(texts) == 1
        place = "" if is_alone else f" at position {position}"
        raise TokwidgetError(
            f"{subject and f'In {subject}: '}The text{place} has a lone surrogate, "
            f"U+{ord(error.object[error.start]):04X}, at character {error.start}. "
            "Remove it, for example with text.encode(errors='replace').decode()."
        ) from None


def check_size(size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise TokwidgetError(
            f"A text has {size:,} bytes, and the limit is {MAX_DOCUMENT_BYTES >> 20} MiB. "
            "Split it into several documents."
        )


def batch_bounds(
    ends: NDArray[np.integer], most: int | None = None, *, taper: bool = False
) -> Iterator[tuple[int, int]]:
    """Groups documents, given their running total of size, into runs of about `most` bytes.

    With `taper` the first runs are short, since an empty word cache takes every word under its
    lock. So are the last, so that the threads finish together.
    """
    start, done, most = 0, 0, most or BATCH_BYTES
    while start < len(ends):
        rest = int(ends[-1]) - done
        size = min(max(2 * done, most // 16), max(rest // 3, most // 4), most) if taper else most
        limit = done + min(size, rest)
        stop = int(np.searchsorted(ends, ends.dtype.type(limit), "right"))
        stop = min(max(stop, start + 1), start + most)
        yield start, stop
        start, done = stop, int(ends[stop - 1])
