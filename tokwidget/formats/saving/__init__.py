"""A `Spec` to a folder that the tokenizer's own libraries read to the same ids."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tokwidget import spec
from tokwidget.formats.classes import catalog
from tokwidget.formats.classes.catalog import CODES, stated_class
from tokwidget.formats.fields import Invalid, reading
from tokwidget.formats.saving import speech
from tokwidget.formats.saving.plan import Plan, config_content, json_bytes
from tokwidget.formats.saving.replacing import replace_files
from tokwidget.formats.saving.sentencepiece import plan_sentencepiece
from tokwidget.formats.sentencepiece import MODEL_FILE
from tokwidget.formats.settings import CONFIG, parse_settings
from tokwidget.formats.tokenizer_json.writing import check_tokenizer_json, tokenizer_json_text


def as_dict(tokenizer: spec.Spec) -> dict[str, Any]:
    with reading(tokenizer.name):
        return json.loads(tokenizer_json_text(tokenizer))


def choose_plan(tokenizer: spec.Spec) -> Plan:
    """A speech class's files, else tokenizer.json, else tokenizer.model. `Invalid` if none fits."""
    if tokenizer.lacks_vocabulary:
        raise Invalid(
            "it has tokens without ids. Load a folder that has its vocab.json, or build one from "
            "your texts with `tw.train(corpus, like=tok)`."
        )
    kind = stated_class(parse_settings(tokenizer.config))
    if kind not in speech.CLASSES:
        plan = _plan_without_class(tokenizer)
        if kind in CODES or kind in catalog.UNFOLLOWED:
            lost = "the class's own arguments and methods"
            lost = "`src_lang` and `tgt_lang`" if kind in CODES else lost
            plan.warnings.append(f"The class {kind}Tokenizer is not kept. {_without_class(lost)}")
        return plan
    try:
        return speech.plan_class(tokenizer, kind)
    except Invalid as fault:
        with suppress(Invalid):
            plan = _plan_without_class(tokenizer)
            plan.warnings.append(f"{fault} {_without_class(speech.CLASSES[kind])}")
            return plan
        raise Invalid(f"{fault} Nor has tokenizer.json. Leave that part as it was.") from None


def _without_class(lost: str) -> str:
    return f"It is saved as a PreTrainedTokenizerFast, with the same ids but without {lost}."


def _plan_without_class(tokenizer: spec.Spec) -> Plan:
    try:
        check_tokenizer_json(tokenizer)
    except Invalid as fault:
        if MODEL_FILE not in tokenizer.source_files:
            raise
        try:
            return plan_sentencepiece(tokenizer)
        except Invalid as other_fault:
            raise Invalid(f"{other_fault} And {fault}") from None
    return Plan(
        config_content(tokenizer),
        lambda: {"tokenizer.json": tokenizer_json_text(tokenizer).encode()},
    )


def write_folder(
    tokenizer: spec.Spec, folder: str | os.PathLike[str], overwrite: bool
) -> tuple[Path, list[str]]:
    """Returns the folder, and what to warn the user of."""
    with reading(f"{tokenizer.name} cannot be saved"):
        plan = choose_plan(tokenizer)
        contents = plan.files()
    templates = tokenizer.chat_templates
    if list(templates) == ["default"]:
        contents["chat_template.jinja"] = templates["default"].encode()
    elif templates:
        # Not every name is fit for a file.
        plan.config["chat_template"] = [{"name": n, "template": t} for n, t in templates.items()]
    path, removed = replace_files(folder, {**contents, CONFIG: json_bytes(plan.config)}, overwrite)
    warnings = [*plan.warnings, *_lost_in_saving(tokenizer, plan)]
    if removed:
        warnings.append(f"These files of the old tokenizer were deleted: {', '.join(removed)}.")
    return path, warnings


def _lost_in_saving(tokenizer: spec.Spec, plan: Plan) -> Iterator[str]:
    model = tokenizer.model
    if isinstance(model, spec.BPE) and 0 < model.dropout < 1:
        yield (
            f"The BPE dropout of {model.dropout:g} is kept, so other libraries skip merges at "
            "random. To stop that, set model.dropout to null in tokenizer.json."
        )
    for role, token in tokenizer.special_tokens.items():
        # The model names its unknown token itself.
        if role != "unk" and not plan.config.get(f"{role}_token"):
            yield (
                f"The {role} token {token!r} is saved without its role, since it is not an added "
                "token: transformers would make it one, and that changes ids."
            )
