"""Puts a tokenizer's files in a folder, so that neither a failure nor a kill loses the old one.

The new files and a copy of the old ones go into a hidden draft folder first. Each file is then
replaced by one rename. While that goes on the copy is named `old`, and `load` refuses the folder.
If the new files do not replace all that the old ones held, another copy stays in a subfolder.
"""

import errno
import itertools
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from tokwidget.errors import TokwidgetError
from tokwidget.formats import files
from tokwidget.formats.json_kinds import is_vocabulary
from tokwidget.formats.settings import CONFIG

_PREVIOUS = "previous-tokenizer"
# Left beside the new files, each would give some library the old tokenizer's tokens or templates.
_TOKENIZER_FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "additional_chat_templates/*.jinja",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "tekken.json",
)


@contextmanager
def saving_to(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """The folder's path. A fault of the file system becomes an error that says what is left."""
    if not os.fspath(folder) or "\0" in str(folder):
        raise TokwidgetError(
            "The folder's name is empty, or holds a zero byte. For the current folder, pass '.'."
        )
    path = Path(os.path.expanduser(folder))  # noqa: PTH111 (Path's method raises on `~nobody`)
    try:
        if path.is_file() or (path.suffix == ".json" and not path.is_dir()):
            raise TokwidgetError(f"{path} names a file, but `save` writes several. Pass a folder.")
        yield path
    except OSError as error:
        outcome = "Nothing was changed. Pass another folder, or close what has its files open."
        if error.errno == errno.ENAMETOOLONG:
            outcome = "Pass a shorter name."
        with suppress(OSError):
            for copy in files.interrupted_saves(path):
                outcome = f"The old tokenizer's files are in {copy}."
        raise TokwidgetError(f"Cannot save to {path} ({error.strerror}). {outcome}") from None


def replace_files(
    folder: Path, contents: Mapping[str, bytes], overwrite: bool, *, has_template: bool
) -> list[str]:
    """Writes the files, and says where old ones went."""
    old = [
        file.relative_to(folder).as_posix()
        for file in dict.fromkeys([*_tokenizer_files(folder), *map(folder.joinpath, contents)])
        if file.is_symlink() or file.is_file()
    ]
    if old and not overwrite:
        raise TokwidgetError(
            f"{folder} holds a tokenizer's files already ({', '.join(old)}). "
            "Pass another folder, or overwrite=True to replace them."
        )
    lost = [name for name in old if name not in contents]
    if (
        not has_template
        and (folder / CONFIG).is_file()
        and b'"chat_template"' in (folder / CONFIG).read_bytes()
    ):
        lost.append(f"the chat template in {CONFIG}")
    interrupted, previous = files.interrupted_saves(folder), _free_subfolder(folder)
    _write(folder, contents, old, previous if lost else None)
    said = [
        f"Nothing replaces {', '.join(lost)}, so the old tokenizer has moved to {previous}."
    ] * bool(lost)
    for leftover in interrupted:
        leftover.replace(previous := _free_subfolder(folder))
        shutil.rmtree(leftover.parent, ignore_errors=True)
        said.append(f"The tokenizer that an interrupted `save` left has moved to {previous}.")
    return said


def _free_subfolder(folder: Path) -> Path:
    names = itertools.chain([_PREVIOUS], (f"{_PREVIOUS}-{n}" for n in itertools.count(2)))
    return next(folder / name for name in names if not os.path.lexists(folder / name))


def _tokenizer_files(folder: Path) -> list[Path]:
    """Users give their own files such names as vocab.txt too, so there the content decides."""
    found = [file for name in _TOKENIZER_FILES for file in sorted(folder.glob(name))]
    with suppress(TokwidgetError):
        if is_vocabulary(files.read_json(folder / "vocab.json")):
            found += [folder / "vocab.json", folder / "merges.txt"]
    with suppress(TokwidgetError):
        if {"[UNK]", "<unk>"} & set(files.read_text(folder / "vocab.txt").split("\n")):
            found.append(folder / "vocab.txt")
    return found


def _write(
    folder: Path, contents: Mapping[str, bytes], old: list[str], previous: Path | None
) -> None:
    exists = folder.is_dir()
    draft = (folder if exists else folder.parent) / f"{files.DRAFT_PREFIX}{uuid.uuid4().hex}"
    new, copy, in_progress = draft / "new", draft / "copy", draft / files.OLD_FILES
    try:
        new.mkdir(parents=True)
        for name, content in contents.items():
            (new / name).write_bytes(content)
        if not exists:
            new.replace(folder)
            return
        _copy(folder, old, copy, follow_links=False)
        if previous:
            # A relative link would lead nowhere from the subfolder.
            _copy(folder, old, draft / _PREVIOUS, follow_links=True)
        copy.replace(in_progress)
        for name in contents:
            (new / name).replace(folder / name)
        if previous:
            (draft / _PREVIOUS).replace(previous)
        for name in set(old) - contents.keys():
            (folder / name).unlink()
        in_progress.replace(copy)
    except BaseException:
        if in_progress.exists():
            # Only what was changed: the file that could not be replaced cannot be restored either.
            changed = [name for name in contents if not (new / name).exists()]
            changed += [name for name in old if not os.path.lexists(folder / name)]
            for name in changed:
                if name in old:
                    (in_progress / name).replace(folder / name)
                else:
                    (folder / name).unlink()
            if previous and previous.exists():
                previous.replace(draft / _PREVIOUS)
            in_progress.replace(copy)
        raise
    finally:
        # If the old files could not be put back, their copy stays.
        if not os.path.lexists(in_progress):
            shutil.rmtree(draft, ignore_errors=True)


def _copy(folder: Path, names: list[str], target: Path, *, follow_links: bool) -> None:
    target.mkdir()
    for name in names:
        (target / name).parent.mkdir(exist_ok=True)
        follow = follow_links and (folder / name).exists()
        shutil.copy2(folder / name, target / name, follow_symlinks=follow)
