"""A SentencePiece file as transformers reads it, which is not always as `sentencepiece` does."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from tokwidget import spec
from tokwidget.formats.added_tokens import special_token
from tokwidget.formats.classes.assembly import BERT_LAYOUT, Layout, assemble
from tokwidget.formats.classes.roles import name_tokens, required_token, sentinel_tokens
from tokwidget.formats.fields import Fields
from tokwidget.formats.models import implied_merges
from tokwidget.formats.sentencepiece_model import CONTROL, MARKER, UNKNOWN, USER_DEFINED, PieceFile
from tokwidget.formats.settings import Settings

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
CLASSES = tuple(_LAYOUTS)
# These classes fix the unknown id, whatever the file says.
_UNKNOWN_IDS = {"Albert": 1, "T5": 2, "XLMRoberta": 3, "Camembert": 3}


def read_pieces(file: PieceFile, kind: str, settings: Settings, name: str) -> spec.Spec:
    named = name_tokens(settings, kind)
    listed = file.ids_of(CONTROL)
    if kind in ("Llama", "Gemma"):
        listed = file.ids_of(CONTROL, USER_DEFINED)
        tokenizer = _read_bpe(file, kind, settings.options, named, name)
    else:
        tokenizer = _read_unigram(file, kind, settings.options, named, name)
    extra = [
        replace(special_token(file.pieces[i]), special=bool(file.types[i] == CONTROL))
        for i in listed
    ]
    if settings.pad_left is None and kind in ("Llama", "Gemma", "XLNet"):
        settings = replace(settings, pad_left=True)
    if kind == "T5":
        extra += map(special_token, sentinel_tokens(settings.options))
    return assemble(tokenizer, settings, named, _LAYOUTS[kind], extra)


def without_class(tokenizer: spec.Spec) -> spec.Spec:
    """With no class to follow, transformers keeps to the file, but finds control pieces in text."""
    added = tuple(replace(token, matched=True) for token in tokenizer.added_tokens)
    note = "No file names a supported class, so the ids are those of the SentencePiece file itself."
    return replace(tokenizer, added_tokens=added, remarks=spec.Remarks((note,)) + tokenizer.remarks)


def _read_bpe(
    file: PieceFile, kind: str, options: Fields, named: Mapping[str, spec.AddedToken], name: str
) -> spec.Spec:
    vocab = {piece: i for i, piece in enumerate(file.pieces)}
    merges = implied_merges(vocab)
    merges[:, 3] = np.arange(len(merges))
    model = spec.BPE(vocab, merges, fuse_unk=True, byte_fallback=True)
    decoders: tuple[spec.Decoder, ...] = (_replace(MARKER, " "), spec.ByteFallback(), spec.Fuse())
    if kind == "Gemma":
        model = replace(model, unk_token=required_token(named, "unk"))
        return spec.Spec(name, model, normalizers=(_replace(" ", MARKER),), decoders=decoders)
    scheme: spec.PrependScheme = "never"
    if options.flag("add_prefix_space", True):
        scheme = "always" if options.flag("legacy", False) else "first"
        decoders += (spec.StripDecoder(" ", 1, 0),)
    marks = spec.Metaspace(MARKER, scheme, split=False)
    return spec.Spec(name, model, pre_tokenizers=(marks,), decoders=decoders)


def _read_unigram(
    file: PieceFile, kind: str, options: Fields, named: Mapping[str, spec.AddedToken], name: str
) -> spec.Spec:
    prefixed = kind in ("T5", "XLNet") or options.flag("add_prefix_space", True)
    unprefixed: spec.PrependScheme = "first" if kind == "DebertaV2" else "never"
    marks = spec.Metaspace(MARKER, "always" if prefixed else unprefixed)
    pre_tokenizers: tuple[spec.PreTokenizer, ...] = (spec.WhitespaceSplit(), marks)
    if kind == "DebertaV2":
        by_punctuation = options.flag("split_by_punct", False)
        pre_tokenizers = (spec.Punctuation(), marks) if by_punctuation else (marks,)
    return spec.Spec(
        name,
        _arrange_pieces(file, kind, options, named),
        normalizers=tuple(_normalizers(file, kind, options)),
        pre_tokenizers=pre_tokenizers,
        decoders=(marks,),
    )


def _arrange_pieces(
    file: PieceFile, kind: str, options: Fields, named: Mapping[str, spec.AddedToken]
) -> spec.Unigram:
    """Some classes put pieces of their own before or after the file's, which shifts the ids."""

    def tokens(*roles: str) -> list[str]:
        return [required_token(named, role) for role in roles]

    head: list[str] = []
    tail: list[str] = []
    skipped = 0
    if kind == "T5":
        tail = sentinel_tokens(options)[::-1]
    elif kind == "XLMRoberta":
        head, tail, skipped = tokens("bos", "pad", "eos", "unk"), tokens("mask"), 3
    elif kind == "Camembert":
        pad, unk = tokens("pad", "unk")
        head = ["<s>NOTUSED", pad, "</s>NOTUSED", unk, "<unk>NOTUSED"]
        tail, skipped = tokens("mask"), 1
    head_scores = [-100.0 if piece == "<unk>NOTUSED" else 0.0 for piece in head]
    scores = np.concatenate([head_scores, file.scores[skipped:], np.zeros(len(tail))])
    unk_id = _UNKNOWN_IDS.get(kind, file.ids_of(UNKNOWN)[0])
    return spec.Unigram([*head, *file.pieces[skipped:], *tail], scores, unk_id)


def _normalizers(file: PieceFile, kind: str, options: Fields) -> Iterator[spec.Normalizer]:
    if kind in ("Albert", "XLNet"):
        yield from (_replace("``", '"'), _replace("''", '"'))
        if kind == "XLNet" or not options.flag("keep_accents", False):
            yield from (spec.NormalForm("NFKD"), spec.StripAccents())
    if kind in ("Albert", "XLNet", "DebertaV2") and options.flag("do_lower_case", kind == "Albert"):
        yield spec.Lowercase()
    if file.charsmap:
        yield spec.Precompiled(file.charsmap)
    if kind == "DebertaV2":
        gaps = " {2,}" if file.charsmap else r"\s{2,}|[\n\r\t]"
        yield spec.Replace(spec.Pattern(gaps, "oniguruma"), " ")
        if not file.charsmap:
            yield spec.NormalForm("NFC")
        yield spec.Strip(False, True)


def _replace(old: str, new: str) -> spec.Replace:
    return spec.Replace(spec.Pattern(old, "literal"), new)
