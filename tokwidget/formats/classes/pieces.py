"""A SentencePiece vocabulary as transformers reads it: not always as `sentencepiece` does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tokwidget import spec
from tokwidget.formats.classes.assembly import (
    BERT_LAYOUT,
    Layout,
    assemble,
    name_tokens,
    required_token,
    sentinel_tokens,
    with_settings,
    with_template,
)
from tokwidget.formats.classes.catalog import CODES, RELEASE
from tokwidget.formats.fields import Fields, brief
from tokwidget.formats.sentencepiece import (
    CONTROL,
    MARKER,
    NORMAL,
    UNIGRAM,
    UNKNOWN,
    USER_DEFINED,
    PieceFile,
)
from tokwidget.formats.settings import Settings
from tokwidget.formats.vocab import find_ids, implied_merges, special_token
from tokwidget.spec import escape_pattern

_XLM_LAYOUT = ("bos A eos", "bos A eos eos B eos")
_LAYOUTS: dict[str, Layout | None] = {
    "Llama": None,
    "Gemma": None,
    "T5": ("A eos", "A eos B eos"),
    "XLMRoberta": _XLM_LAYOUT,
    "Camembert": _XLM_LAYOUT,
    "Albert": BERT_LAYOUT,
    "DebertaV2": BERT_LAYOUT,
    "XLNet": ("A sep cls:2", "A sep B:1 sep:1 cls:2"),
}
CLASSES = (*_LAYOUTS, *CODES)
BPE_CLASSES = ("Llama", "Gemma", "Nllb")
# These classes fix the unknown id, whatever the file says.
UNKNOWN_IDS = {"Albert": 1, "T5": 2, "XLMRoberta": 3, "MBart": 3, "MBart50": 3}
_SPACES = spec.Pattern(" {2,}", "oniguruma")


def read_pieces(file: PieceFile, kind: str, settings: Settings, name: str) -> spec.Spec:
    named = name_tokens(settings, kind)
    model: spec.BPE | spec.Unigram
    if kind in BPE_CLASSES:
        model = _merge_pieces(file.pieces, _fairseq_head(named, "bos") if kind == "Nllb" else [])
    else:
        stored = spec.Unigram(file.pieces, file.scores, file.ids_of(UNKNOWN)[0])
        model = arrange_pieces(stored, kind, settings.options, named)
    extra = listed_pieces(file, with_user_defined=kind in BPE_CLASSES)
    return build_pieces(model, file.charsmap, kind, settings, name, extra)


def listed_pieces(file: PieceFile, *, with_user_defined: bool = False) -> list[spec.AddedToken]:
    """The pieces that transformers makes added tokens of."""
    listed = file.ids_of(CONTROL, USER_DEFINED) if with_user_defined else file.ids_of(CONTROL)
    return [
        replace(special_token(file.pieces[i]), special=bool(file.types[i] == CONTROL))
        for i in listed
    ]


def build_pieces(
    model: spec.BPE | spec.Unigram,
    charsmap: bytes,
    kind: str,
    settings: Settings,
    name: str,
    extra: Sequence[spec.AddedToken],
) -> spec.Spec:
    """The class's stages around a vocabulary that has its final ids."""
    named, options = name_tokens(settings, kind), settings.options
    if isinstance(model, spec.BPE):
        unk_token = None if kind == "Llama" else required_token(named, "unk")
        model = replace(model, unk_token=unk_token, fuse_unk=True, byte_fallback=kind != "Nllb")
    if kind in ("Llama", "Gemma"):
        tokenizer = _with_byte_fallback(model, kind, options, name)
    else:
        splits, marks = _pre_tokenizers(kind, options)
        normalizers = tuple(_normalizers(charsmap, kind, options))
        tokenizer = spec.Spec(name, model, (), normalizers, (*splits, marks), decoders=(marks,))
    if kind == "T5":
        extra = [*extra, *map(special_token, sentinel_tokens(options))]
    elif kind in ("MBart", "MBart50"):
        extra = [*extra, *map(special_token, CODES[kind])]
    if kind in CODES:
        return with_language(with_settings(tokenizer, settings, named, extra), kind, settings)
    return assemble(tokenizer, settings, named, _LAYOUTS[kind], extra)


