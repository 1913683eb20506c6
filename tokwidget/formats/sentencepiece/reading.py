"""SentencePiece `.model` files, with the behaviour of the `sentencepiece` library."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec
from tokwidget.formats.fields import Invalid, damaged
from tokwidget.formats.sentencepiece.charsmap import protect_symbols
from tokwidget.formats.vocab import implied_merges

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
    notes = []
    model: spec.Model
    if trainer.model_type == UNIGRAM:
        model = _unigram(file)
    else:
        model = _bpe(file, unknown)
        added += [
            spec.AddedToken(i, pieces[i], normalized=True, verbatim=True)
            for i in file.ids_of(USER_DEFINED)
        ]
        if file.ids_of(UNUSED):
            notes.append(
                spec.note(
                    "reading",
                    "No merge passes through an unused piece, though `sentencepiece` may.",
                )
            )
    if file.proto.denormalizer_spec.precompiled_charsmap:
        notes.append(
            spec.note(
                "decoding", "The model's denormalization rules are not applied when decoding."
            )
        )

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
        remarks=spec.Remarks(tuple(notes)),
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
        yield spec.Replace(spec.Pattern(" ", "literal"), MARKER)
