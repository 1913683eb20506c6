"""The `model` of a tokenizer.json."""

from operator import itemgetter

from tokwidget import spec
from tokwidget.findings import Finding
from tokwidget.formats.fields import (
    Fields,
    check_integer,
    damaged,
    wrong,
)
from tokwidget.formats.tokenizer_json.scores import read_scores
from tokwidget.formats.vocab import check_vocab, read_merges
from tokwidget.spec.validation import check_texts


def read_model(fields: Fields, notes: list[Finding], *, exact_scores: bool) -> spec.Model:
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
        text = f"BPE dropout of {dropout:g} is ignored: every merge is applied."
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
        dropout,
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
