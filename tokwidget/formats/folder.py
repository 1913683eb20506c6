"""A folder of tokenizer files."""

from pathlib import Path

from tokwidget import spec
from tokwidget.formats import files
from tokwidget.formats.characters import read_ctc
from tokwidget.formats.fields import reading
from tokwidget.formats.overlay import add_listed_tokens, apply_settings
from tokwidget.formats.settings import read_settings
from tokwidget.formats.tokenizer_json import read_tokenizer_json


def read_folder(folder: Path, name: str) -> spec.Spec:
    settings = read_settings(folder)
    named = settings.named_tokens({})
    path = folder / "tokenizer.json"
    if not path.is_file():
        return read_ctc(files.read_json(folder / "vocab.json"), settings, name)
    with reading(path):
        unk_token = named["unk"].content if "unk" in named else None
        tokenizer = read_tokenizer_json(files.read_json(path), name, unk_token=unk_token)
    return apply_settings(add_listed_tokens(tokenizer, settings, path.name), settings, named)
