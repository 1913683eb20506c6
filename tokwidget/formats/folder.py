"""Chooses a folder's tokenizer file, and hands a file to its format's reader."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tokwidget import spec
from tokwidget.formats.classes.names import stated_class
from tokwidget.formats.fields import Invalid, brief, reading
from tokwidget.formats.json_files import read_settings_alone
from tokwidget.formats.request import LoadRequest
from tokwidget.formats.settings import TOKEN_FILES, read_model_config, read_settings
from tokwidget.formats.table import FORMATS, TOKENIZER_JSON, Format, identify


def read_folder(folder: Path, request: LoadRequest) -> spec.Spec:
    settings = read_settings(folder)
    request = replace(request, settings=settings)
    if path := _find(folder, [TOKENIZER_JSON]):
        with reading(path):
            return _read(TOKENIZER_JSON, path, request)

    read_model_config(folder, settings)
    kind = stated_class(settings)
    of_class = [row for row in FORMATS if kind in row.classes]
    needing_none = [row for row in FORMATS if not row.classes]
    path = _find(folder, of_class + needing_none if of_class else FORMATS)
    if path is None:
        if not (kind or settings.options.values):
            raise Invalid(
                "there is no tokenizer.json, vocab.txt, vocab.json or .model file here. "
                "Pass the folder that holds the tokenizer's files."
            )
        request.refuse_rank_options()
        return read_settings_alone(settings, request.name)
    with reading(path):
        row = identify(path)
        if kind is not None and not of_class and (row.classes or row is TOKENIZER_JSON):
            raise Invalid(
                f"the class {brief(f'{kind}Tokenizer')} is not supported without a tokenizer.json. "
                "Save one, or pass this file's path to read it without the class's own steps."
            )
        return _read(row, path, request)


def read_file(path: Path, request: LoadRequest) -> spec.Spec:
    """By its content. Only a file that is no whole tokenizer brings in those beside it."""
    if path.name in TOKEN_FILES and _find(path.parent, FORMATS):
        return read_folder(path.parent, request)
    return _read(identify(path), path, request)


def _read(row: Format, path: Path, request: LoadRequest) -> spec.Spec:
    if not row.takes_pattern:
        request.refuse_rank_options()
    return row.read(path, request)


def _find(folder: Path, rows: Iterable[Format]) -> Path | None:
    for pattern in (pattern for row in rows for pattern in row.files):
        found = sorted(path for path in folder.glob(pattern) if path.is_file())
        found = [path for path in found if not path.name.startswith(".")]
        if len(found) > 1:
            raise Invalid(f"both {found[0].name} and {found[1].name} are here. Pass one's path.")
        if found:
            return found[0]
    return None
