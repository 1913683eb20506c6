"""Open one file with the decompressor and the reader that its name asks for."""

import codecs
import contextlib
import functools
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from tokwidget.corpus.batches import READ_BYTES, Grouping, Rows
from tokwidget.corpus.files import binary_readers, csv_reader, json_reader, text_readers
from tokwidget.corpus.reading import ReadingLog, ReadOptions
from tokwidget.corpus.table_fields import Content, TableField
from tokwidget.corpus.table_reader import TableReader
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.formats.files import failed_download

FileReader = Callable[[IO[bytes], TableReader], Iterator[Rows]]

DELIMITED: dict[str, FileReader] = {".csv": csv_reader.read_csv, ".tsv": csv_reader.read_tsv}
BINARY_TABLES: dict[str, FileReader] = {
    ".parquet": binary_readers.read_parquet,
    ".arrow": binary_readers.read_arrow_file,
    ".feather": binary_readers.read_arrow_file,
    ".xlsx": binary_readers.read_excel,
}
TABLES: dict[str, FileReader] = {
    **DELIMITED,
    **dict.fromkeys((".jsonl", ".ndjson"), json_reader.read_json),
    ".json": functools.partial(json_reader.read_json, unwraps=True),
    **BINARY_TABLES,
    **dict.fromkeys((".fasta", ".fa", ".faa", ".fna"), text_readers.read_fasta),
    ".conllu": text_readers.read_conllu,
}
# Files of many documents, as against pages and source files.
DATA_SUFFIXES = (*TABLES, ".txt")
# These hold text, but read as text they would be measured wrong.
PACKED = (".xls", ".ods", ".docx", ".pdf", ".pkl", ".tar", ".tgz", ".7z")
_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_COMPRESSIONS = (*_ARROW_CODECS, ".xz", ".zip")
_READ_ERRORS = (
    OSError,
    EOFError,
    # A damaged length asks for any amount.
    MemoryError,
    ValueError,
    NotImplementedError,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    pa.ArrowException,
)
_WHOLE_FILES = Finding(
    "whole_files", "remark", "Each file is one document. With document='line', each line is."
)
_HEAD_BYTES = 4096
_GZIP = b"\x1f\x8b"


def suffixes(path: Path) -> tuple[str, str | None]:
    """The suffixes of the format and the compression: `a.csv.gz` gives (".csv", ".gz")."""
    suffix = path.suffix.lower()
    return (Path(path.stem).suffix.lower(), suffix) if suffix in _COMPRESSIONS else (suffix, None)


class CorpusFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.suffix, self._compression = suffixes(path)
        with self._explained():
            self.size = path.stat().st_size
            is_zip = self._compression == ".zip" and zipfile.is_zipfile(path)
            if is_zip and self.suffix not in DATA_SUFFIXES:
                with zipfile.ZipFile(path) as archive:
                    self.suffix, _ = suffixes(Path(self._member(archive).filename))

    def is_binary(self, options: ReadOptions) -> bool:
        """Whether it has a NUL near the start, as Git decides. UTF-16 with a BOM is text."""
        if self.suffix in DATA_SUFFIXES or self.suffix in PACKED:
            return self.suffix in PACKED
        with self._explained(), self.path.open("rb") as raw, self._decompressed(raw) as stream:
            head = stream.read(_HEAD_BYTES)
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return False
        with contextlib.suppress(LookupError):
            return "\0" in head.decode(options.encoding or "utf-8", "replace")
        return False

    def is_document(self, options: ReadOptions) -> bool:
        """Whether the whole file is one document."""
        if options.document:
            return options.document == "file" and self.suffix not in BINARY_TABLES
        return self.suffix not in DATA_SUFFIXES

    def read(self, options: ReadOptions, log: ReadingLog, labels: dict[str, str]) -> Iterator[Rows]:
        """The rows of a file of many documents, whose progress counts bytes on disk."""
        is_table = self.suffix in (BINARY_TABLES if options.document else TABLES)
        read, reported = TABLES[self.suffix] if is_table else text_readers.read_lines, 0
        with self._opened(options) as (raw, stream):
            for rows in read(stream, TableReader(self.path, options, log, labels)):
                position = max(raw.tell(), reported)
                yield rows._replace(progress=position - reported)
                reported = position

    def text(self, options: ReadOptions) -> bytes:
        with self._opened(options) as (_, stream):
            return text_readers.whole_text(stream, str(self.path), options.encoding)

    @contextlib.contextmanager
    def _opened(self, options: ReadOptions) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The file as it is on disk, and decompressed."""
        if self.suffix in PACKED:
            raise TokwidgetError(
                f"{self.path} is neither plain text nor one of {', '.join(TABLES)}. "
                "Unpack or convert it, or load it and pass the texts."
            )
        with self._explained(), self.path.open("rb") as raw:
            self._check_download(raw.peek(_HEAD_BYTES), options)
            with self._decompressed(raw) as stream:
                if self._compression:
                    self._check_download(stream.peek(_HEAD_BYTES), options)
                yield raw, stream

    def _check_download(self, head: bytes, options: ReadOptions) -> None:
        is_data = self.suffix in (BINARY_TABLES if options.document else DATA_SUFFIXES)
        failure = failed_download(head)
        if failure == "pointer":
            cause = "is a Git LFS or git-annex pointer. Fetch the file itself, as with git lfs pull"
        elif is_data and failure == "error page":
            cause = "is a web page or a server's error, not the data. Download it again"
            if self.suffix not in BINARY_TABLES:
                cause += " or, to measure it as it is, pass document='file'"
        elif head.startswith(_GZIP) and not self._compression:
            cause = "is compressed with gzip. Unpack it, or end its name with .gz"
        elif self._compression and not head:
            cause = "is an empty archive. Download it again, or leave it out"
        else:
            return
        raise TokwidgetError(f"{self.path} {cause}.")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except TokwidgetError:
            raise
        except _READ_ERRORS as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
            raise TokwidgetError(
                f"Cannot read {self.path}: {cause.rstrip('.') or type(error).__name__}. "
                "Check that it is complete, readable and of the format that its name says."
            ) from None

    def _decompressed(self, raw: IO[bytes]) -> Any:
        if self._compression is None:
            return raw
        if self._compression == ".xz":
            return lzma.open(raw)
        if self._compression == ".zip":
            archive = zipfile.ZipFile(raw)
            return archive.open(self._member(archive))
        return io.BufferedReader(pa.CompressedInputStream(raw, _ARROW_CODECS[self._compression]))

    def _member(self, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
        """The archive's one file. Folders and hidden files, which macOS adds, do not count."""
        members = [
            member
            for member in archive.infolist()
            if not (member.filename.endswith("/") or Path(member.filename).name.startswith("."))
        ]
        if not members:
            raise TokwidgetError(f"{self.path} is an empty archive. Download it again.")
        if len(members) > 1 or members[0].flag_bits & 1:
            raise TokwidgetError(
                f"{self.path} is encrypted or holds several files. Unzip it first."
            )
        return members[0]


# A file, with what it can be grouped by.
LabelledFile = tuple[CorpusFile, dict[str, str]]


def read_files(files: list[LabelledFile], options: ReadOptions, log: ReadingLog) -> Iterator[Rows]:
    for are_documents, run in groupby(files, lambda pair: pair[0].is_document(options)):
        if are_documents:
            yield from _read_documents(list(run), options, log)
        else:
            yield from chain.from_iterable(file.read(options, log, labels) for file, labels in run)


def _read_documents(
    files: list[LabelledFile], options: ReadOptions, log: ReadingLog
) -> Iterator[Rows]:
    """Files that are each one document make a table together, since a table has a fixed cost."""
    first, offered = files[0]
    log.add(_WHOLE_FILES, times=options.document is None)
    keys = (
        TableReader(first.path, options, log, offered).select([TableField((), Content.TEXT)]).keys
    )
    texts, groups, waiting, on_disk = [], [], 0, 0
    for file, labels in files:
        texts.append(file.text(options))
        groups.append(tuple(labels[str(key)] for key in keys))
        waiting, on_disk = waiting + len(texts[-1]), on_disk + file.size
        if waiting >= READ_BYTES or file is files[-1][0]:
            column = pa.array(texts, pa.large_binary()).view(pa.large_string())
            yield Rows(column, Grouping.of_labels(groups), on_disk)
            texts, groups, waiting, on_disk = [], [], 0, 0
