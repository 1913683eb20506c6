"""tokenizer.json, formats 1.0 and 2.0."""

from dataclasses import replace

from tokwidget import spec
from tokwidget.findings import Finding
from tokwidget.formats.fields import Fields, Invalid, brief
from tokwidget.formats.json_kinds import refuse_other_json
from tokwidget.formats.tokenizer_json.reading import processors, stages
from tokwidget.formats.tokenizer_json.reading.models import read_model
from tokwidget.formats.vocab import UNNUMBERED, find_ids, number_tokens, read_added_token


def read_tokenizer_json(
    content: object, name: str, *, unk_token: str | None = None, exact_scores: bool = False
) -> spec.Spec:
    """`unk_token` serves a model that names none. `exact_scores` is for a live object's JSON."""
    refuse_other_json(content)
    root = Fields(content)
    version = root.text("version", "1.0")
    if version.partition(".")[0] not in ("1", "2"):
        raise Invalid(f"format version {brief(version)} is not supported. Save it as 1.0 or 2.0.")

    notes: list[Finding] = []
    model = read_model(root.child("model"), notes, exact_scores=exact_scores)
    listed = [
        read_added_token(fields, fields.id("id") if "id" in fields else UNNUMBERED)
        for fields in root.children("added_tokens", [])
    ]
    if isinstance(model, spec.WordLevel) and model.unk_token is None:
        model = _infer_unknown_token(model, unk_token, listed, notes)
    added = number_tokens(listed, model, notes)
    decoders = stages.read_decoders(root)
    if root.child("model").flag("byte_level", False):
        # Such a model decodes by itself, whatever the decoder says.
        contents = [token.content for token in added]
        decoders = (spec.ByteLevel(literal=frozenset(contents - find_ids(model, contents).keys())),)
    tokenizer = spec.Spec(
        name,
        model,
        added,
        stages.read_normalizers(root),
        stages.read_pre_tokenizers(root),
        decoders=decoders,
        truncation=processors.read_truncation(root),
        padding=processors.read_padding(root),
    )
    return replace(
        tokenizer,
        post_processors=processors.read_post_processors(root, tokenizer),
        special_tokens=_read_roles(root, tokenizer),
        remarks=spec.Remarks(tuple(notes)),
    )


def _infer_unknown_token(
    model: spec.WordLevel,
    configured: str | None,
    added: list[spec.AddedToken],
    notes: list[Finding],
) -> spec.WordLevel:
    unk_token = configured
    if unk_token is None and any(token.content == "<unk>" for token in added):
        unk_token = "<unk>"
    unknown = "no unknown token" if unk_token is None else f"the unknown token {unk_token!r}"
    text = f"The model has only a vocabulary, so it is read as WordLevel with {unknown}."
    notes.append(spec.note("reading", text))
    return replace(model, unk_token=unk_token)


def _read_roles(root: Fields, tokenizer: spec.Spec) -> dict[str, str]:
    """The roles that the file states, outright or through what uses a token."""
    roles = {}
    model = tokenizer.model
    if isinstance(model, spec.Unigram):
        if model.unk_id is not None:
            roles["unk"] = model.pieces[model.unk_id]
    elif model.unk_token is not None and model.unk_token in model.vocab:
        roles["unk"] = model.unk_token
    if tokenizer.padding:
        roles["pad"] = tokenizer.padding.pad_token
    for fields in stages.flatten(root, "post_processor", "processors"):
        if stages.component_type(fields) in ("BertProcessing", "RobertaProcessing"):
            roles |= {role: processors.read_token(fields, role).token for role in ("cls", "sep")}
    stated = root.child("role_to_token", {})
    return roles | {
        str(key).removesuffix("_token"): stated.text(key) for key in stated.values if key in stated
    }
