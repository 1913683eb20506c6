"""What kernels rely on. They do not check bounds, so every pipeline starts with `validate`.

A reader checks only the shape of its file. One that must use a value before there is a `Spec`
calls the same check from here.
"""

import dataclasses
import reprlib
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, get_args, get_origin

import numpy as np

from tokwidget import spec
from tokwidget.errors import TokwidgetError

MAX_COUNT = 2**31 - 1


class Invalid(TokwidgetError):
    """A fault in content, raised by code that does not know which file it is reading."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause}. {advice}" if advice else cause)
        self.cause = cause


def damaged(cause: str) -> Invalid:
    return Invalid(cause, "Correct that, or save the tokenizer again.")


def brief(value: object) -> str:
    """A value, short enough for a message."""
    if isinstance(value, Mapping):
        return "an object"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, bytes):
        return value[:30].decode(errors="replace")
    if isinstance(value, int) and value.bit_length() > 64:
        return "a huge number"
    return "null" if value is None else reprlib.repr(value)


def wrong(where: str, value: object, expected: str) -> Invalid:
    return damaged(f"{where} is {brief(value)}, but must be {expected}")


def check_text(value: object, where: str) -> str:
    if not isinstance(value, str):
        raise wrong(where, value, "a string")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise wrong(where, value, "text without a lone surrogate") from None
    return value


def check_integer(value: Any, where: str, low: int = 0, high: int = spec.MAX_ID) -> int:
    if not (is_integer_type(type(value)) and low <= value <= high):
        raise wrong(where, value, f"a whole number from {low} to {high:,}")
    return int(value)


def is_integer_type(kind: type) -> bool:
    return kind is int or (kind is not bool and issubclass(kind, Integral))


def check_character(value: object, where: str) -> str:
    if len(text := check_text(value, where)) != 1:
        raise wrong(where, text, "one character")
    return text


def check_texts(values: Collection[Any], where: str) -> None:
    try:
        "".join(values).encode()
    except (TypeError, UnicodeEncodeError):
        for value in values:
            check_text(value, where)


MAX_STAGES = 4096


def validate(tokenizer: spec.Spec, *, with_model: bool = True) -> None:
    if with_model:
        _check_model(tokenizer.model)
    _check_added_tokens(tokenizer.added_tokens)
    _check_stages(tokenizer.normalizers, spec.Normalizer, "normalizer")
    _check_stages(tokenizer.pre_tokenizers, spec.PreTokenizer | spec.Normalizer, "pre-tokenizer")
    _check_stages(tokenizer.post_processors, spec.PostProcessor, "post-processor")
    _check_stages(tokenizer.decoders or (), spec.Decoder, "decoder")
    if tokenizer.quirks.leading_codes:
        unknown = getattr(tokenizer.model, "unk_token", None)
        is_added = any(token.content == unknown for token in tokenizer.added_tokens)
        _require(is_added, "language codes need the unknown token among the added ones")
    for limit in filter(None, (tokenizer.truncation, tokenizer.padding)):
        _check_fields(limit)


def check_entries(vocab: Mapping[str, int]) -> None:
    check_texts(vocab, "a token in the vocabulary")
    ids = vocab.values()
    are_integers = all(map(is_integer_type, set(map(type, ids))))
    if not are_integers or min(ids, default=0) < 0 or max(ids, default=0) > spec.MAX_ID:
        for token, value in vocab.items():
            check_integer(value, f"the id of {brief(token)}")


def check_charsmap(charsmap: bytes) -> None:
    """Its size, trie and strings must fit together. The kernel checks each index it follows."""
    size = int.from_bytes(charsmap[:4], "little")
    strings = charsmap[4 + size :]
    is_text = strings.decode(errors="ignore").encode() == strings
    _require(
        size % 4 == 0 and 0 < size <= len(charsmap) - 4 and is_text and strings[-1:] in b"\0",
        "the precompiled character map is cut short or corrupt",
    )


def _check_model(model: spec.Model) -> None:
    if not isinstance(model, spec.Model):
        raise wrong("the model", model, "BPE, WordPiece, WordLevel or Unigram")
    _check_fields(model)
    if isinstance(model, spec.Unigram):
        _check_pieces(model)
        return
    check_entries(model.vocab)
    if isinstance(model, spec.BPE):
        merges, ids = model.merges, np.fromiter(model.vocab.values(), np.int32, len(model.vocab))
        is_table = merges.rows.dtype == np.int32 and merges.rows.shape[1:] == (4,)
        _require(is_table, "a merge needs four 32-bit integers")
        _require(np.isin(merges.ids, ids).all(), "a merge names an id that no token has")
        _require(merges.rank.min(initial=0) >= 0, "a merge has a negative rank")


def _check_pieces(model: spec.Unigram) -> None:
    size = check_integer(len(model.pieces), "the number of pieces", low=1)
    check_texts(model.pieces, "a piece of the vocabulary")
    _require(model.scores.shape == (size,), "each piece needs one score")
    _require(np.isfinite(model.scores).all(), "a piece's score is not a finite number")
    if model.unk_id is not None:
        check_integer(model.unk_id, "the unknown piece's id", high=size - 1)
    for token_id in model.unmatched:
        check_integer(token_id, "an unmatched piece's id", high=size - 1)


def _check_added_tokens(tokens: Sequence[spec.AddedToken]) -> None:
    ids = {token.content: token.id for token in tokens}
    check_entries(ids)
    _require("" not in ids, "an added token is empty")
    _require(len(ids) == len(tokens), "an added token is listed twice")


def _check_stages(stages: Sequence[Any], kinds: Any, role: str) -> None:
    if len(stages) > MAX_STAGES:
        raise Invalid(f"the {role} has more than the limit of {MAX_STAGES:,} steps. Combine them.")
    for stage in stages:
        _require(isinstance(stage, kinds), f"{type(stage).__name__} is no {role}")
        _check_fields(stage)
        match stage:
            case spec.Precompiled():
                check_charsmap(stage.charsmap)
            case spec.Metaspace():
                check_character(stage.replacement, "Metaspace.replacement")
            case spec.CharDelimiterSplit():
                check_character(stage.delimiter, "CharDelimiterSplit.delimiter")
            case spec.StripDecoder():
                check_character(stage.content, "Strip.content")
            case spec.FixedLength():
                _require(stage.length, "FixedLength.length is 0")
            case spec.Template():
                _check_template(stage)


def _check_template(template: spec.Template) -> None:
    for part in (*template.single, *(template.pair or ())):
        _check_fields(part)
    single, pair = (
        {part.sequence for part in parts if isinstance(part, spec.TemplateText)}
        for parts in (template.single, template.pair or ())
    )
    _require("B" not in single, "the template for one text names sequence B, which only a pair has")
    _require(single, "the template for one text lacks sequence A, and so would drop the text")
    _require(
        template.pair is None or len(pair) == 2,
        "the template for a pair lacks sequence A or B, and so would drop that text",
    )


def _check_fields(part: Any) -> None:
    """Texts, whole numbers and choices, by their annotations, so that a new stage is covered."""
    for field in dataclasses.fields(part):
        value, kind = getattr(part, field.name), field.type
        where = f"{type(part).__name__}.{field.name}"
        if value is None and type(None) in get_args(kind):
            continue
        if kind in (str, str | None):
            check_text(value, where)
        elif kind in (int, int | None):
            check_integer(value, where, high=spec.MAX_ID if where.endswith("id") else MAX_COUNT)
        elif get_origin(kind) is Literal and value not in get_args(kind):
            raise wrong(where, value, f"one of {', '.join(get_args(kind))}")
        elif kind is spec.Model:
            _check_model(value)
        elif dataclasses.is_dataclass(value):
            _check_fields(value)


def _require(holds: object, cause: str) -> None:
    if not holds:
        raise damaged(cause)
