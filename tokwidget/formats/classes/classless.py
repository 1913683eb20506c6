"""A SentencePiece file in a folder to which transformers gives no class of its own."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tokwidget import spec
from tokwidget.formats.added_tokens import special_token
from tokwidget.formats.classes.assembly import assemble
from tokwidget.formats.classes.characters import escape_pattern
from tokwidget.formats.classes.pieces import listed_pieces, literal
from tokwidget.formats.sentencepiece.reading import MARKER, NORMAL, UNIGRAM, USER_DEFINED, PieceFile
from tokwidget.formats.settings.reading import Settings
from tokwidget.formats.vocab import implied_merges


def without_class(tokenizer: spec.Spec) -> spec.Spec:
    """Keeps to the file, but finds control pieces in text, as transformers does."""
    added = tuple(replace(token, matched=True) for token in tokenizer.added_tokens)
    note = "No file names a supported class, so the ids are those of the SentencePiece file itself."
    remarks = spec.Remarks((spec.note("reading", note),)) + tokenizer.remarks
    return replace(tokenizer, added_tokens=added, remarks=remarks)


def convert_pieces(file: PieceFile, settings: Settings, name: str) -> spec.Spec:
    """transformers' own conversion of the file."""
    trainer, prefixed = file.proto.trainer_spec, file.proto.normalizer_spec.add_dummy_prefix
    model: spec.Model
    if trainer.model_type == UNIGRAM:
        model = spec.Unigram(file.pieces, file.scores, trainer.unk_id, trainer.byte_fallback)
        pieces = file.pieces
    else:
        pieces = _renamed(file.pieces, settings.added)
        model = _merge_pieces(file, pieces)
    legacy = settings.options.flag("legacy", True)
    pre_tokenizers: list[spec.PreTokenizer] = []
    decoders: list[spec.Decoder] = [literal(MARKER, " ")]
    decoders += [spec.ByteFallback()] * trainer.byte_fallback
    if prefixed:
        pre_tokenizers.append(spec.Metaspace(MARKER, "always" if legacy else "first", split=False))
        decoders += [spec.Fuse(), spec.StripDecoder(" ", 1, 0)]
        settings = replace(settings, added=[replace(t, normalized=False) for t in settings.added])
    if whole := sorted((pieces[i] for i in file.ids_of(USER_DEFINED)), key=len, reverse=True):
        pattern = spec.Pattern("|".join(map(escape_pattern, whole)), "oniguruma")
        pre_tokenizers.append(spec.Split(pattern))
    normalizers = tuple(_normalizers(file, legacy))
    tokenizer = spec.Spec(name, model, (), normalizers, tuple(pre_tokenizers), (), tuple(decoders))
    roles = {
        role: special_token(getattr(trainer, f"{role}_piece"))
        for role in ("bos", "eos", "unk")
        if getattr(trainer, f"{role}_id") >= 0
    }
    return assemble(tokenizer, settings, settings.named_tokens(roles), None, listed_pieces(file))


def _renamed(pieces: list[str], added: list[spec.AddedToken]) -> list[str]:
    """An added token with the id of a piece takes its place."""
    names = {token.id: token.content for token in added}
    kept = {piece for i, piece in enumerate(pieces) if i not in names}
    return [piece if names.get(i, piece) in kept else names[i] for i, piece in enumerate(pieces)]


def _merge_pieces(file: PieceFile, pieces: list[str]) -> spec.BPE:
    merges = implied_merges({pieces[i]: i for i in file.ids_of(NORMAL)})
    merges = merges[np.argsort(-file.scores[merges.merged], kind="stable")].ranked()
    return spec.BPE(
        {piece: i for i, piece in enumerate(pieces)},
        merges,
        file.proto.trainer_spec.unk_piece,
        fuse_unk=True,
        byte_fallback=file.proto.trainer_spec.byte_fallback,
        ignore_merges=bool(file.ids_of(USER_DEFINED)),
    )


def _normalizers(file: PieceFile, legacy: bool) -> Iterator[spec.Normalizer]:
    options = file.proto.normalizer_spec
    if file.charsmap:
        yield spec.Precompiled(file.charsmap)
    if options.remove_extra_whitespaces:
        yield spec.Replace(spec.Pattern(r"\A +|(?<! ) +\z", "oniguruma"), "")
        yield spec.Replace(spec.Pattern(" {2,}", "oniguruma"), " ")
    if options.escape_whitespaces:
        yield literal(" ", MARKER)
    if options.add_dummy_prefix and legacy:
        yield spec.Replace(spec.Pattern(rf"\A{MARKER}", "oniguruma"), 2 * MARKER)
