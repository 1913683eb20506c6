"""Documents end to end in one buffer: what the pipeline takes in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget.errors import TokwidgetError

# Large enough to hide Python's share, and small enough to spread a modest corpus over threads.
BATCH_BYTES = 2**20
MAX_DOCUMENT_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Batch:
    """Document d is `text[offsets[d]:offsets[d + 1]]`, in valid UTF-8."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.int32]

    @classmethod
    def from_strings(cls, texts: Sequence[str], first_position: int | None = None) -> "Batch":
        """`first_position` is where `texts` start in the user's list, for error messages."""
        try:
            encoded = list(map(str.encode, texts))
        except UnicodeEncodeError as error:
            position = texts.index(error.object) + (first_position or 0)
            is_alone = first_position is None and len(texts) == 1
            raise lone_surrogate(error, None if is_alone else position) from None
        if len(encoded) == 1:
            _check_size(len(encoded[0]))
            offsets = np.array((0, len(encoded[0])), np.int32)
        else:
            sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
            _check_size(sizes.max(initial=0))
            offsets = np.zeros(len(encoded) + 1, np.int32)
            np.cumsum(sizes, out=offsets[1:])
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def document(self, index: int) -> str:
        return self.text[self.offsets[index] : self.offsets[index + 1]].tobytes().decode()

    def select(self, wanted: NDArray[np.bool_]) -> "Batch":
        sizes = np.diff(self.offsets)
        offsets = np.concatenate([[0], np.cumsum(sizes[wanted])]).astype(np.int32)
        return Batch(self.text[np.repeat(wanted, sizes)], offsets)


def lone_surrogate(error: UnicodeEncodeError, position: int | None) -> TokwidgetError:
    which = "The text" if position is None else f"The text at position {position}"
    return TokwidgetError(
        f"{which} has a lone surrogate, U+{ord(error.object[error.start]):04X}, at character "
        f"{error.start}. Remove it, for example with text.encode(errors='replace').decode()."
    )


def _check_size(size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise TokwidgetError(
            f"A text has {size:,} bytes, and the limit is {MAX_DOCUMENT_BYTES >> 20} MiB. "
            "Split it into several documents."
        )


def batch_bounds(ends: NDArray[np.integer], *, taper: bool = False) -> Iterator[tuple[int, int]]:
    """Groups documents, given their running total of size, into runs of about `BATCH_BYTES`.

    With `taper` the last runs get shorter, so that the threads finish together.
    """
    start, done = 0, 0
    while start < len(ends):
        rest = int(ends[-1]) - done
        size = min(max(rest // 3, BATCH_BYTES // 4), BATCH_BYTES) if taper else BATCH_BYTES
        limit = done + min(size, rest)
        stop = int(np.searchsorted(ends, ends.dtype.type(limit), "right"))
        stop = min(max(stop, start + 1), start + BATCH_BYTES)
        yield start, stop
        start, done = stop, int(ends[stop - 1])


def arrow_batches(column: Any) -> Iterator[Batch]:
    """Slices an Arrow array of strings, without copying plain ones. A null is an empty document."""
    import pyarrow as pa

    for chunk in column.chunks if isinstance(column, pa.ChunkedArray) else [column]:
        if len(chunk) == 0:
            continue
        if pa.types.is_dictionary(chunk.type):
            chunk = chunk.dictionary.cast(pa.large_string()).take(chunk.indices)
        elif chunk.type not in (pa.string(), pa.large_string()):
            chunk = chunk.cast(pa.large_string())
        width = np.int32 if chunk.type == pa.string() else np.int64
        if chunk.null_count:
            # Arrow lets a null keep bytes.
            chunk = chunk.fill_null("")
        _, offset_buffer, data = chunk.buffers()
        offsets = np.frombuffer(offset_buffer, width, chunk.offset + len(chunk) + 1)[chunk.offset :]
        text = np.frombuffer(data or b"", np.uint8)
        for start, stop in batch_bounds(offsets[1:] - offsets[0]):
            low, high = int(offsets[start]), int(offsets[stop])
            _check_size(high - low)
            yield Batch(text[low:high], (offsets[start : stop + 1] - low).astype(np.int32))
