"""Stored tokens back to text: a chain of steps, each from a list of strings to the next."""

import re
from collections.abc import Callable, Container, Iterator
from functools import partial, singledispatch
from itertools import groupby

from tokwidget import spec
from tokwidget.pipeline.alphabet import to_bytes
from tokwidget.pipeline.steps.matcher import Matcher

DecoderStep = Callable[[list[str]], list[str]]

_BYTE_TOKEN = re.compile(r"<0x[0-9A-Fa-f]{2}>")
_ESCAPED_BYTES = dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd")
_TRANSFORMERS_CLEANUP = {spaced: spaced.strip() for spaced in spec.SPACED_ENDINGS}
_TOKENIZERS_CLEANUP = _TRANSFORMERS_CLEANUP | {" do not": " don't"}


def build_decoder(tokenizer: spec.Spec) -> Callable[[list[str], Container[str]], str]:
    """A function from stored tokens, and the tokens to skip, to text."""
    separator = " " if tokenizer.decoders is None else ""
    steps = [_step(decoder) for decoder in tokenizer.decoders or ()]
    # Skipping a CTC blank would let the letters on both sides of it collapse into one.
    never_skipped: set[str | None] = set()
    for decoder in tokenizer.decoders or ():
        if isinstance(decoder, spec.CTC | spec.Wav2Vec2Decoder):
            never_skipped.add(decoder.pad_token)
        if isinstance(decoder, spec.Wav2Vec2Decoder):
            never_skipped.add(decoder.word_delimiter_token)

    def decode(tokens: list[str], skipped: Container[str]) -> str:
        tokens = [token for token in tokens if token not in skipped or token in never_skipped]
        for step in steps:
            tokens = step(tokens)
        return separator.join(tokens)

    return decode


def _step(decoder: spec.Decoder) -> DecoderStep:
    if isinstance(decoder, spec.Replace):
        matcher, content = Matcher(decoder.pattern), decoder.content
        return lambda tokens: [matcher.replace(token, content) for token in tokens]
    return partial(_apply, decoder)


@singledispatch
def _apply(decoder: object, tokens: list[str]) -> list[str]:
    raise NotImplementedError(decoder)


@_apply.register
def _fuse(decoder: spec.Fuse, tokens: list[str]) -> list[str]:
    return ["".join(tokens)]


@_apply.register
def _byte_level(decoder: spec.ByteLevel, tokens: list[str]) -> list[str]:
    spelled = {
        token: (token not in decoder.literal and to_bytes(token)) or token.encode()
        for token in set(tokens)
    }
    return [b"".join(map(spelled.__getitem__, tokens)).decode(errors="replace")]


@_apply.register
def _metaspace(decoder: spec.Metaspace, tokens: list[str]) -> list[str]:
    in_first = " " if decoder.prepend_scheme == "never" else ""
    return [
        token.replace(decoder.replacement, " " if position else in_first)
        for position, token in enumerate(tokens)
    ]


@_apply.register
def _byte_fallback(decoder: spec.ByteFallback, tokens: list[str]) -> list[str]:
    decoded = []
    for run in _join_bytes(tokens):
        try:
            decoded.append(run if isinstance(run, str) else run.decode())
        except UnicodeDecodeError:
            decoded += ["\ufffd"] * len(run)
    return decoded


@_apply.register
def _word_piece(decoder: spec.WordPieceDecoder, tokens: list[str]) -> list[str]:
    prefix = decoder.prefix
    joined = tokens[:1] + [
        token[len(prefix) :] if token.startswith(prefix) else " " + token for token in tokens[1:]
    ]
    return [_clean(token, _TOKENIZERS_CLEANUP) for token in joined] if decoder.cleanup else joined


@_apply.register
def _end_of_word(decoder: spec.BPEDecoder, tokens: list[str]) -> list[str]:
    return [
        token.replace(decoder.suffix, " " if position < len(tokens) else "")
        for position, token in enumerate(tokens, 1)
    ]


@_apply.register
def _strip(decoder: spec.StripDecoder, tokens: list[str]) -> list[str]:
    def strip(token: str) -> str:
        token = token[: decoder.start].lstrip(decoder.content) + token[decoder.start :]
        return token[: max(len(token.rstrip(decoder.content)), len(token) - decoder.stop)]

    return [strip(token) for token in tokens]


@_apply.register
def _ctc(decoder: spec.CTC, tokens: list[str]) -> list[str]:
    letters = [token.replace(decoder.pad_token, "") for token, _ in groupby(tokens)]
    if decoder.cleanup:
        letters = [
            _clean(letter, _TOKENIZERS_CLEANUP).replace(decoder.word_delimiter_token, " ")
            for letter in letters
        ]
    return [letter for letter in letters if letter]


@_apply.register
def _wav2vec2(decoder: spec.Wav2Vec2Decoder, tokens: list[str]) -> list[str]:
    text = "".join(
        decoder.replacement if token == decoder.word_delimiter_token else token
        for token, _ in groupby(tokens)
        if token != decoder.pad_token
    ).strip()
    return [text.lower() if decoder.lowercase else text]


@_apply.register
def _drop_blanks(decoder: spec.DropBlanks, tokens: list[str]) -> list[str]:
    return tokens[1::2] or tokens


@_apply.register
def _omit(decoder: spec.Omit, tokens: list[str]) -> list[str]:
    return [token for token in tokens if token not in decoder.tokens]


@_apply.register
def _clean_up_spaces(decoder: spec.CleanUpSpaces, tokens: list[str]) -> list[str]:
    return [_clean("".join(tokens), _TRANSFORMERS_CLEANUP)]


@_apply.register
def _word_ends(decoder: spec.WordEnds, tokens: list[str]) -> list[str]:
    return ["".join(tokens).replace(decoder.suffix, " ").strip()]


@_apply.register
def _sentencepiece(decoder: spec.SentencePieceDecoder, tokens: list[str]) -> list[str]:
    decoded = []
    at_start = decoder.leading != "none"
    for run in _join_bytes(tokens) if decoder.byte_fallback else tokens:
        if isinstance(run, bytes):
            text = run.decode(errors="surrogateescape").translate(_ESCAPED_BYTES)
        elif run in decoder.surfaces:
            text = decoder.surfaces[run]
        else:
            text = (run.removeprefix("▁") if at_start else run).replace("▁", " ")
            at_start &= decoder.leading == "all"
        at_start &= not text
        decoded.append(text)
    return decoded


@_apply.register
def _between_specials(decoder: spec.BetweenSpecials, tokens: list[str]) -> list[str]:
    decoded = []
    for is_special, run in groupby(tokens, decoder.specials.__contains__):
        if is_special:
            decoded += [token + decoder.after_special for token in run]
        else:
            decoded += _apply(decoder.decoder, list(run))
    return ["".join(decoded).strip()]


@_apply.register
def _join_with_spaces(decoder: spec.JoinWithSpaces, tokens: list[str]) -> list[str]:
    return [" ".join(tokens)]


def _join_bytes(tokens: list[str]) -> Iterator[str | bytes]:
    """The tokens, with each run of `<0x..>` tokens as its bytes."""
    for is_byte, run in groupby(tokens, lambda token: bool(_BYTE_TOKEN.fullmatch(token))):
        if is_byte:
            yield bytes(int(token[3:5], 16) for token in run)
        else:
            yield from run


def _clean(text: str, replacements: dict[str, str]) -> str:
    for spaced, tight in replacements.items():
        text = text.replace(spaced, tight)
    return text