def arrange_pieces(
    model: spec.Unigram, kind: str, options: Fields, named: Mapping[str, spec.AddedToken]
) -> spec.Unigram:
    """Some classes put pieces of their own before or after the file's, which shifts the ids."""
    head: list[str] = []
    tail: list[str] = []
    skipped, unk_id = 0, UNKNOWN_IDS.get(kind, model.unk_id)
    if kind == "T5":
        tail = sentinel_tokens(options)[::-1]
    elif kind in ("XLMRoberta", "MBart", "MBart50"):
        head, skipped = _fairseq_head(named, "cls" if kind == "MBart50" else "bos"), 3
        tail = [*CODES.get(kind, ()), required_token(named, "mask")]
    elif kind == "Camembert":
        pad, unk, mask = (required_token(named, role) for role in ("pad", "unk", "mask"))
        head, tail = ["<s>NOTUSED", pad, "</s>NOTUSED", unk, "<unk>NOTUSED"], [mask]
        skipped, unk_id = 1, 3
    head_scores = [-100.0 if piece == "<unk>NOTUSED" else 0.0 for piece in head]
    scores = np.concatenate([head_scores, model.scores[skipped:], np.zeros(len(tail))])
    return spec.Unigram([*head, *model.pieces[skipped:], *tail], scores, unk_id)


def _fairseq_head(named: Mapping[str, spec.AddedToken], first: str) -> list[str]:
    return [required_token(named, role) for role in (first, "pad", "eos", "unk")]


def _merge_pieces(pieces: list[str], head: list[str]) -> spec.BPE:
    vocab = {piece: i for i, piece in enumerate(dict.fromkeys(head + pieces) if head else pieces)}
    merges = implied_merges({piece: vocab[piece] for piece in pieces}).ranked()
    return spec.BPE(vocab, merges)


def _with_byte_fallback(model: spec.Model, kind: str, options: Fields, name: str) -> spec.Spec:
    decoders: tuple[spec.Decoder, ...] = (
        spec.Replace.literal(MARKER, " "),
        spec.ByteFallback(),
        spec.Fuse(),
    )
    if kind == "Gemma":
        spaces = spec.Split(spec.Pattern(" ", "literal"), "MergedWithPrevious")
        return spec.Spec(
            name, model, (), (spec.Replace.literal(" ", MARKER),), (spaces,), decoders=decoders
        )
    scheme: spec.PrependScheme = "never"
    if options.flag("add_prefix_space", True):
        scheme = "always" if options.flag("legacy", False) else "first"
        decoders += (spec.StripDecoder(" ", 1, 0),)
    marks = spec.Metaspace(MARKER, scheme, split=False)
    return spec.Spec(name, model, pre_tokenizers=(marks,), decoders=decoders)


def _pre_tokenizers(kind: str, options: Fields) -> tuple[list[spec.PreTokenizer], spec.Metaspace]:
    prefixed = kind in ("T5", "XLNet", *CODES) or options.flag("add_prefix_space", True)
    unprefixed: spec.PrependScheme = "first" if kind == "DebertaV2" else "never"
    marks = spec.Metaspace(MARKER, "always" if prefixed else unprefixed)
    if kind == "DebertaV2":
        return [spec.Punctuation()] if options.flag("split_by_punct", False) else [], marks
    return [] if kind in ("MBart50", "Nllb") else [spec.WhitespaceSplit()], marks


def _normalizers(charsmap: bytes, kind: str, options: Fields) -> Iterator[spec.Normalizer]:
    if kind in ("Albert", "XLNet"):
        yield from (spec.Replace.literal("``", '"'), spec.Replace.literal("''", '"'))
        if kind == "XLNet" or not options.flag("keep_accents", False):
            yield from (spec.NormalForm("NFKD"), spec.StripAccents())
    if kind in ("Albert", "XLNet", "DebertaV2") and options.flag("do_lower_case", kind == "Albert"):
        yield spec.Lowercase()
    if charsmap:
        yield spec.Precompiled(charsmap)
    if kind == "DebertaV2" and not charsmap:
        yield spec.Replace(spec.Pattern(r"\s{2,}|[\n\r\t]", "oniguruma"), " ")
        yield from (spec.NormalForm("NFC"), spec.Strip(False, True))
    elif kind in ("DebertaV2", "MBart", "MBart50"):
        yield spec.Strip(False, True)
        yield spec.Replace(_SPACES, MARKER if kind == "MBart" else " ")
    elif kind == "Nllb" and charsmap:
        yield spec.Replace(_SPACES, " ")


