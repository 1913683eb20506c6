"""Tokenizers with a token for each character or byte: Wav2Vec2's CTC, VITS and ByT5."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

from tokwidget import spec
from tokwidget.formats.classes.assembly import name_tokens, required_token, sentinel_tokens
from tokwidget.formats.fields import Fields, Invalid, brief, damaged
from tokwidget.formats.overlay import apply_settings, cleanup_decoders
from tokwidget.formats.settings import Settings
from tokwidget.formats.vocab import check_vocab, special_token

CLASSES = ("Wav2Vec2CTC", "Vits")
_LAST_CASED = 0x1E921


def guess_class(content: Mapping[str, object], settings: Settings) -> str:
    if "add_blank" in settings.options:
        return "Vits"
    mostly_letters = 2 * sum(len(token) <= 2 for token in content) > len(content)
    named = name_tokens(settings, "Wav2Vec2CTC").values()
    if _is_by_language(content) or (
        mostly_letters and any(token.content in content for token in named)
    ):
        return "Wav2Vec2CTC"
    raise Invalid(
        "this is not a tokenizer by itself: neither a CTC vocabulary nor one with a merges.txt "
        "beside it. Pass a folder with all the tokenizer's files, or a tokenizer.json."
    )


def read_ctc(content: object | None, settings: Settings, name: str) -> spec.Spec:
    """`content` is that of vocab.json, or None if the file is missing."""
    options = settings.options
    vocab = {} if content is None else _choose_language(Fields(content, "vocab"), options)
    named = name_tokens(settings, "Wav2Vec2CTC")
    delimiter = named["word_delimiter"].content if "word_delimiter" in named else " "
    added = add_written_tokens(vocab, settings, named, complete=content is not None)
    for entry, token_id in vocab.items():
        if len(entry) > 1:
            special = entry in added and added[entry].special
            added[entry] = spec.AddedToken(
                token_id, entry, lstrip=True, rstrip=True, special=special
            )
    # The delimiter is a letter like any other, though transformers counts it as special.
    named.pop("word_delimiter", None)
    vocab |= {entry: token.id for entry, token in added.items() if len(entry) == 1}
    if len(delimiter) == 1:
        added.pop(delimiter, None)

    folds_case = options.flag("do_lower_case", False)
    spaces = spec.Replace.literal(" ", delimiter)
    decoder = spec.Wav2Vec2Decoder(
        named["pad"].content if "pad" in named else None,
        delimiter,
        options.text("replace_word_delimiter_char", " "),
        folds_case,
    )
    tokenizer = spec.Spec(
        name,
        _model(vocab, added, named, incomplete=content is None),
        tuple(added.values()),
        (spec.Uppercase(), spaces) if folds_case else (spaces,),
        (spec.FixedLength(1),),
        decoders=(decoder, *cleanup_decoders(settings)),
        quirks=spec.Quirks(unknown_keeps_text=True, bare_added_tokens=True),
    )
    if isinstance(content, Mapping) and _is_by_language(content):
        tokenizer = replace(
            tokenizer, source_files={"vocab.json": json.dumps(content, default=float).encode()}
        )
    return _as_class(apply_settings(tokenizer, settings, named), "Wav2Vec2CTC")


def read_vits(content: object, settings: Settings, name: str) -> spec.Spec:
    options = settings.options
    vocab = check_vocab(Fields(content, "vocab"))
    named = name_tokens(settings, "Vits")
    added = add_written_tokens(vocab, settings, named, complete=True)
    notes = []
    if options.flag("phonemize", True):
        notes.append(
            spec.note(
                "reading",
                "This tokenizer expects phonemes; text is not passed through a phonemizer.",
            )
        )
    if options.flag("is_uroman", False):
        notes.append(
            spec.note(
                "reading", "This tokenizer expects romanized text; it is not passed through uroman."
            )
        )

    pre_tokenizers: tuple[spec.PreTokenizer | spec.Normalizer, ...] = (spec.FixedLength(1),)
    decoders = cleanup_decoders(settings)
    if options.flag("add_blank", True):
        blank = next((token for token in vocab if vocab[token] == 0), None)
        if not blank:
            raise damaged("no token has id 0, which VITS puts between the characters")
        every_gap = spec.Pattern(r"(?=[\s\S])|\z", "oniguruma")
        units = spec.Split(spec.Pattern(rf"{spec.escape_pattern(blank)}|[\s\S]", "oniguruma"))
        pre_tokenizers = (spec.Replace(every_gap, blank), units)
        decoders = (spec.DropBlanks(), *decoders)
    tokenizer = spec.Spec(
        name,
        _model(vocab, added, named, incomplete=False),
        tuple(replace(token, normalized=True, verbatim=True) for token in added.values()),
        tuple(_vits_normalizers(vocab, added, options)),
        pre_tokenizers,
        decoders=decoders,
        quirks=spec.Quirks(unknown_keeps_text=True, bare_added_tokens=True),
        remarks=spec.Remarks(tuple(notes)),
    )
    return _as_class(apply_settings(tokenizer, settings, named), "Vits")


def read_byt5(settings: Settings, name: str) -> spec.Spec:
    """It has no vocabulary file: three special tokens, the bytes, and then the sentinels."""
    named = name_tokens(settings, "ByT5")
    first = [required_token(named, role) for role in ("pad", "eos", "unk")]
    vocab = {token: i for i, token in enumerate([*first, *spec.BYTE_TO_CHAR])}
    if not settings.extra_special:
        sentinels = sentinel_tokens(settings.options, 125)
        settings = replace(settings, extra_special=list(map(special_token, sentinels)))
    for role in named.keys() - (settings.roles.keys() - settings.plain_roles):
        named[role] = replace(named[role], lstrip=True, rstrip=True)
    added = add_written_tokens(vocab, settings, named, complete=True)
    end = spec.TemplateToken(vocab[first[1]], first[1])
    single = (spec.TemplateText("A"), end)
    tokenizer = spec.Spec(
        name,
        spec.BPE(vocab, spec.NO_MERGES),
        tuple(added.values()),
        pre_tokenizers=(spec.ByteLevel(),),
        post_processors=(spec.Template(single, (*single, spec.TemplateText("B"), end)),),
        decoders=(spec.ByteLevel(literal=frozenset(added)), *cleanup_decoders(settings)),
        quirks=spec.Quirks(bare_added_tokens=True),
    )
    return apply_settings(tokenizer, settings, named)


def _vits_normalizers(
    vocab: Mapping[str, int], added: Iterable[str], options: Fields
) -> Iterable[spec.Normalizer]:
    letters = {token for token in vocab if len(token) == 1}
    normalize = options.flag("normalize", True)
    filters = normalize and letters and not options.flag("phonemize", True)
    for token in added if filters else ():
        # The class does not lower-case an added token, so the filter takes its capitals.
        if token != token.lower() and token[0] not in letters:
            kept = "".join(filter(letters.__contains__, token))
            yield spec.Replace.literal(token, kept)
    if normalize and all(letter == letter.lower() for letter in letters):
        yield spec.Lowercase()
    elif normalize:
        # The capitals in the vocabulary stay as they are.
        for capital in map(chr, range(_LAST_CASED + 1)):
            if capital not in letters and not letters.isdisjoint(capital.lower()):
                yield spec.Replace.literal(capital, capital.lower())
    if options.text("language", "") == "ron":
        yield spec.Replace.literal("ț", "ţ")
    if filters:
        yield spec.Replace(
            spec.Pattern(f"[^{spec.escape_pattern(sorted(letters))}]", "oniguruma"), ""
        )
        yield spec.Strip(True, True)


def _as_class(tokenizer: spec.Spec, kind: str) -> spec.Spec:
    """So that `save` keeps the class, even one that was guessed."""
    return replace(tokenizer, config={**tokenizer.config, "tokenizer_class": f"{kind}Tokenizer"})


def _is_by_language(content: Mapping[str, object]) -> bool:
    return any(isinstance(value, Mapping) for value in content.values())


def _choose_language(vocab: Fields, options: Fields) -> dict[str, int]:
    if not _is_by_language(vocab.values):
        return check_vocab(vocab)
    language = options.optional_text("target_lang")
    if language is None or language not in vocab:
        raise Invalid(
            f"vocab.json has a vocabulary for each language, and target_lang is {brief(language)}. "
            "Set target_lang in tokenizer_config.json to one of them, such as "
            f"{', '.join(map(brief, list(vocab.values)[:3]))}."
        )
    return check_vocab(vocab.child(language))


def add_written_tokens(
    vocab: Mapping[str, int],
    settings: Settings,
    named: Mapping[str, spec.AddedToken],
    *,
    complete: bool,
) -> dict[str, spec.AddedToken]:
    """As transformers' pure-Python classes: written ids hold, and only a role makes one special."""
    specials = [*named.values(), *settings.extra_special]
    special = {token.content for token in specials}
    added = {token.content: token for token in settings.added if token.content}
    ids = {**vocab, **{entry: token.id for entry, token in added.items()}}
    for token in specials if complete else ():
        if token.content and token.content not in added:
            added[token.content] = replace(token, id=ids.setdefault(token.content, len(ids)))
    return {
        entry: replace(token, normalized=False, special=entry in special)
        for entry, token in added.items()
    }


def _model(
    vocab: Mapping[str, int],
    added: Mapping[str, spec.AddedToken],
    named: Mapping[str, spec.AddedToken],
    *,
    incomplete: bool,
) -> spec.WordLevel:
    unk_token = named["unk"].content if "unk" in named else None
    if unk_token is not None and unk_token in added:
        vocab = {unk_token: added[unk_token].id, **vocab}
    return spec.WordLevel(vocab, unk_token, incomplete)
