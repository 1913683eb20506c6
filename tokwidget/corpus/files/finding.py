"""Find a corpus's files from paths, globs and folders."""

import functools
import glob
import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tokwidget.corpus.files.opening import (
    BINARY_TABLES,
    DATA_SUFFIXES,
    DELIMITED,
    PACKED,
    TABLES,
    CorpusFile,
    LabelledFile,
    suffixes,
)
from tokwidget.corpus.reading import ReadingLog, ReadOptions
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding

_FILE_LABELS = ("file", "folder", "suffix")
# Windows hides these, though their names do not start with a dot.
_SYSTEM_FILES = ("desktop.ini", "thumbs.db")
# What Spark, Dask and `datasets` write beside Parquet and Arrow files, and Excel beside an open
# workbook. Each `map` or `filter` of a dataset leaves a cache file, which may be a whole copy.
_SIDE_FILE = re.compile(
    r"_SUCCESS|(_common)?_metadata|(dataset_dict|dataset_info|state)\.json"
    r"|cache-[0-9a-f]{16}(_\d+_of_\d+)?\.arrow|~\$.*\.xlsx"
)
_SHARD = re.compile(r"(.*)-\d{5}-of-(\d{5})(?:-[0-9a-f]{16})?(\..*)")
# The words by which `datasets` tells a split in a file's or a folder's name.
_SPLIT = re.compile(
    r"(?i)(?<![^-._/\d])(?:(?P<train>train(ing)?)|(?P<validation>valid(ation)?|val|dev)"
    r"|(?P<test>test(ing|[ab])?|eval(uation)?))(?![^-._/\d])"
)
# What describes a dataset, beside its files.
_CARD = re.compile(
    r"(?i)(readme|licen[cs]e|copying|notice|citation|changelog|contributing)"
    r"(\.(md|txt|rst|cff|bib))?|dataset_infos?\.json"
)
_REPEATED = Finding(
    "repeated_files",
    "flaw",
    "Files read only once, though they were reached again: {count}, such as {place}.",
)
_CARDS = Finding(
    "cards", "remark", "Files skipped because they describe the data: {count}, such as {place}."
)
_NOT_TEXT = Finding(
    "binary_files", "loss", "Files skipped because they are not text: {count}, such as {place}."
)
_NO_COLUMNS = Finding(
    "files_without_columns",
    "loss",
    "Files skipped because they have no columns: {count}, such as {place}.",
)
_EMPTY = Finding(
    "empty_files",
    "flaw",
    "Files that are empty, as after a failed download: {count}, such as {place}.",
)
_FOLDERS = Finding(
    "folders",
    "loss",
    "Folders skipped by {place}: {count}. To read them too, name their parent or use **.",
)


def find(patterns: Iterable[Any], options: ReadOptions, log: ReadingLog) -> list[LabelledFile]:
    """Each file with its labels, which are relative to the folder that holds all that was named."""
    found: list[CorpusFile] = []
    folders = []
    for pattern in patterns:
        named = list(map(Path, _named(pattern, log)))
        folders += [path.absolute() if path.is_dir() else path.absolute().parent for path in named]
        paths = [
            file
            for path in named
            for file in (_visible(path, {path.resolve()}) if path.is_dir() else [path])
        ]
        # A file that was asked for by name is never skipped.
        is_one_file = len(named) == 1 and paths == named
        found += map(CorpusFile, paths) if is_one_file else _readable(paths, pattern, options, log)
    found = _each_once(found, log)
    _check_together(found, options, log)
    try:
        root = os.path.commonpath(folders)
    except ValueError:
        # On Windows, no folder holds the files of two drives.
        root = None
    inside = functools.cache(functools.partial(_folder_label, root))
    labelled = [(file, _labels(file, inside(file.path.parent))) for file in found]
    if options.one_split:
        _refuse_splits(labelled, options)
    return labelled


def _refuse_splits(labelled: list[LabelledFile], options: ReadOptions) -> None:
    holds_splits = functools.cache(_saved_splits)
    splits: dict[str, list[CorpusFile]] = {}
    for file, labels in labelled:
        folder, shard = file.path.absolute().parent, _SHARD.fullmatch(file.path.name)
        if holds_splits(folder.parent):
            splits.setdefault(folder.name, []).append(file)
        elif shard and folder.name == "data" and shard[1] != "data":
            splits.setdefault(shard[1], []).append(file)
        elif named := _SPLIT.search(labels["file"]):
            splits.setdefault(str(named.lastgroup), []).append(file)
    named_files = [file for files in splits.values() for file in files]
    tables = sum(
        file.suffix in DATA_SUFFIXES or not file.is_document(options) for file in named_files
    )
    # Among source files, or among many articles, "train" and "test" are words like any other.
    if splits and (len(named_files) == len(labelled) or 10 * tables >= len(labelled)):
        chosen = {str(file.path) for file in splits.get("train") or next(iter(splits.values()))}
        others = {str(file.path) for file in named_files} - chosen
        options.refuse_splits(list(splits), _python_for(chosen, others))


