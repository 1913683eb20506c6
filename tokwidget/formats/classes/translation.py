"""Marian and M2M100: a SentencePiece model splits the text, and vocab.json numbers the pieces."""

from dataclasses import replace
from pathlib import Path

from tokwidget import spec
from tokwidget.formats import files
from tokwidget.formats.classes.assembly import name_tokens, required_token
from tokwidget.formats.classes.catalog import M2M100_CODES
from tokwidget.formats.classes.characters import add_written_tokens
from tokwidget.formats.fields import Fields, Invalid, damaged, reading
from tokwidget.formats.overlay import apply_settings, cleanup_decoders
from tokwidget.formats.sentencepiece import MARKER, UNUSED, parse_sentencepiece, read_sentencepiece
from tokwidget.formats.settings import Settings
from tokwidget.formats.vocab import check_vocab, model_ids

PIECE_FILES = {"Marian": "source.spm", "M2M100": "sentencepiece.bpe.model"}
CLASSES = tuple(PIECE_FILES)
_MARIAN_LENGTH = 512


def read_translation(
    entries: Fields, folder: Path, kind: str, settings: Settings, name: str
) -> spec.Spec:
    """The source side. `entries` is the content of vocab.json."""
    vocab, named = check_vocab(entries), name_tokens(settings, kind)
    if (unknown := required_token(named, "unk")) not in vocab:
        raise damaged(f"the unknown token {unknown} is missing from the vocabulary")
    with reading(path := folder / PIECE_FILES[kind]):
        splitter = _read_splitter(path, name)
    added = add_written_tokens(vocab, settings, named, complete=True)
    end = added[required_token(named, "eos")]
    if kind == "Marian":
        codes = {t: i for t, i in vocab.items() if t.startswith(">>") and t.endswith("<<")}
        first: tuple[spec.TemplateToken, ...] = ()
        if "model_max_length" not in settings.options:
            settings = replace(settings, model_max_length=_MARIAN_LENGTH)
    else:
        known = M2M100_CODES[settings.options.choice("language_codes", M2M100_CODES, "m2m100")]
        codes = {f"__{code}__": token_id for token_id, code in enumerate(known, len(vocab))}
        source = f"__{settings.options.choice('src_lang', known, 'en')}__"
        first = (spec.TemplateToken(codes[source], source),)
    taken = {token.id for token in added.values()}
    unlisted = [
        spec.AddedToken(token_id, code, matched=False)
        for code, token_id in codes.items()
        if code not in added and token_id not in taken
    ]
    a, b = spec.TemplateText("A"), spec.TemplateText("B")
    last = spec.TemplateToken(end.id, end.content)
    template = spec.Template((*first, a, last), (*first, a, b, last))
    tokenizer = spec.Spec(
        name,
        spec.WordLevel(vocab, unknown),
        (*added.values(), *unlisted),
        splitter.normalizers,
        (*splitter.pre_tokenizers, spec.SentencePiece(splitter.model)),
        (template,),
        (*_decoders(splitter, kind, [*vocab, *added, *codes], added), *cleanup_decoders(settings)),
        # A code that is no token is listed as it was typed.
        quirks=replace(
            splitter.quirks, leading_codes=kind == "Marian", bare_added_tokens=kind != "Marian"
        ),
    )
    return apply_settings(tokenizer, settings, named)


def _read_splitter(path: Path, name: str) -> spec.Spec:
    file = parse_sentencepiece(files.read_bytes(path))
    splitter = read_sentencepiece(file, name)
    has_unused = isinstance(splitter.model, spec.BPE) and bool(file.ids_of(UNUSED))
    has_own = any(token.matched for token in splitter.added_tokens)
    if file.proto.trainer_spec.byte_fallback or has_own or has_unused:
        raise Invalid(
            "byte fallback, and a BPE model's user-defined or unused pieces, are not supported "
            "beside a vocab.json. Pass this file's path for its pieces, with its own ids."
        )
    return splitter


def _decoders(
    splitter: spec.Spec, kind: str, tokens: list[str], added: dict[str, spec.AddedToken]
) -> tuple[spec.Decoder, ...]:
    (inner,), pieces = splitter.decoders or (), model_ids(splitter.model)
    assert isinstance(inner, spec.SentencePieceDecoder)
    # SentencePiece writes a piece that it does not have as it is.
    foreign = {token: token for token in tokens if token not in pieces}
    inner = replace(inner, surfaces={**foreign, **inner.surfaces})
    special = frozenset(content for content, token in added.items() if token.special)
    if kind == "Marian":
        return spec.BetweenSpecials(inner, special, " "), spec.WordEnds(MARKER)
    return (spec.BetweenSpecials(inner, special, ""),)
