"""Files, folders, names and live objects to a `Spec`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokwidget.formats import files, hub
from tokwidget.formats.characters import read_ctc
from tokwidget.formats.fields import reading
from tokwidget.formats.folder import read_folder
from tokwidget.formats.recognise import is_config, is_settings
from tokwidget.formats.settings import parse_settings
from tokwidget.formats.tokenizer_json import read_tokenizer_json
from tokwidget.samples import SAMPLES, sample_path
from tokwidget.spec import Spec

__all__ = ["is_config", "read"]


def read(
    source: Any,
    *,
    name: str | None = None,
    revision: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Spec:
    if isinstance(source, Mapping):
        content, name = source, name or "tokenizer"
    elif Path(source).is_dir():
        return read_folder(Path(source), name or Path(source).name)
    elif Path(source).is_file() or source in SAMPLES:
        path = Path(source) if Path(source).is_file() else sample_path(source)
        content, name = files.read_json(path), name or path.stem
    else:
        return read_folder(hub.download(source, revision), name or source.rpartition("/")[2])
    with reading(name):
        if is_settings(content):
            return read_ctc(None, parse_settings(content), name)
        return read_tokenizer_json(content, name)