def _python_for(chosen: set[str], others: set[str]) -> str:
    """A path or a glob that stands for the chosen files and none of the others."""
    first = min(chosen)
    if len(chosen) == 1:
        return repr(first)
    start = os.path.commonprefix(list(chosen))  # noqa: RUF071
    ends = [name[len(start) :][::-1] for name in chosen]
    end = os.path.commonprefix(ends)[::-1]  # noqa: RUF071
    for pattern in (start.rstrip("/"), f"{start}*{end}", f"{start}*/**/*{end}"):
        matches = set(glob.glob(pattern + "/**" * Path(pattern).is_dir(), recursive=True))  # noqa: PTH207
        if matches >= chosen and not matches & others:
            return repr(pattern)
    return f"a list of the Paths like {first!r}"


def _each_once(found: list[CorpusFile], log: ReadingLog) -> list[CorpusFile]:
    """Links, and patterns that overlap, lead to one file several times."""
    by_target: dict[tuple[Path, str], CorpusFile] = {}
    resolved = functools.cache(Path.resolve)
    for file in found:
        path = file.path.resolve() if file.path.is_symlink() else file.path
        if by_target.setdefault((resolved(path.parent), path.name), file) is not file:
            log.add(_REPEATED, file.path.name)
    return list(by_target.values())


def _folder_label(root: str | None, folder: Path) -> str:
    return Path(os.path.relpath(folder, root) if root else folder.absolute()).as_posix()


def _labels(file: CorpusFile, folder: str) -> dict[str, str]:
    path = file.path.name if folder == "." else posixpath.join(folder, file.path.name)
    # A name that is not UTF-8 would have lone surrogates.
    names = (os.fsencode(name).decode(errors="backslashreplace") for name in (path, folder))
    return dict(zip(_FILE_LABELS, (*names, file.suffix), strict=True))


def _check_together(found: list[CorpusFile], options: ReadOptions, log: ReadingLog) -> None:
    kinds = {file.suffix for file in found}
    subject = str(found[0].path) if len(found) == 1 else "these files"
    if options.document or kinds.isdisjoint(DELIMITED):
        options.refuse(["sep"], subject, ". Only a file named .csv or .tsv is read as cells")
    if kinds <= set(BINARY_TABLES):
        options.refuse(["encoding", "document"], subject)
    for file in found:
        log.add(_EMPTY, file.path.name, file.size == 0 and file.suffix in DATA_SUFFIXES)


def _readable(
    paths: list[Path], pattern: Any, options: ReadOptions, log: ReadingLog
) -> list[CorpusFile]:
    """The corpus among the files of a folder or a glob."""
    paths = [path for path in paths if path.name.lower() not in _SYSTEM_FILES]
    if any(suffixes(path)[0] in BINARY_TABLES for path in paths):
        paths = [path for path in paths if not _SIDE_FILE.fullmatch(path.name)] or paths
    _refuse_two_saves(paths)
    files = list(map(CorpusFile, paths))

    def skip(finding: Finding, skipped: list[CorpusFile]) -> list[CorpusFile]:
        if skipped:
            log.add(finding, skipped[0].path.name, len(skipped))
        gone = set(skipped)
        return [file for file in files if file not in gone]

    packed = [file for file in files if file.suffix in PACKED]
    files = skip(_NOT_TEXT, [file for file in files if file.is_binary(options)])
    data = [file for file in files if not _CARD.fullmatch(file.path.name)]
    has_tables = any(file.suffix in TABLES for file in data)
    if len(packed) > len(data) and not has_tables:
        raise TokwidgetError(
            f"{pattern} has mostly files like {packed[0].path.name}, which are not plain text. "
            "Unpack or convert those, or leave them out with a glob."
        )
    if not files:
        raise TokwidgetError(
            f"{pattern} has no text files or tables. Check the name, or convert its files."
        )
    is_all_data = data and all(file.suffix in DATA_SUFFIXES for file in data)
    if is_all_data or (has_tables and options.document is None):
        files = skip(_CARDS, [file for file in files if _CARD.fullmatch(file.path.name)])
    if has_tables and (options.columns or not set(options.keys) <= set(_FILE_LABELS)):
        files = skip(_NO_COLUMNS, [file for file in files if file.suffix not in TABLES])
    if any(file.suffix != ".xlsx" for file in files) and options.document:
        files = skip(_NOT_TEXT, [file for file in files if file.suffix == ".xlsx"])
    if options.document != "file":
        _refuse_copies(files)
    if options.document is None:
        _refuse_mixed_kinds(files)
    return files


def _refuse_copies(files: list[CorpusFile]) -> None:
    firsts: dict[tuple[Path, str], Path] = {}
    for file in files:
        stem = file.path.name.lower().rpartition(file.suffix or "/")[0]
        if stem and file.suffix in DATA_SUFFIXES:
            first = firsts.setdefault((file.path.parent, stem), file.path)
            if first.name.lower() != file.path.name.lower():
                raise TokwidgetError(
                    f"{first} and {file.path.name} may be copies of each other. Choose one format "
                    f"with a glob such as '{_glob_for(first)}' or, to read both, list their Paths."
                )