def source_language(kind: str, options: Fields) -> str:
    return options.text("src_lang", "eng_Latn" if kind == "Nllb" else "en_XX")


def with_language(tokenizer: spec.Spec, kind: str, settings: Settings) -> spec.Spec:
    """Adds the template, which holds the code of the source language."""
    code = source_language(kind, settings.options)
    is_added = any(token.content == code for token in tokenizer.added_tokens)
    if not (code.isidentifier() and (is_added or find_ids(tokenizer.model, [code]))):
        note = (
            f"The source language {brief(code)} is no token, so the unknown token stands for it, "
            f"as in {RELEASE}. Check src_lang and the added tokens in tokenizer_config.json."
        )
        tokenizer, code = tokenizer.noted("reading", note), "unk"
    code_last = kind == "MBart" or (
        kind == "Nllb" and settings.options.flag("legacy_behaviour", False)
    )
    form = f"{{}} eos {code}" if code_last else f"{code} {{}} eos"
    layout = (form.format("A"), form.format("A B"))
    return with_template(tokenizer, layout, name_tokens(settings, kind))


def without_class(tokenizer: spec.Spec) -> spec.Spec:
    """Keeps to the file, but finds control pieces in text, as transformers does."""
    added = tuple(replace(token, matched=True) for token in tokenizer.added_tokens)
    note = "No file names a supported class, so the ids are those of the SentencePiece file itself."
    remarks = spec.Remarks((spec.note("reading", note),)) + tokenizer.remarks
    return replace(tokenizer, added_tokens=added, remarks=remarks)


def convert_pieces(file: PieceFile, settings: Settings, name: str) -> spec.Spec:
    """transformers' own conversion of the file, in a folder to which it gives no class."""
    trainer, prefixed = file.proto.trainer_spec, file.proto.normalizer_spec.add_dummy_prefix
    model: spec.Model
    if trainer.model_type == UNIGRAM:
        model = spec.Unigram(file.pieces, file.scores, trainer.unk_id, trainer.byte_fallback)
        pieces = file.pieces
    else:
        pieces = _renamed(file.pieces, settings.added)
        model = _merge_by_score(file, pieces)
    legacy = settings.options.flag("legacy", True)
    pre_tokenizers: list[spec.PreTokenizer] = []
    decoders: list[spec.Decoder] = [spec.Replace.literal(MARKER, " ")]
    decoders += [spec.ByteFallback()] * trainer.byte_fallback
    if prefixed:
        pre_tokenizers.append(spec.Metaspace(MARKER, "always" if legacy else "first", split=False))
        decoders += [spec.Fuse(), spec.StripDecoder(" ", 1, 0)]
        settings = replace(settings, added=[replace(t, normalized=False) for t in settings.added])
    if whole := sorted((pieces[i] for i in file.ids_of(USER_DEFINED)), key=len, reverse=True):
        pattern = spec.Pattern("|".join(map(escape_pattern, whole)), "oniguruma")
        pre_tokenizers.append(spec.Split(pattern))
    normalizers = tuple(_converted_normalizers(file, legacy))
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


def _merge_by_score(file: PieceFile, pieces: list[str]) -> spec.BPE:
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


def _converted_normalizers(file: PieceFile, legacy: bool) -> Iterator[spec.Normalizer]:
    options = file.proto.normalizer_spec
    if file.charsmap:
        yield spec.Precompiled(file.charsmap)
    if options.remove_extra_whitespaces:
        yield spec.Replace(spec.Pattern(r"\A +|(?<! ) +\z", "oniguruma"), "")
        yield spec.Replace(spec.Pattern(" {2,}", "oniguruma"), " ")
    if options.escape_whitespaces:
        yield spec.Replace.literal(" ", MARKER)
    if options.add_dummy_prefix and legacy:
        yield spec.Replace(spec.Pattern(rf"\A{MARKER}", "oniguruma"), 2 * MARKER)
