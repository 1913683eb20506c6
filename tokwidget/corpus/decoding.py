"""A file's bytes as stretches of whole lines."""

import io
from collections.abc import Iterator
from typing import IO

from tokwidget.corpus.blocks import CHUNK_BYTES
from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.text.batch import MAX_DOCUMENT_BYTES

_BOM = "\ufeff"


def line_blocks(
    stream: IO[bytes], name: str, encoding: str | None, *, keep_newlines: bool = False
) -> Iterator[bytes]:
    """UTF-8 without a BOM. Unless they are kept, all line ends become "\\n"."""
    try:
        text = io.TextIOWrapper(stream, encoding or "utf-8", newline="" if keep_newlines else None)
    except LookupError:
        raise TokwidgetError(f"encoding={encoding!r} is not a text encoding.") from None
    try:
        block = _whole_lines(text, name).removeprefix(_BOM)
        if encoding is None and "\0" in block[:64]:
            raise TokwidgetError(
                f"{name} starts with NUL bytes, as UTF-16 does. Say what it is with encoding=, "
                "such as 'utf-16-le' or 'utf-8'."
            )
        while block:
            yield block.encode()
            block = _whole_lines(text, name)
    except UnicodeError as error:
        raise TokwidgetError(
            f"{name} is not {encoding or 'UTF-8'} text ({getattr(error, 'reason', error)}). "
            "Give its encoding with encoding=, such as 'cp1252' or 'utf-16'."
        ) from None
    finally:
        # The wrapper would close the stream, whose position is still wanted.
        if not stream.closed:
            text.detach()


def _whole_lines(text: IO[str], name: str) -> str:
    start, rest = text.read(CHUNK_BYTES), text.readline(MAX_DOCUMENT_BYTES)
    if len(rest) == MAX_DOCUMENT_BYTES:
        raise TokwidgetError(
            f"{name} has a line of more than {MAX_DOCUMENT_BYTES >> 20} MiB. "
            "Put each document on a line of its own."
        )
    return start + rest