def _refuse_mixed_kinds(files: list[CorpusFile]) -> None:
    """A workbook or a page among tables is mostly their source or their description."""
    kinds = {(file.suffix in TABLES, file.suffix == ".xlsx"): file for file in reversed(files)}
    if len(kinds) > 1:
        first, second, *_ = sorted(kinds.values(), key=lambda file: -file.size)
        raise TokwidgetError(
            f"{first.path} and {second.path.name} are different kinds of file. Choose one with a "
            f"glob such as '{_glob_for(first.path)}', or list the Paths to read. For source code, "
            "pass document='file'."
        )


def _glob_for(path: Path) -> str:
    """For the files in its folder that have its format and its compression."""
    _, compression = suffixes(path)
    return str(path.with_name("*" + "".join(path.suffixes[-2 if compression else -1 :])))


def _refuse_two_saves(paths: list[Path]) -> None:
    """Saving a dataset over an older one leaves the shards and splits that it does not replace."""
    totals: dict[tuple[Path, str, str], tuple[str, Path]] = {}
    for path in paths:
        if shard := _SHARD.fullmatch(path.name):
            total, other = totals.setdefault((path.parent, shard[1], shard[3]), (shard[2], path))
            if total != shard[2]:
                raise TokwidgetError(
                    f"{other} and {path.name} are shards of two different saves. Delete the older "
                    f"ones, or choose with a glob such as '*-of-{total}*'."
                )
    folders = sorted({path.absolute().parent for path in paths if path.suffix == ".arrow"})
    for folder in folders if len(folders) > 1 else []:
        if folder.name not in (_saved_splits(folder.parent) or [folder.name]):
            raise TokwidgetError(
                f"{folder} is a split of an earlier save. Delete it, or pass what "
                "datasets.load_from_disk gives."
            )


def _saved_splits(folder: Path) -> list[Any]:
    """Those of the `DatasetDict` that was saved in the folder, if any was."""
    try:
        return list(json.loads((folder / "dataset_dict.json").read_bytes())["splits"])
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _visible(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Its files in sorted order. A link to a folder is followed, unless that is read anyway."""
    try:
        entries = sorted(folder.iterdir(), key=lambda entry: os.path.normcase(entry.name))
    except OSError as error:
        raise TokwidgetError(f"Cannot read the folder {folder}: {error.strerror}.") from None
    for entry in entries:
        if entry.name.startswith("."):
            continue
        # A broken link is kept, to be reported.
        if entry.is_file() or not entry.exists():
            yield entry
        elif not entry.is_dir():
            # Opening a pipe would wait for ever.
            continue
        elif not entry.is_symlink():
            yield from _visible(entry, seen)
        elif not any(map(entry.samefile, entry.absolute().parents)):
            target = entry.resolve()
            holders = seen.intersection([target, *target.parents])
            # What lies in a hidden folder is read only through the link.
            if all(_is_hidden(target.relative_to(holder)) for holder in holders):
                seen.add(target)
                yield from _visible(entry, seen)


def _is_hidden(path: Path) -> bool:
    return any(name.startswith(".") for name in path.parts)


def names_files(document: object) -> bool:
    """Whether a supposed document is a file's name, or a glob that matches corpus files."""
    if not isinstance(document, str):
        return False
    # Unlike Path.is_file, this does not raise on a text that is too long to be a name.
    if os.path.isfile(document):  # noqa: PTH113
        return True
    # Documents such as "*" match files too, hence the test of the suffix.
    if suffixes(Path(document))[0] not in DATA_SUFFIXES:
        return False
    try:
        return bool(_matches(document))
    except (TokwidgetError, RecursionError):
        return False


def _named(pattern: Any, log: ReadingLog) -> list[str]:
    """A glob stands for its files or, if it matches none, for its folders."""
    matches = _matches(pattern)
    files = [match for match in matches if not Path(match).is_dir()]
    # With `**` the folders' own files are among the matches.
    if 0 < len(files) < len(matches) and "**" not in str(pattern):
        log.add(_FOLDERS, Path(pattern).name, len(matches) - len(files))
    return files or matches


def _matches(pattern: Any) -> list[str]:
    name = os.fspath(pattern)
    if "\0" not in name:
        # Path's methods raise on a text that is too long to be a name, and its glob needs a root.
        name = os.path.expanduser(name)  # noqa: PTH111
        if os.path.exists(name):  # noqa: PTH110
            return [name]
        if matches := sorted(set(glob.glob(name, recursive=True))):  # noqa: PTH207
            return matches
    shown = name if len(name) <= 200 else name[:60] + "…"
    raise TokwidgetError(
        f"No file matches {shown!r}. One str is a path or a glob; for one document, pass [text]."
    )
