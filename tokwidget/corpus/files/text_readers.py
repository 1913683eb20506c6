"""Decodes a text file into blocks of whole lines, and reads plain text, FASTA and CoNLL-U."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from tokwidget.corpus.batches import READ_BYTES, Rows
from tokwidget.corpus.table_reader import TableReader
from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.text.batch import MAX_DOCUMENT_BYTES

_LINE_STEP = 1 << 20
_SAMPLED_LINES = 100


def line_blocks(
    stream: IO[bytes],
    name: str,
    encoding: str | None,
    *,
    keep_newlines: bool = False,
    longest: int | None = None,
) -> Iterator[bytes]:
    """UTF-8 without a BOM. Unless they are kept, all line ends become "\\n"."""
    try:
        text = io.TextIOWrapper(stream, encoding or "utf-8", newline="" if keep_newlines else None)
    except LookupError:
        raise TokwidgetError(f"encoding={encoding!r} is not a text encoding.") from None
    try:
        longest = longest or MAX_DOCUMENT_BYTES
        block = _whole_lines(text, name, longest).removeprefix(codecs.BOM_UTF8)
        if encoding is None and b"\0" in block[:64]:
            raise TokwidgetError(
                f"{name} starts with NUL bytes, as UTF-16 does. Say what it is with encoding=, "
                "such as 'utf-16-le' or 'utf-8', or convert it if it is not text."
            )
        while block:
            yield block
            block = _whole_lines(text, name, longest)
    except UnicodeError as error:
        failed = codecs.lookup(encoding or "utf-8").name
        others = [repr(other) for other in ("utf-8", "cp1252", "utf-16") if other != failed]
        raise TokwidgetError(
            f"{name} is not {encoding or 'UTF-8'} text ({getattr(error, 'reason', error)}). Give "
            f"the encoding that all the files are saved in, such as encoding={' or '.join(others)}."
        ) from None
    finally:
        # The wrapper would close the stream, whose position is still wanted.
        if not stream.closed:
            text.detach()


def _whole_lines(text: IO[str], name: str, longest: int) -> bytes:
    """A long line is gathered as bytes, since a str may take four times the memory."""
    block = io.BytesIO()
    start = block.write(text.read(READ_BYTES).encode())
    while rest := text.readline(_LINE_STEP):
        block.write(rest.encode())
        if block.tell() - start > longest:
            raise TokwidgetError(
                f"{name} has a line of more than {longest >> 20} MiB. "
                "Put each document on a line of its own, as JSON Lines does."
            )
        if len(rest) < _LINE_STEP or rest.endswith("\n"):
            break
    return block.getvalue()


def joined_blocks(blocks: Iterable[bytes], name: str, limit: int, advice: str) -> bytes:
    whole = io.BytesIO()
    for block in blocks:
        whole.write(block)
        if whole.tell() > limit:
            raise TokwidgetError(
                f"{name} has more than {limit >> 20} MiB to be read at once. {advice}"
            )
    return whole.getvalue()


def read_lines(stream: IO[bytes], reader: TableReader) -> Iterator[Rows]:
    for number, block in enumerate(line_blocks(stream, reader.subject, reader.options.encoding)):
        if number == 0 and reader.options.document is None and _looks_like_table(block):
            raise TokwidgetError(
                f"The lines of {reader.subject} have tabs, like a table's rows. To read one "
                "column, add a header and end the name with .tsv. For whole lines, pass "
                "document='line'."
            )
        whole = pa.array([block.removesuffix(b"\n")], pa.large_binary())
        yield from reader.read(pc.split_pattern(whole, "\n").flatten().view(pa.large_string()))


def _looks_like_table(block: bytes) -> bool:
    lines = [line.strip() for line in block.split(b"\n", _SAMPLED_LINES)[:_SAMPLED_LINES]]
    tabbed = sum(b"\t" in line for line in lines)
    return tabbed > 1 and tabbed >= 0.9 * sum(map(bool, lines))


def whole_text(stream: IO[bytes], name: str, encoding: str | None) -> bytes:
    advice = "To make each line a document, pass document='line'."
    return joined_blocks(line_blocks(stream, name, encoding), name, MAX_DOCUMENT_BYTES, advice)


def read_fasta(stream: IO[bytes], reader: TableReader) -> Iterator[Rows]:
    """The columns are `id` and `sequence`."""

    def rows() -> Iterator[dict[str, str]]:
        for number, lines in _records(stream, reader, lambda line: line.startswith(">")):
            if lines := [line.strip() for line in lines if not line.startswith(";")]:
                if not lines[0].startswith(">"):
                    raise _wrong(reader, number, "FASTA, where a sequence follows a line with '>'")
                yield {"id": lines[0][1:], "sequence": "".join(lines[1:])}

    return reader.read_stream(rows())


def read_conllu(stream: IO[bytes], reader: TableReader) -> Iterator[Rows]:
    """The columns are `sent_id` and `text`."""

    def rows() -> Iterator[dict[str, str | None]]:
        for number, lines in _records(stream, reader, lambda line: not line.strip()):
            comments = (line[1:].partition("=") for line in lines if line.startswith("#"))
            given = {key.strip(): value.strip() for key, _, value in comments}
            words = [line.split("\t") for line in lines if not line.startswith("#")]
            if any(len(word) < 2 for word in words):
                raise _wrong(reader, number, "CoNLL-U, where tabs separate a word's fields")
            if text := given.get("text") or _sentence(words):
                yield {"sent_id": given.get("sent_id"), "text": text}

    return reader.read_stream(rows())


def _sentence(words: list[list[str]]) -> str:
    """The text of a sentence that has no `# text =` comment."""
    text, covered = [], ""
    for number, form, *others in words:
        # "1-2 du" stands for the words up to 2, and "2.1" is a word that was left unsaid.
        if covered or "." in number:
            covered = "" if number == covered else covered
            continue
        covered = number.partition("-")[2]
        text += [form, "" if others and "SpaceAfter=No" in others[-1] else " "]
    return "".join(text[:-1])


def _records(
    stream: IO[bytes], reader: TableReader, opens_record: Callable[[str], bool]
) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line number, and its lines that are not blank."""
    blocks = line_blocks(stream, reader.subject, reader.options.encoding)
    lines = (line for block in blocks for line in block.decode().removesuffix("\n").split("\n"))
    record: list[str] = []
    first = size = 0
    for number, line in enumerate(lines, 1):
        # Files that were joined keep their BOMs.
        line = line.removeprefix("\ufeff")
        if record and opens_record(line):
            yield first, record
            record, size = [], 0
        if line.strip():
            first = first if record else number
            record.append(line)
            size += len(line)
        if size > MAX_DOCUMENT_BYTES:
            raise TokwidgetError(
                f"Line {first:,} of {reader.subject} starts a record of more than "
                f"{MAX_DOCUMENT_BYTES >> 20} MiB. Split it, or pass document='line'."
            )
    if record:
        yield first, record


def _wrong(reader: TableReader, line: int, expected: str) -> TokwidgetError:
    return TokwidgetError(
        f"The record at line {line:,} of {reader.subject} is not {expected}. "
        "Repair it or, to read the file as plain text, pass document='line'."
    )
