"""Find a corpus's files, and open each with the reader and decompressor that its name asks for."""

import glob
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from tokwidget.corpus import delimited, readers
from tokwidget.corpus.blocks import Chunk
from tokwidget.corpus.request import ReadOptions
from tokwidget.errors import TokwidgetError

FileReader = Callable[[IO[bytes], str, ReadOptions], Iterator[Chunk]]

_READERS: dict[str, FileReader] = {
    ".txt": readers.text_chunks,
    ".csv": delimited.csv_chunks,
    ".tsv": delimited.tsv_chunks,
    ".jsonl": readers.json_chunks,
    ".ndjson": readers.json_chunks,
    ".json": readers.json_chunks,
    ".parquet": readers.parquet_chunks,
}
_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_COMPRESSIONS = (*_ARROW_CODECS, ".xz", ".zip")
_READ_ERRORS = (
    OSError,
    EOFError,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    pa.ArrowException,
)


class CorpusFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        suffix, self._compression = _suffixes(path)
        if path.is_dir():
            example = Path(glob.escape(str(path)), "**", "*.parquet")
            raise TokwidgetError(
                f"{path} is a folder. Name its files with a glob, such as '{example}'."
            )
        if suffix not in _READERS:
            raise TokwidgetError(
                f"{path} does not end in one of {', '.join(_READERS)} (then, if compressed, "
                f"{', '.join(_COMPRESSIONS)}). Rename it, or load it and pass the texts."
            )
        self._reader = _READERS[suffix]
        self.size = path.stat().st_size

    def chunks(self, request: ReadOptions) -> Iterator[Chunk]:
        """Progress is in bytes on disk."""
        reported = 0
        try:
            with self._path.open("rb") as raw, self._decompressed(raw) as stream:
                for chunk in self._reader(stream, str(self._path), request):
                    position = max(raw.tell(), reported)
                    yield chunk._replace(progress=position - reported)
                    reported = position
        except _READ_ERRORS as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
            raise TokwidgetError(
                f"Cannot read {self._path}: {cause.rstrip('.')}. "
                "Check that it is complete, readable and of the format that its name says."
            ) from None

    def _decompressed(self, raw: IO[bytes]) -> IO[bytes]:
        if self._compression is None:
            return raw
        if self._compression == ".xz":
            return lzma.open(raw)
        if self._compression == ".zip":
            archive = zipfile.ZipFile(raw)
            members = archive.infolist()
            if len(members) != 1 or members[0].flag_bits & 1:
                raise TokwidgetError(
                    f"{self._path} is encrypted or does not hold exactly one file. Unzip it first."
                )
            return archive.open(members[0])
        return pa.CompressedInputStream(raw, _ARROW_CODECS[self._compression])


def _suffixes(path: Path) -> tuple[str, str | None]:
    """That of the format, and that of the compression."""
    name = Path(path.name.lower())
    if name.suffix in _COMPRESSIONS:
        return Path(name.stem).suffix, name.suffix
    return name.suffix, None


def names_files(document: object) -> bool:
    """Whether a supposed document is a file's name, or a glob that matches corpus files."""
    if not isinstance(document, str):
        return False
    # Unlike Path.is_file, this does not raise on a text that is too long to be a name.
    if os.path.isfile(document):  # noqa: PTH113
        return True
    # Documents such as "*" match files too, hence the test of the suffix.
    if _suffixes(Path(document))[0] not in _READERS:
        return False
    try:
        return bool(_matches(document))
    except (TokwidgetError, RecursionError):
        return False


def find(patterns: Iterable[Any]) -> list[CorpusFile]:
    return [CorpusFile(Path(name)) for pattern in patterns for name in _matches(pattern)]


def _matches(pattern: Any) -> list[str]:
    # Path's methods raise on a text that is too long to be a name, and its glob needs a root.
    name = os.path.expanduser(pattern)  # noqa: PTH111
    if os.path.exists(name):  # noqa: PTH110
        return [name]
    if "\0" not in name and (matches := glob.glob(name, recursive=True)):  # noqa: PTH207
        return sorted(match for match in matches if Path(match).is_file()) or matches
    shown = name if len(name) <= 200 else name[:60] + "…"
    raise TokwidgetError(
        f"No file matches {shown!r}. One str is a path or a glob; for one document, pass [text]."
    )
