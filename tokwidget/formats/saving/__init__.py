"""Chooses the files from which a tokenizer's own libraries get the same ids and the same class."""

from dataclasses import replace
from typing import Any

from tokwidget import spec
from tokwidget.findings import runnable
from tokwidget.formats.classes.catalog import BEYOND_IDS, CODES, stated_class
from tokwidget.formats.fields import Invalid
from tokwidget.formats.saving import speech
from tokwidget.formats.saving.plan import Plan, class_config, config_content
from tokwidget.formats.saving.sentencepiece import plan_sentencepiece
from tokwidget.formats.sentencepiece import MODEL_FILE
from tokwidget.formats.settings import BACKEND, parse_settings
from tokwidget.formats.tokenizer_json.writing import check_tokenizer_json, tokenizer_json_bytes
from tokwidget.wording import literal


def choose_plan(tokenizer: spec.Spec) -> Plan:
    """Its class's files, else tokenizer.json, else tokenizer.model. `Invalid` if none fits."""
    if tokenizer.lacks_vocabulary:
        raise Invalid(
            "it has tokens without ids. Load a folder that has its vocab.json, or build one from "
            f"your texts: `{runnable('tw.train(corpus, like=tok)')}`"
        )
    _check_roles(tokenizer)
    kind = stated_class(parse_settings(tokenizer.config))
    if kind is None or kind not in BEYOND_IDS:
        return _plan_without_class(tokenizer)
    if kind in CODES:
        return _plan_tokenizer_json(tokenizer, class_config(tokenizer, kind), kind)
    cause = f"tokwidget cannot write the files of {kind}Tokenizer."
    if kind == "Whisper" and (fault := speech.timestamp_fault(tokenizer)):
        raise Invalid(fault)
    if kind in speech.CLASSES:
        try:
            return speech.plan_class(tokenizer, kind)
        except Invalid as error:
            cause = str(error)
    raise Invalid(f"{cause} {without_class(tokenizer, kind)}")


def _check_roles(tokenizer: spec.Spec) -> None:
    """transformers makes an added token of each one that the config names, which changes ids."""
    added = {token.content for token in tokenizer.added_tokens}
    # tokenizer.json itself says what these do. Without the pad role, transformers refuses to pad.
    in_file = {"unk", *["pad"] * bool(tokenizer.padding)}
    in_file |= {"cls", "sep"} if tokenizer.post_processors else set()
    templates = "".join(tokenizer.chat_templates.values())
    plain = {
        role: token
        for role, token in tokenizer.special_tokens.items()
        if token not in added and (role not in in_file or f"{role}_token" in templates)
    }
    for role, token in plain.items():
        call = runnable(f"tw.edit(tok, special_tokens={literal(plain)})")
        raise Invalid(
            f"the {role} token {token!r} is not an added token, and transformers has no role for "
            f"any other. Clear that role with None, or make it one: `{call}`"
        )


def without_class(tokenizer: spec.Spec, kind: str) -> str:
    """The way out for a tokenizer that its class cannot build."""
    try:
        check_tokenizer_json(for_tokenizer_json(tokenizer))
    except Invalid:
        return "tokenizer.json cannot hold it either. Leave that part as it was."
    kept = ["special_tokens", *filter(vars(tokenizer).get, ["model_max_length"])]
    kept += ["chat_template"] * ("default" in tokenizer.chat_templates)
    arguments = ", ".join(f"{name}=tok.{name}" for name in kept)
    call = runnable(f"tw.edit(tok.to_dict(), {arguments})")
    return f"For the same ids without that class, and so without {BEYOND_IDS[kind]}, save `{call}`"


def _plan_without_class(tokenizer: spec.Spec) -> Plan:
    try:
        return _plan_tokenizer_json(tokenizer, config_content(tokenizer), BACKEND)
    except Invalid as fault:
        if MODEL_FILE not in tokenizer.source_files:
            raise
        try:
            return plan_sentencepiece(tokenizer)
        except Invalid as other_fault:
            raise Invalid(f"{other_fault} And {fault}") from None


def _plan_tokenizer_json(tokenizer: spec.Spec, config: dict[str, Any], kind: str) -> Plan:
    check_tokenizer_json(stored := for_tokenizer_json(tokenizer))
    if not isinstance(tokenizer.model, spec.BPE):
        config["clean_up_tokenization_spaces"] = stored is not tokenizer

    def files() -> dict[str, bytes]:
        return {"tokenizer.json": tokenizer_json_bytes(stored, for_class=kind != BACKEND)}

    return Plan(config, files, kind)


def for_tokenizer_json(tokenizer: spec.Spec) -> spec.Spec:
    """Without a last clean-up of spaces, which the config states and transformers applies."""
    *earlier, last = tokenizer.decoders or [None]
    is_speech = stated_class(parse_settings(tokenizer.config)) in speech.CLASSES
    if last != spec.CleanUpSpaces() or isinstance(tokenizer.model, spec.BPE) or is_speech:
        return tokenizer
    kept = tuple(filter(None, earlier))
    return replace(tokenizer, decoders=None if kept == (spec.JoinWithSpaces(),) else kept)
