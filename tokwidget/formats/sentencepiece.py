"""SentencePiece `.model` files, with the behaviour of the `sentencepiece` library."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec
from tokwidget.formats.fields import Invalid, damaged
from tokwidget.formats.vocab import implied_merges
from tokwidget.spec.validation import check_charsmap

MODEL_FILE = "tokenizer.model"
MARKER = "▁"
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
UNIGRAM, BPE, _WORD = 1, 2, 3
# Against the negative scores of ordinary pieces, a user-defined one all but always wins.
_USER_SCORE_PER_BYTE = 0.1


@dataclass(frozen=True)
class PieceFile:
    pieces: list[str]
    scores: NDArray[np.float64]
    types: NDArray[np.int64]
    charsmap: bytes
    proto: Any

    @property
    def user_defined(self) -> list[str]:
        return [self.pieces[i] for i in self.ids_of(USER_DEFINED)]

    def ids_of(self, *types: int) -> list[int]:
        return np.flatnonzero(np.isin(self.types, types)).tolist()


def holds_sentencepiece(data: bytes) -> bool:
    """Whether the data opens with a piece message: its text and then its score or type."""
    if len(data) < 5 or not data[0] == data[2] == 0x0A:
        return False
    return data[4 + data[3] : 5 + data[3]] in (b"\x15", b"\x18")


def parse_sentencepiece(data: bytes) -> PieceFile:
    try:
        from google.protobuf.message import DecodeError
        from sentencepiece.sentencepiece_model_pb2 import ModelProto
    except ImportError:
        raise Invalid(
            "reading a SentencePiece model needs `pip install sentencepiece protobuf`."
        ) from None

    cut_short = Invalid("the SentencePiece model is truncated or corrupt. Download it again.")
    try:
        proto = ModelProto.FromString(data)
    except DecodeError:
        raise cut_short from None
    if not proto.HasField("trainer_spec") or not proto.HasField("normalizer_spec"):
        raise cut_short
    file = PieceFile(
        [piece.piece for piece in proto.pieces],
        np.array([piece.score for piece in proto.pieces]),
        np.array([piece.type for piece in proto.pieces]),
        proto.normalizer_spec.precompiled_charsmap,
        proto,
    )
    texts = [*file.pieces, proto.trainer_spec.unk_surface]
    if set(map(type, texts)) != {str} or "" in file.pieces or not np.isfinite(file.scores).all():
        raise cut_short
    if len(file.ids_of(UNKNOWN)) != 1:
        raise damaged("the model needs one unknown piece")
    return file


def read_sentencepiece(file: PieceFile, name: str) -> spec.Spec:
    trainer, pieces = file.proto.trainer_spec, file.pieces
    if trainer.model_type == _WORD:
        raise Invalid("SentencePiece word models are not supported. Use a BPE or Unigram model.")
    unknown = pieces[file.ids_of(UNKNOWN)[0]]
    controls = {pieces[i]: i for i in file.ids_of(CONTROL)}
    added = [spec.AddedToken(i, text, special=True, matched=False) for text, i in controls.items()]
    model: spec.Model
    if trainer.model_type == UNIGRAM:
        model = _unigram(file)
    else:
        model = _bpe(file, unknown)
        added += [
            spec.AddedToken(i, pieces[i], normalized=True, verbatim=True)
            for i in file.ids_of(USER_DEFINED)
        ]

    if rules := file.proto.denormalizer_spec.precompiled_charsmap:
        check_charsmap(rules)
    roles = {"bos": trainer.bos_piece, "eos": trainer.eos_piece, "pad": trainer.pad_piece}
    options = file.proto.normalizer_spec
    decoder = spec.SentencePieceDecoder(
        dict.fromkeys(controls, "") | {unknown: trainer.unk_surface},
        trainer.byte_fallback,
        "all"
        if options.remove_extra_whitespaces
        else "one"
        if options.add_dummy_prefix
        else "none",
        rules,
    )
    # Where no piece spans a word's start, words can be encoded, and cached, one by one.
    by_word = MARKER in pieces and not any(MARKER in piece[1:] for piece in pieces)
    return spec.Spec(
        name,
        model,
        tuple(added),
        tuple(_normalizers(file)),
        (spec.Split(spec.Pattern(MARKER, "literal"), "MergedWithNext"),) if by_word else (),
        decoders=(decoder,),
        special_tokens={"unk": unknown}
        | {role: piece for role, piece in roles.items() if piece in controls},
        # A suffix has its character's span, and tiling would leave that character with none.
        quirks=spec.Quirks(
            unknown_keeps_text=True, tiled_offsets=not trainer.treat_whitespace_as_suffix
        ),
        source_files={MODEL_FILE: file.proto.SerializeToString()},
    )


def check_unused(file: PieceFile, added: Collection[str] = ()) -> None:
    """`sentencepiece` merges into an unused piece, and then takes it apart. No model here does.

    `added` are the tokens that are found before the model sees the text.
    """
    unused = [i for i in file.ids_of(UNUSED) if file.pieces[i] not in added]
    if not unused or file.proto.trainer_spec.model_type != BPE:
        return
    merges = implied_merges({file.pieces[i]: i for i in file.ids_of(NORMAL, UNUSED)})
    if len(reached := np.intersect1d(merges.merged, unused)):
        raise Invalid(
            f"`sentencepiece` merges through unused pieces such as {file.pieces[reached[0]]!r}, "
            "which tokwidget cannot follow. For the ids that transformers gives, load a folder "
            "that has this file as tokenizer.model, with `as_transformers=True`."
        )


def user_score(piece: str) -> float:
    return _USER_SCORE_PER_BYTE * (len(piece.encode()) - 1)


def _unigram(file: PieceFile) -> spec.Unigram:
    scores = file.scores.copy()
    for i in file.ids_of(USER_DEFINED):
        scores[i] = user_score(file.pieces[i])
    return spec.Unigram(
        file.pieces,
        scores,
        file.ids_of(UNKNOWN)[0],
        file.proto.trainer_spec.byte_fallback,
        frozenset(file.ids_of(UNKNOWN, CONTROL, UNUSED, BYTE)),
    )


def _bpe(file: PieceFile, unknown: str) -> spec.BPE:
    """A character model is the same with nothing to merge."""
    mergeable = file.ids_of(NORMAL) if file.proto.trainer_spec.model_type == BPE else []
    merges = implied_merges({file.pieces[i]: i for i in mergeable})
    merges = merges.ranked(np.unique(-file.scores[merges.merged], return_inverse=True)[1])
    return spec.BPE(
        {piece: i for i, piece in enumerate(file.pieces)},
        merges.by_rank(),
        unknown,
        fuse_unk=True,
        byte_fallback=file.proto.trainer_spec.byte_fallback,
    )


def _normalizers(file: PieceFile) -> Iterator[spec.Normalizer]:
    options = file.proto.normalizer_spec
    space = MARKER if options.escape_whitespaces else " "
    as_suffix = file.proto.trainer_spec.treat_whitespace_as_suffix
    prefixed = options.add_dummy_prefix and not as_suffix
    if prefixed and not options.remove_extra_whitespaces:
        # First, because it stays even if the rules delete the whole text.
        yield spec.Prepend(space)
    if file.charsmap:
        symbols = file.user_defined
        charsmap = protect_symbols(file.charsmap, symbols) if symbols else file.charsmap
        yield spec.Precompiled(charsmap, by_grapheme=False)
    if options.remove_extra_whitespaces:
        yield spec.Replace(spec.Pattern(r"\A +|(?<= ) +", "oniguruma"), "")
        yield spec.Replace(spec.Pattern(rf"(?<![ {space}])[ {space}]+\z", "oniguruma"), "")
        if prefixed:
            yield spec.Prepend(space)
    if options.add_dummy_prefix and as_suffix:
        yield spec.Replace(spec.Pattern(r"\z", "oniguruma"), space)
    if options.escape_whitespaces:
        yield spec.Replace.literal(" ", MARKER)


# A compiled character map is the byte size of a double-array trie, the trie's 32-bit units, and the
# replacement strings, each ended by a zero byte.
_HAS_VALUE = 1 << 8
_IS_VALUE = 1 << 31
_LABEL = _IS_VALUE | 0xFF
_BLOCK = 256


def protect_symbols(charsmap: bytes, symbols: Iterable[str]) -> bytes:
    """Adds a rule that keeps each symbol as it is, where the map's own rules would change it."""
    check_charsmap(charsmap)
    size = int.from_bytes(charsmap[:4], "little")
    units: list[int] = np.frombuffer(charsmap, "<u4", size // 4, 4).tolist()
    strings = charsmap[4 + size :]
    spellings = [symbol.encode() for symbol in symbols if "\0" not in symbol]
    changed = [
        spelling
        for spelling in spellings
        if any(_starts_with_rule(units, spelling[start:]) for start in range(len(spelling)))
    ]
    if not changed:
        return charsmap
    units += [_IS_VALUE] * (-len(units) % _BLOCK)
    shared = len(units)
    for spelling in changed:
        node = 0
        for byte in spelling:
            node = _own_children(units, node, shared) ^ byte
            if units[node] & _LABEL != byte:
                units[node] = byte
        units[_own_children(units, node, shared)] = _IS_VALUE | len(strings)
        units[node] |= _HAS_VALUE
        strings += spelling + b"\0"
    return (4 * len(units)).to_bytes(4, "little") + np.array(units, "<u4").tobytes() + strings


def _children(units: list[int], node: int) -> int:
    return node ^ ((units[node] >> 10) << ((units[node] & 512) >> 6))


def _starts_with_rule(units: list[int], text: bytes) -> bool:
    node = 0
    for byte in text:
        node = _children(units, node) ^ byte
        if node >= len(units) or units[node] & _LABEL != byte:
            return False
        if units[node] & _HAS_VALUE:
            return True
    return False


def _own_children(units: list[int], node: int, shared: int) -> int:
    """Copies a node's children to a new block, since keys share the first `shared` units."""
    old = _children(units, node)
    if old >= shared and old != node:
        return old
    new = len(units) | node % _BLOCK
    units += [_IS_VALUE] * _BLOCK
    if old < shared:
        units[new] = units[old] | _IS_VALUE
        for byte in range(1, _BLOCK):
            if units[old ^ byte] & _LABEL == byte:
                units[new ^ byte] = _pointing(
                    units[old ^ byte], new ^ byte, _children(units, old ^ byte)
                )
    units[node] = _pointing(units[node], node, new)
    return new


def _pointing(unit: int, node: int, children: int) -> int:
    offset = node ^ children
    if offset >= 1 << 21:
        raise damaged("too many user-defined symbols conflict with the normalization rules")
    return unit & (_HAS_VALUE | 0xFF) | offset << 10
