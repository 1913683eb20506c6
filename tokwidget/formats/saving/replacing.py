"""Puts a tokenizer's files in a folder, so that neither a failure nor a kill loses the old one.

The new files and a copy of the old ones go into a hidden draft folder first. Each file is then
replaced by one rename. While that goes on the copy is named `old`, and `load` refuses the folder.
"""

import os
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tokwidget.errors import TokwidgetError
from tokwidget.formats import files
from tokwidget.formats.json_kinds import is_vocabulary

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


def replace_files(
    folder: str | os.PathLike[str], contents: Mapping[str, bytes], overwrite: bool
) -> tuple[Path, list[str]]:
    """Returns the folder, and the names of the old files that were deleted and not replaced."""
    if not os.fspath(folder):
        raise TokwidgetError("The folder's name is empty. For the current folder, pass '.'.")
    path = Path(os.path.expanduser(folder))  # noqa: PTH111 (Path's method raises on `~nobody`)
    try:
        if path.is_file() or (path.suffix == ".json" and not path.is_dir()):
            raise TokwidgetError(f"{path} names a file, but `save` writes several. Pass a folder.")
        old = [
            file.relative_to(path).as_posix()
            for file in dict.fromkeys([*_tokenizer_files(path), *map(path.joinpath, contents)])
            if file.is_symlink() or file.is_file()
        ]
        if old and not overwrite:
            raise TokwidgetError(
                f"{path} holds a tokenizer's files already ({', '.join(old)}). "
                "Pass another folder, or overwrite=True to replace them."
            )
        _write(path, contents, old)
    except OSError as error:
        outcome = "Nothing was changed. Pass another folder."
        for copy in files.interrupted_saves(path):
            outcome = f"The old tokenizer's files are in {copy}."
        raise TokwidgetError(f"Cannot save to {path} ({error.strerror}). {outcome}") from None
    return path, [name for name in old if name not in contents]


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


def _write(folder: Path, contents: Mapping[str, bytes], old: list[str]) -> None:
    exists, interrupted = folder.is_dir(), files.interrupted_saves(folder)
    draft = (folder if exists else folder.parent) / f"{files.DRAFT_PREFIX}{uuid.uuid4().hex}"
    new, copy, in_progress = draft / "new", draft / "copy", draft / files.OLD_FILES
    try:
        new.mkdir(parents=True)
        for name, content in contents.items():
            (new / name).write_bytes(content)
        if not exists:
            new.replace(folder)
            return
        copy.mkdir()
        for name in old:
            (copy / name).parent.mkdir(exist_ok=True)
            shutil.copy2(folder / name, copy / name, follow_symlinks=False)
        copy.replace(in_progress)
        for name in contents:
            (new / name).replace(folder / name)
        for name in set(old) - contents.keys():
            (folder / name).unlink()
        in_progress.replace(copy)
    except BaseException:
        if in_progress.exists():
            for name in contents.keys() - set(old):
                if not (new / name).exists():
                    (folder / name).unlink()
            for name in old:
                (in_progress / name).replace(folder / name)
            in_progress.replace(copy)
        raise
    finally:
        # If the old files could not be put back, their copy stays.
        if not in_progress.exists():
            shutil.rmtree(draft, ignore_errors=True)
    for leftover in interrupted:
        shutil.rmtree(leftover.parent, ignore_errors=True)
