"""vocab.txt, a token on each line: BERT, MPNet and ESM."""

from collections.abc import Mapping
from operator import itemgetter

from tokwidget import spec
from tokwidget.formats.classes.assembly import (
    BERT_LAYOUT,
    ROBERTA_LAYOUT,
    assemble,
    name_tokens,
    required_token,
)
from tokwidget.formats.fields import Fields, Invalid
from tokwidget.formats.settings import Settings
from tokwidget.spec import escape_pattern

CLASSES = ("Bert", "MPNet", "Esm")
# Python also strips these four, which are not whitespace to `tokenizers`.
_SEPARATORS = ("\x1c", "\x1d", "\x1e", "\x1f")


def guess_class(lines: list[str], settings: Settings) -> str:
    tokens = {line.strip() for line in lines}
    if {"<cls>", "<eos>", "<unk>"} <= tokens:
        return "Esm"
    if {"<s>", "</s>", "[UNK]"} <= tokens and lines[0].strip() == "<s>":
        return "MPNet"
    if required_token(name_tokens(settings, "Bert"), "unk") in tokens:
        return "Bert"
    raise Invalid(
        "this is not a tokenizer: neither JSON, a SentencePiece model, a rank file, nor a "
        "vocab.txt with its unknown token. Pass a tokenizer's file or folder."
    )


def read_word_list(lines: list[str], kind: str, settings: Settings, name: str) -> spec.Spec:
    # An editor's blank lines at the end are no tokens, unless added tokens count on from them.
    while len(lines) > 1 and not lines[-1].strip(" \t") and not settings.added:
        lines.pop()
    tokens = [line if line.endswith(_SEPARATORS) else line.rstrip() for line in lines]
    vocab = {token: token_id for token_id, token in enumerate(tokens)}
    read = _read_esm if kind == "Esm" else read_word_pieces
    shadowed = [(token, i) for i, token in enumerate(tokens) if vocab[token] != i]
    return read(vocab, kind, settings, name).remarked(spec.Remarks(shadowed=tuple(shadowed)))


def read_word_pieces(
    vocab: Mapping[str, int], kind: str, settings: Settings, name: str
) -> spec.Spec:
    options, is_mpnet = settings.options, kind == "MPNet"
    named = name_tokens(settings, kind)
    capitals = sum(map(str.isupper, map(itemgetter(slice(1)), vocab)))
    looks_cased = capitals > len(vocab) // 100
    # transformers lower-cases by default; with no class named, the vocabulary is the only evidence.
    has_class = bool(settings.class_name or settings.model_type)
    lowercase = options.flag("do_lower_case", has_class or not looks_cased)
    notes = []
    if "do_lower_case" not in options:
        notes.append(
            f"No file sets do_lower_case: text is {'' if lowercase else 'not '}lower-cased, and "
            f"{capitals:,} tokens start with a capital. Set it in tokenizer_config.json."
        )
    tokenizer = spec.Spec(
        name,
        spec.WordPiece(vocab, required_token(named, "unk")),
        normalizers=(normalizer(options, lowercase),),
        pre_tokenizers=(spec.BertPreTokenizer(),),
        post_processors=(spec.TrimOffsets(False),) if is_mpnet else (),
        decoders=(spec.WordPieceDecoder("##", cleanup=True),),
    ).noted("stages", *notes)
    return assemble(tokenizer, settings, named, ROBERTA_LAYOUT if is_mpnet else BERT_LAYOUT)


def normalizer(options: Fields, lowercase: bool) -> spec.BertNormalizer:
    return spec.BertNormalizer(
        clean_text=True,
        handle_chinese_chars=options.flag("tokenize_chinese_chars", True),
        strip_accents=options.flag("strip_accents", lowercase),
        lowercase=lowercase,
    )


def _read_esm(vocab: dict[str, int], kind: str, settings: Settings, name: str) -> spec.Spec:
    """Every entry is a token wherever it occurs, and what lies between entries is unknown."""
    named = name_tokens(settings, kind)
    entries = map(escape_pattern, sorted(filter(None, vocab), key=len, reverse=True))
    tokenizer = spec.Spec(
        name,
        spec.WordLevel(vocab, required_token(named, "unk")),
        pre_tokenizers=(
            spec.WhitespaceSplit(),
            spec.Split(spec.Pattern("|".join(entries), "oniguruma")),
        ),
        quirks=spec.Quirks(unknown_keeps_text=True),
    )
    return assemble(tokenizer, settings, named, ("cls A eos", "cls A eos B eos"))
