"""`Tokenizer.save`: writes the folder, then warns of what the user's stack will do otherwise."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from tokwidget.errors import TokwidgetError
from tokwidget.formats.saving import write_folder
from tokwidget.formats.settings import MODEL_CONFIGS
from tokwidget.formats.sources import read
from tokwidget.tokenizer.differences import describe_difference
from tokwidget.tokenizer.model_configs import model_config_conflicts
from tokwidget.tokenizer.public import Tokenizer, internals

# Beside these, AutoTokenizer does not simply take tokenizer.json.
_CLASS_FILES = (*MODEL_CONFIGS, "merges.txt", "tokenizer.model")


def save(tok: Tokenizer, folder: str | os.PathLike[str], overwrite: bool) -> Path:
    path, problems = write_folder(internals(tok).spec, folder, overwrite)
    if any((path / name).exists() for name in _CLASS_FILES):
        problems += _problems_in_folder(tok, path)
    for problem in problems:
        warnings.warn(f"{tok.name}: {problem}", stacklevel=3)
    return path


def _problems_in_folder(tok: Tokenizer, folder: Path) -> Iterator[str]:
    try:
        saved = read(folder)
    except TokwidgetError as error:
        yield f"Another file keeps the saved folder from loading. {error}"
        return
    remarks = saved.remarks
    (automatic,) = remarks.auto_tokenizers or (saved,)
    for note in (*remarks.notes, describe_difference(internals(tok), automatic)):
        if note and note.kind == "auto_tokenizer":
            cause = "With the config.json" if (folder / "config.json").exists() else "For the files"
            yield f"{cause} in {folder}, {note.text} {_way_out(folder)}".rstrip()
    for conflict in model_config_conflicts(tok, remarks.model_configs):
        yield f"{conflict.token!r} (id {conflict.id}): {conflict.text}. Update that file."


def _way_out(folder: Path) -> str:
    if (folder / "tokenizer.json").exists():
        return "`PreTrainedTokenizerFast.from_pretrained` gives this tokenizer's ids."
    return ""
