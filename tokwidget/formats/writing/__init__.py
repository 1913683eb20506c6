"""A `Spec` to a folder that `tokenizers` and `transformers` read to the same ids."""

import json
import os
import warnings
from pathlib import Path

from tokwidget import spec
from tokwidget.formats.fields import reading
from tokwidget.formats.settings import CONFIG
from tokwidget.formats.writing.config import config_content
from tokwidget.formats.writing.folder import replace_files
from tokwidget.formats.writing.tokenizer_json import tokenizer_json_text


def write_folder(tokenizer: spec.Spec, folder: str | os.PathLike[str], overwrite: bool) -> Path:
    with reading(f"{tokenizer.name} cannot be saved"):
        texts = {"tokenizer.json": tokenizer_json_text(tokenizer)}
        config = config_content(tokenizer)
    templates = tokenizer.chat_templates
    if list(templates) == ["default"]:
        texts["chat_template.jinja"] = templates["default"]
    elif templates:
        # Not every name is fit for a file.
        config["chat_template"] = [{"name": n, "template": t} for n, t in templates.items()]
    # The reader keeps a fraction as the bytes of its digits.
    texts[CONFIG] = json.dumps(config, ensure_ascii=False, indent=2, default=float) + "\n"
    path = replace_files(folder, texts, overwrite)
    if isinstance(tokenizer.model, spec.BPE) and 0 < tokenizer.model.dropout < 1:
        warnings.warn(
            f"{tokenizer.name} keeps its BPE dropout of {tokenizer.model.dropout:g}, so other "
            "libraries skip merges at random. Set model.dropout to null in tokenizer.json to stop.",
            stacklevel=3,
        )
    return path
