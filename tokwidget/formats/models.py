"""The `model` of a tokenizer.json, and the vocabularies and merges that other formats share."""

from collections.abc import Collection, Iterable, Mapping
from itertools import chain, compress, repeat
from operator import add, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec
from tokwidget.formats.fields import (
    Fields,
    Invalid,
    brief,
    check_integer,
    damaged,
    wrong,
)
from tokwidget.formats.scores import read_scores
from tokwidget.spec.faults import check_texts
from tokwidget.spec.validation import check_entries


def read_model(fields: Fields, notes: list[str], *, exact_scores: bool) -> spec.Model:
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


def model_ids(model: spec.Model) -> Mapping[str, int]:
    if isinstance(model, spec.Unigram):
        return dict(zip(model.pieces, range(len(model.pieces)), strict=True))
    return model.vocab


def find_ids(model: spec.Model, tokens: Collection[str]) -> dict[str, int]:
    """The ids of those of `tokens` that the model has, without indexing all of a Unigram."""
    if isinstance(model, spec.Unigram):
        found = np.frombuffer(bytes(map(set(tokens).__contains__, model.pieces)), bool)
        return {model.pieces[row]: row for row in np.flatnonzero(found).tolist()}
    return {token: model.vocab[token] for token in tokens if token in model.vocab}


def model_size(model: spec.Model) -> int:
    return len(model.pieces if isinstance(model, spec.Unigram) else model.vocab)


def check_vocab(fields: Fields) -> dict[str, int]:
    """A private copy of a token -> id object."""
    vocab = dict(fields.values)
    check_entries(vocab)
    return vocab


def _read_bpe(fields: Fields, notes: list[str]) -> spec.BPE:
    vocab = check_vocab(fields.child("vocab"))
    prefix = fields.text("continuing_subword_prefix", "")
    merges = read_merges(fields.items("merges"), vocab, prefix)
    dropout = fields.number("dropout", 0)
    if not 0 <= dropout <= 1:
        raise wrong(fields.path("dropout"), dropout, "from 0 to 1")
    if 0 < dropout < 1:
        notes.append(f"BPE dropout of {dropout:g} is ignored: every merge is applied.")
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


def read_merges(merges: list[Any], vocab: Mapping[str, int], prefix: str = "") -> NDArray[np.int32]:
    """The merge table, from pairs or from lines of two tokens with a space between."""
    parts = _merge_parts(merges)
    lefts, rights = parts[::2], parts[1::2]
    table = np.empty((len(lefts), 4), np.int32)
    try:
        table[:, :2] = np.fromiter(map(vocab.__getitem__, parts), np.int32).reshape(-1, 2)
        tails = map(itemgetter(slice(len(prefix), None)), rights) if prefix else rights
        table[:, 2] = np.fromiter(map(vocab.__getitem__, map(add, lefts, tails)), np.int32)
    except KeyError as missing:
        raise Invalid(
            f"a merge names the token {brief(missing.args[0])}, which is missing from the "
            "vocabulary. Use the vocabulary and merges that were saved together."
        ) from None
    except TypeError:
        raise damaged("a merge is not a pair of strings") from None
    table[:, 3] = np.arange(len(table))
    return table


def _merge_parts(merges: list[Any]) -> list[Any]:
    """Left and right of the first merge, then of the second, and so on."""
    kinds = set(map(type, merges))
    if kinds <= {list, tuple} and set(map(len, merges)) <= {2}:
        return list(chain.from_iterable(merges))
    if kinds == {str} and set(map(str.count, merges, repeat(" "))) == {1}:
        joined = " ".join(merges)
        if "#version" not in joined:
            return joined.split(" ")
    parts: list[Any] = []
    for number, merge in enumerate(merges, 1):
        if isinstance(merge, str) and merge.startswith("#version"):
            continue
        pair = merge.split(" ") if isinstance(merge, str) else merge
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise wrong(f"merge {number:,}", merge, "two tokens")
        parts += pair
    return parts


def implied_merges(vocab: Mapping[str, int]) -> NDArray[np.int32]:
    """A merge for every way to join two tokens into a third, ranked by the third's id.

    SentencePiece and tiktoken list no merges: any two neighbours that spell a token may join.
    """
    tokens = sorted(vocab, key=len, reverse=True)
    lengths = np.fromiter(map(len, tokens), np.int64)
    ids = np.fromiter(map(vocab.__getitem__, tokens), np.int32)

    def look_up(words: Iterable[str], part: slice) -> NDArray[np.int32]:
        return np.fromiter(map(vocab.get, map(itemgetter(part), words), repeat(-1)), np.int32)

    tables = [np.empty((0, 4), np.int32)]
    for cut in np.unique(lengths[lengths > 0]).tolist():
        longer = tokens[: np.count_nonzero(lengths > cut)]
        lefts = look_up(longer, slice(cut))
        known = lefts >= 0
        rights = look_up(compress(longer, known.tolist()), slice(cut, None))
        merged = ids[: len(longer)][known]
        tables.append(np.column_stack([lefts[known], rights, merged, merged])[rights >= 0])
    table = np.concatenate(tables)
    return table[np.argsort(table[:, 2], kind="stable")]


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
