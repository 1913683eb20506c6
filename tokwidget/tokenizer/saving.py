"""`Tokenizer.save`: checks what the user's stack will make of the folder, and then writes it."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.formats.classes.catalog import auto_class
from tokwidget.formats.fields import Invalid, reading
from tokwidget.formats.folders import read_folder
from tokwidget.formats.overlay import split_special
from tokwidget.formats.saving import choose_plan, for_tokenizer_json, without_class
from tokwidget.formats.saving.plan import Plan, json_bytes
from tokwidget.formats.saving.replacing import replace_files, saving_to
from tokwidget.formats.sentencepiece import MODEL_FILE
from tokwidget.formats.settings import (
    BACKEND,
    CONFIG,
    EMBEDDING_CONFIG,
    LoadRequest,
    parse_settings,
    read_model_configs,
)
from tokwidget.formats.tokenizer_json.writing import tokenizer_json_content
from tokwidget.kernels.compiling import collector_paused
from tokwidget.notices import warn
from tokwidget.tokenizer.differences import describe_difference
from tokwidget.tokenizer.internal import Internals
from tokwidget.tokenizer.model_configs import model_config_conflicts

Files = dict[str, bytes]


def as_dict(tokenizer: spec.Spec) -> dict[str, Any]:
    with reading(tokenizer.name), collector_paused():
        return tokenizer_json_content(for_tokenizer_json(tokenizer))


def save(parts: Internals, folder: str | os.PathLike[str], overwrite: bool) -> Path:
    tokenizer = parts.spec
    with saving_to(folder) as path, reading(f"{tokenizer.name} cannot be saved"):
        plan = choose_plan(tokenizer)
        contents, beside = _contents(tokenizer, plan), parse_settings(plan.config)
        read_model_configs(path, beside, needed=False)
        configs = dict(beside.model_configs)
        said = _check_auto_tokenizer(parts, plan, contents, beside.model_type, path)
        if changed := _embedding_options(tokenizer, configs.get(EMBEDDING_CONFIG, {})):
            contents[EMBEDDING_CONFIG] = json_bytes({**configs[EMBEDDING_CONFIG], **changed})
            said.append(f"{EMBEDDING_CONFIG} now has {json.dumps(changed)[1:-1]}.")
        said += replace_files(
            path, contents, overwrite, has_template=bool(tokenizer.chat_templates)
        )
    for found in model_config_conflicts(parts, configs.items()):
        said.append(
            f"{found.token!r} (id {found.id}): {found.text}. If the vocabulary changed, carry the "
            "model over with `tw.adapt_model`. Else update that file."
        )
    for text in said:
        warn(f"{tokenizer.name}: {text}", stacklevel=3)
    return path


def _contents(tokenizer: spec.Spec, plan: Plan) -> Files:
    contents, config, templates = plan.files(), dict(plan.config), tokenizer.chat_templates
    if list(templates) == ["default"]:
        contents["chat_template.jinja"] = templates["default"].encode()
    elif templates:
        # Not every name is fit for a file.
        config["chat_template"] = [{"name": n, "template": t} for n, t in templates.items()]
    return contents | {CONFIG: json_bytes(config)}


def _embedding_options(tokenizer: spec.Spec, stated: Mapping[str, Any]) -> dict[str, Any]:
    """What must change in sentence_bert_config.json, or it overrules the saved tokenizer."""
    changed: dict[str, Any] = {}
    if (limit := tokenizer.model_max_length) and stated.get("max_seq_length") not in (None, limit):
        changed["max_seq_length"] = limit
    if stated.get("do_lower_case") is True and not tokenizer.lowercases:
        changed["do_lower_case"] = False
    return changed


def _check_auto_tokenizer(
    parts: Internals, plan: Plan, contents: Files, model_type: str | None, folder: Path
) -> list[str]:
    """Refuses what AutoTokenizer would read otherwise in that folder. Returns warnings."""
    if MODEL_FILE in contents:
        # This file is for `sentencepiece`. transformers converts it by rules of its own.
        advice = "Read it with `sentencepiece`, or with tokwidget."
        return [found] if (found := _difference(parts, contents, model_type, advice)) else []
    elsewhere = "Save the tokenizer to a folder of its own, and load it from there."
    if (kind := _class_under(plan, model_type)) != plan.kind:
        cause = f"with the config.json in {folder},"
        if plan.kind != BACKEND:
            raise Invalid(f"{cause} AutoTokenizer does not take {plan.kind}Tokenizer. {elsewhere}")
        if found := _difference(parts, contents, model_type, elsewhere):
            raise Invalid(f"{cause} {found}")
    elif kind != BACKEND:
        advice = "For its ids, load the source with `as_transformers=True`, and edit no stage. "
        if found := _difference(parts, contents, None, advice + without_class(parts.spec, kind)):
            raise Invalid(f"as a {kind}Tokenizer, {found}")
    # The model's config.json often comes after the tokenizer.
    later = dict(parts.spec.remarks.model_configs).get("config.json", {}).get("model_type")
    if model_type is None and isinstance(later, str) and _class_under(plan, later) != plan.kind:
        found = _difference(parts, contents, later, "Keep the model in another folder.")
        return [f"Beside the config.json of its {later} model, {found}"] if found else []
    return []


def _class_under(plan: Plan, model_type: str | None) -> str:
    settings = parse_settings(plan.config)
    settings.model_type = model_type
    return auto_class(settings, has_tekken=False)


def _difference(
    parts: Internals, contents: Files, model_type: str | None, advice: str
) -> str | None:
    """How AutoTokenizer's ids differ, for these files beside a model of that type."""
    with tempfile.TemporaryDirectory() as name, collector_paused():
        for file, content in (
            contents | {"config.json": json_bytes({"model_type": model_type})}
        ).items():
            Path(name, file).write_bytes(content)
        try:
            built = read_folder(Path(name), LoadRequest(parts.spec.name, as_transformers=True))
        except TokwidgetError:
            return f"AutoTokenizer takes a class that may give other ids. {advice}"
    if built.config.get("split_special_tokens"):
        built = split_special(built, True)
    found = describe_difference(parts, built, advice)
    return found.text if found and found.kind == "auto_tokenizer" else None
