"""A tokenizer.json to a `Spec`, in formats 1.0 and 2.0."""

from dataclasses import replace
from operator import itemgetter

from tokwidget import spec
from tokwidget.findings import Finding
from tokwidget.formats.fields import Fields, Invalid, brief, check_integer, damaged, wrong
from tokwidget.formats.json_kinds import refuse_other_json
from tokwidget.formats.tokenizer_json import processors, stages
from tokwidget.formats.tokenizer_json.scores import read_scores
from tokwidget.formats.vocab import (
    UNNUMBERED,
    check_vocab,
    find_ids,
    number_tokens,
    read_added_token,
    read_merges,
)
from tokwidget.spec.validation import check_texts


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
    model = _read_model(root.child("model"), notes, exact_scores=exact_scores)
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
        stages.read_stages(root, "normalizer"),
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
    for fields in stages.flatten(root, "post_processor"):
        if stages.component_type(fields) in ("BertProcessing", "RobertaProcessing"):
            roles |= {role: processors.read_token(fields, role).token for role in ("cls", "sep")}
    stated = root.child("role_to_token", {})
    return roles | {
        str(key).removesuffix("_token"): stated.text(key) for key in stated.values if key in stated
    }


def _read_model(fields: Fields, notes: list[Finding], *, exact_scores: bool) -> spec.Model:
    match fields.text("type", _infer_type(fields)):
        case "BPE":
            return _read_bpe(fields, notes)
        case "WordPiece":
            return spec.WordPiece(
                check_vocab(fields.child("vocab")),
                fields.text("unk_token", "[UNK]"),
                fields.text("continuing_subword_prefix", "##"),
                fields.count("max_input_chars_per_word", 100),
            )
        case "WordLevel":
            vocab = check_vocab(fields.child("vocab"))
            return spec.WordLevel(vocab, fields.optional_text("unk_token"))
        case "Unigram":
            return _read_unigram(fields, exact_scores)
    raise fields.unknown_type()


def _infer_type(fields: Fields) -> str:
    if "merges" in fields:
        return "BPE"
    if isinstance(fields.get("vocab", None), list | tuple):
        return "Unigram"
    if "continuing_subword_prefix" in fields and "max_input_chars_per_word" in fields:
        return "WordPiece"
    return "WordLevel"


def _read_bpe(fields: Fields, notes: list[Finding]) -> spec.BPE:
    vocab = check_vocab(fields.child("vocab"))
    prefix = fields.text("continuing_subword_prefix", "")
    merges = read_merges(fields.items("merges"), vocab, prefix)
    dropout = fields.number("dropout", 0)
    if not 0 <= dropout <= 1:
        raise wrong(fields.path("dropout"), dropout, "from 0 to 1")
    if 0 < dropout < 1:
        text = f"BPE dropout of {dropout:g} is ignored: every merge is applied, also after `save`."
        notes.append(spec.note("reading", text))
    return spec.BPE(
        vocab,
        merges[:0] if dropout == 1 else merges,
        fields.optional_text("unk_token"),
        prefix,
        fields.text("end_of_word_suffix", ""),
        fields.flag("fuse_unk", False),
        fields.flag("byte_fallback", False),
        fields.flag("ignore_merges", False) and not dropout,
    )


def _read_unigram(fields: Fields, exact_scores: bool) -> spec.Unigram:
    entries = fields.items("vocab")
    if set(map(type, entries)) - {list, tuple} or set(map(len, entries)) != {2}:
        raise damaged("model.vocab must be a list of [piece, score] pairs, with at least one")
    pieces = list(map(itemgetter(0), entries))
    check_texts(pieces, "a piece in model.vocab")
    unk_id = fields.get("unk_id", None)
    return spec.Unigram(
        pieces,
        read_scores(list(map(itemgetter(1), entries)), exact=exact_scores),
        None if unk_id is None else check_integer(unk_id, "model.unk_id", high=len(pieces) - 1),
        fields.flag("byte_fallback", False),
    )
