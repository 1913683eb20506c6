"""`tw.encode_corpus`: a corpus's ids end to end in a file, with Megatron's index beside it.

Files are written in a folder of their own, and get their final names only once all are whole.
"""

import contextlib
import os
import secrets
import shutil
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget.analysis.input_notes import of_documents, of_tokenizers
from tokwidget.corpus import (
    CorpusBatch,
    Place,
    Reading,
    ReadOptions,
    is_lazy,
    takes_reading_options,
)
from tokwidget.corpus.files.opening import DATA_SUFFIXES, suffixes
from tokwidget.corpus.reading import warn
from tokwidget.corpus.row_results import write_rows
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load

# The magic bytes, the version, the dtype's code, and how many sequences and document bounds follow.
_INDEX_HEADER = struct.Struct("<9sQBQQ")
_DTYPE_CODES = {"int32": 4, "uint16": 8}
_PARTS = "part-" + "[0-9]" * 5 + "*"


@takes_reading_options
def encode_corpus(
    tok: Any,
    corpus: Any,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """Write a corpus's ids to disk, in order, for `np.memmap`, nanoGPT or Megatron.

    A document has its special tokens, and then eos unless the post-processor ends it. It is never
    truncated or padded. Documents that are missing or give no token are left out.

    Args:
        tok: A tokenizer, or anything that `load` takes.
        corpus: One split of any corpus of texts that `stats` takes.
        path: The file, such as "train.bin", beside which "train.idx" is written. For a Dask corpus
            it is a folder that all workers can reach, and gets a pair of files per partition.
        overwrite: Replace earlier files, once the new ones are whole.

    Returns:
        A row per file: `path`, `documents`, `tokens`, and `dtype`, which is uint16 if all the
        tokenizer's ids fit, and else int32.
    """
    options, tok = ReadOptions(one_split=True, **reading), load(tok)
    target = _Target(path, is_lazy(corpus), overwrite)
    ending, dtype = _ending(tok), _dtype(tok)
    warn(of_tokenizers({tok.name: tok}))
    with target.staging() as staging:
        open_sink = partial(_open_files, staging, target.path, dtype)
        measure = partial(_encode, tok, ending, dtype)
        written = write_rows(corpus, options, measure, open_sink, "Encoding")
        # Neither numpy nor Megatron can map an empty file.
        if not (files := [file for file in written if file.documents]):
            raise TokwidgetError("The corpus has no document with a token, so nothing was written.")
        target.publish(staging, [file.name for file in files])
    table = pd.DataFrame(files).drop(columns=["name", "missing"]).assign(dtype=dtype.name)
    table.insert(0, "path", [str(target.folder / file.name) for file in files])
    warn(of_documents(table.documents.sum(), sum(file.missing for file in written)))
    return table


def _template(tok: Tokenizer) -> list[int | None]:
    """The ids of a document of one token, with None for that."""
    stand_in = np.iinfo(np.int32).max
    text, bounds = np.array([stand_in], np.int32), np.array([0, 1], np.int32)
    ids, _ = internals(tok).pipeline.post_processor.wrap_ids(text, bounds, True)
    return [None if id == stand_in else id for id in ids.tolist()]


def _ending(tok: Tokenizer) -> int | None:
    """The id to put after each document, if the post-processor puts none."""
    if _template(tok)[-1:] != [None]:
        return None
    eos = tok.special_tokens.get("eos")
    if eos is None or (id := tok.token_to_id(eos)) is None:
        raise TokwidgetError(
            f"{tok.name} has no eos token to end each document with. Load the model's whole "
            "folder, or name one: tw.edit(tok, special_tokens={'eos': '<|endoftext|>'})."
        )
    return id


def _dtype(tok: Tokenizer) -> np.dtype:
    highest = max([len(internals(tok).vocabulary.tokens) - 1, *filter(None, _template(tok))])
    return np.dtype("<u2" if highest < 2**16 else "<i4")


class _Ids(NamedTuple):
    ids: NDArray[np.integer]
    lengths: NDArray[np.int32]
    missing: int


def _encode(tok: Tokenizer, ending: int | None, dtype: np.dtype, batch: CorpusBatch) -> _Ids:
    pipeline = internals(tok).pipeline
    ids, first = pipeline.bulk.encode(batch.texts)
    first = first[np.append(True, np.diff(first) > 0)]
    ids, first = pipeline.post_processor.wrap_ids(ids, first, True)
    if ids.min(initial=0) < 0:
        raise TokwidgetError(
            f"The files of {tok.name} do not give all its ids. Load it with its vocabulary file."
        )
    stored, lengths = ids.astype(dtype, copy=False), np.diff(first).astype("<i4")
    if ending is not None:
        stored, lengths = np.insert(stored, first[1:], ending), lengths + 1
    return _Ids(stored, lengths, int(batch.missing.sum()))


class _WrittenFile(NamedTuple):
    name: str
    documents: int
    tokens: int
    missing: int


class _IdsWriter:
    """Ids go to the file as they come. Only each document's length waits, for the index."""

    def __init__(self, file: IO[bytes], name: str, shown: Path) -> None:
        self._file, self._name, self._shown = file, name, shown
        self._lengths: list[NDArray[np.int32]] = []
        self._documents = self._tokens = self._missing = 0

    def add(self, batch: _Ids, _: Place) -> None:
        with _explained(self._shown):
            self._file.write(batch.ids.data)
        self._lengths.append(batch.lengths)
        self._documents += len(batch.lengths)
        self._tokens += len(batch.ids)
        self._missing += batch.missing

    def as_subtotal(self) -> _WrittenFile:
        return _WrittenFile(self._name, self._documents, self._tokens, self._missing)

    def index(self, dtype: np.dtype) -> Iterator[bytes]:
        """Each document is one of Megatron's sequences: lengths, byte offsets, document bounds."""
        count, code = self._documents, _DTYPE_CODES[dtype.name]
        yield _INDEX_HEADER.pack(b"MMIDIDX", 1, code, count, count + 1)
        yield from (lengths.tobytes() for lengths in self._lengths)
        before = 0
        for lengths in self._lengths:
            starts = before + np.cumsum(lengths, dtype=np.int64) - lengths
            yield (starts * dtype.itemsize).astype("<i8").tobytes()
            before += int(lengths.sum())
        for first in range(0, count + 1, 2**16):
            yield np.arange(first, min(first + 2**16, count + 1), dtype="<i8").tobytes()


@contextlib.contextmanager
def _open_files(
    staging: Path, shown: Path, dtype: np.dtype, partition: int | None
) -> Iterator[_IdsWriter]:
    name = shown.name if partition is None else f"part-{partition:05d}.bin"
    with _whole_file(staging / name, shown) as file:
        yield (writer := _IdsWriter(file, name, shown))
    with _whole_file(staging / _index_name(name), shown) as file, _explained(shown):
        file.writelines(writer.index(dtype))


@contextlib.contextmanager
def _whole_file(path: Path, shown: Path) -> Iterator[IO[bytes]]:
    # Dask may run a task twice at once, when it takes a worker for lost.
    unfinished = path.with_name(secrets.token_hex(8))
    with _explained(shown):
        file = unfinished.open("xb")
    try:
        yield file
        with _explained(shown):
            file.flush()
            # Some file systems report a full disk only now.
            os.fsync(file.fileno())
            file.close()
            unfinished.replace(path)
    finally:
        with contextlib.suppress(OSError):
            file.close()


def _index_name(name: str) -> str:
    return name.removesuffix(".bin") + ".idx"


class _Target:
    """Where the files go: to one path or, with `has_parts`, into a folder."""

    def __init__(self, path: str | os.PathLike[str], has_parts: bool, overwrite: bool) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"path is a str or a Path, not a {type(path).__name__}.")
        if "://" in os.fspath(path):
            raise TokwidgetError(f"{path} is a URL. Write to a disk, and upload the files.")
        self.path, self._has_parts, self._overwrite = Path(path).expanduser(), has_parts, overwrite
        if not has_parts and suffixes(self.path)[0] in DATA_SUFFIXES:
            raise TokwidgetError(
                f"{path} is named like a corpus, which the ids must not replace. Name a file such "
                "as 'train.bin'."
            )
        self.folder = self.path if has_parts else self.path.parent
        with _explained(self.path):
            self._earlier_files()

    def _earlier_files(self) -> list[Path]:
        """Indexes come first, so that none is ever left beside other ids than its own."""
        if self._has_parts:
            if self.path.is_file():
                raise TokwidgetError(f"{self.path} is a file. For a Dask corpus, name a folder.")
            found = [*self.path.glob(f"{_PARTS}.idx"), *self.path.glob(f"{_PARTS}.bin")]
        else:
            found = [self.folder / _index_name(self.path.name), self.path]
        for file in found:
            if file.is_dir():
                raise TokwidgetError(f"{file} is a folder. Name a file, such as 'train.bin'.")
        found = list(filter(os.path.lexists, found))
        if found and not self._overwrite:
            raise TokwidgetError(
                f"{found[-1]} exists. Choose another path, or pass overwrite=True."
            )
        return found

    @contextlib.contextmanager
    def staging(self) -> Iterator[Path]:
        """It is not hidden, so that what a killed process leaves can be seen and deleted."""
        # A Dask worker may have another working directory.
        staging = self.folder.absolute() / f"unfinished-{secrets.token_hex(4)}"
        with _explained(self.path):
            made = [folder for folder in staging.parents if not folder.exists()]
            staging.mkdir(parents=True)
        try:
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            with contextlib.suppress(OSError):
                for folder in made:
                    folder.rmdir()

    def publish(self, staging: Path, names: list[str]) -> None:
        """If any file cannot move, such as one that is open on Windows, all go back."""
        with _explained(self.path), contextlib.ExitStack() as undo:
            # Not inside `staging`, which is deleted even if they cannot go back.
            aside = staging.with_name(f"{staging.name}-earlier")
            aside.mkdir()
            undo.callback(aside.rmdir)
            moves = [(file, aside / file.name) for file in self._earlier_files()]
            moves += [(staging / n, self.folder / n) for n in (*names, *map(_index_name, names))]
            for source, destination in moves:
                source.replace(destination)
                undo.callback(destination.replace, source)
            undo.pop_all()
        shutil.rmtree(aside, ignore_errors=True)


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TokwidgetError(
            f"Cannot write {path}: {error.strerror or error}. Nothing was replaced. Choose a place "
            "that has room, and that this process and any Dask workers can write to."
        ) from None
