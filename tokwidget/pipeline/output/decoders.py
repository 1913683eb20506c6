"""Stored tokens back to text: a chain of steps, each from a list of strings to the next.

Most chains begin with steps that take each token by itself, though the first and the last token may
fare otherwise. What those make of a token in the middle is worked out once, and kept by id:

>>> chain = DecoderChain([spec.WordPieceDecoder("##", cleanup=True)])
>>> chain.in_the_middle(["un", "##do", "."])
[' un', 'do', '.']
>>> IdDecoder(chain, ["un", "##do", ".", "[SEP]"], {"[SEP]"}).decode(np.uint32([0, 1, 0, 2, 3]))
'undo un.'
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, singledispatch
from itertools import compress, count, groupby, takewhile

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec
from tokwidget.pipeline.alphabet import to_bytes
from tokwidget.pipeline.steps.stages import Stage, normalize, normalizer_stage

DecoderStep = Callable[[list[str]], list[str]]

_HEX_DIGITS = "0123456789ABCDEFabcdef"
_BYTE_OF = {f"<0x{high}{low}>": int(high + low, 16) for high in _HEX_DIGITS for low in _HEX_DIGITS}
_ESCAPED_BYTES = dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd")
_TRANSFORMERS_CLEANUP = {spaced: spaced.strip() for spaced in spec.SPACED_ENDINGS}
_TOKENIZERS_CLEANUP = _TRANSFORMERS_CLEANUP | {" do not": " don't"}
# After so many calls that met new tokens, it pays to work out all the others at once.
_CALLS_BEFORE_ALL = 16
# The states of an id. The first two also serve as flags.
_LEFT_OUT, _READY, _NEW = range(3)


@dataclass(frozen=True)
class _JoinBytes:
    """The second half of ByteLevel's decoder. Each character of the tokens stands for a byte."""


# The decoders that give a token for a token: whatever its place, or but for the first or the last.
_ALIKE_EVERYWHERE = (spec.Replace, spec.StripDecoder, spec.ByteLevel)
_OTHERWISE_AT_ENDS = (spec.Metaspace, spec.WordPieceDecoder, spec.BPEDecoder)


class DecoderChain:
    def __init__(self, decoders: Sequence[spec.Decoder] | None) -> None:
        self._separator = " " if decoders is None else ""
        parts: list[object] = []
        # Skipping a CTC blank would let the letters on both sides of it collapse into one.
        self.never_skipped: set[str | None] = set()
        for decoder in decoders or ():
            parts += [decoder, _JoinBytes()] if isinstance(decoder, spec.ByteLevel) else [decoder]
            if isinstance(decoder, spec.CTC | spec.Wav2Vec2Decoder):
                self.never_skipped.add(decoder.pad_token)
            if isinstance(decoder, spec.Wav2Vec2Decoder):
                self.never_skipped.add(decoder.word_delimiter_token)
        by_token = list(
            takewhile(lambda part: isinstance(part, _ALIKE_EVERYWHERE + _OTHERWISE_AT_ENDS), parts)
        )
        self.minds_ends = any(isinstance(part, _OTHERWISE_AT_ENDS) for part in by_token)
        steps = list(map(_step, parts))
        self._by_token, self._later = steps[: len(by_token)], steps[len(by_token) :]

    def decode(self, tokens: list[str]) -> str:
        return self.finish(self.begin(tokens))

    def begin(self, tokens: list[str]) -> list[str]:
        """Runs the steps that go token by token."""
        for step in self._by_token:
            tokens = step(tokens)
        return tokens

    def in_the_middle(self, tokens: list[str]) -> list[str]:
        return self.begin(["", *tokens, ""])[1:-1]

    def finish(self, begun: list[str]) -> str:
        for step in self._later:
            begun = step(begun)
        return self._separator.join(begun)


class IdDecoder:
    """Threads may share it: a token's form is written before its state."""

    def __init__(
        self, chain: DecoderChain, tokens: Sequence[str | None], skipped: Collection[str]
    ) -> None:
        self._chain, self._tokens = chain, tokens
        self._left_out = {None, *(set(skipped) - chain.never_skipped)}
        # Both by id. The last state is that of all the ids past the vocabulary.
        self._forms = np.empty(len(tokens), np.object_)
        self._states = np.append(np.full(len(tokens), _NEW), _LEFT_OUT).astype(np.uint8)
        self._calls_with_new = 0

    def decode(self, ids: NDArray[np.uint32]) -> str:
        states = self._states.take(ids, mode="clip")
        # Searching bytes takes a tenth of the time of a call of numpy.
        if _NEW in states.tobytes():
            self._learn(ids[states == _NEW])
            states = self._states.take(ids, mode="clip")
        if _LEFT_OUT in states.tobytes():
            ids = ids[states.view(np.bool_)]
        chain, begun = self._chain, self._forms.take(ids).tolist()
        if chain.minds_ends and begun:
            ends = [self._tokens[ids.item(0)] or "", self._tokens[ids.item(-1)] or ""]
            ends = chain.begin(ends[: len(begun)])
            begun[0], begun[-1] = ends[0], ends[-1]
        return chain.finish(begun)

    def _learn(self, new: NDArray[np.uint32]) -> None:
        self._calls_with_new += 1
        is_time = self._calls_with_new >= _CALLS_BEFORE_ALL
        ids = np.flatnonzero(self._states == _NEW) if is_time else np.unique(new)
        tokens = list(map(self._tokens.__getitem__, ids.tolist()))
        forms = self._chain.in_the_middle([token or "" for token in tokens])
        self._forms[ids] = np.fromiter(forms, np.object_, len(forms))
        self._states[ids] = [_LEFT_OUT if token in self._left_out else _READY for token in tokens]


def _step(decoder: object) -> DecoderStep:
    if not isinstance(decoder, spec.Replace):
        return partial(_apply.dispatch(type(decoder)), decoder)
    old, new = decoder.pattern.source, decoder.content
    if decoder.pattern.syntax == "literal" and old:
        return lambda tokens: [token.replace(old, new) for token in tokens]
    return partial(normalize, [normalizer_stage(decoder)])


@singledispatch
def _apply(decoder: object, tokens: list[str]) -> list[str]:
    raise NotImplementedError(decoder)


@_apply.register
def _fuse(decoder: spec.Fuse, tokens: list[str]) -> list[str]:
    return ["".join(tokens)]


@_apply.register
def _byte_level(decoder: spec.ByteLevel, tokens: list[str]) -> list[str]:
    return [
        ((token not in decoder.literal and to_bytes(token)) or token.encode()).decode("latin-1")
        for token in tokens
    ]


@_apply.register
def _bytes_as_text(decoder: _JoinBytes, tokens: list[str]) -> list[str]:
    return ["".join(tokens).encode("latin-1").decode(errors="replace")]


@_apply.register
def _metaspace(decoder: spec.Metaspace, tokens: list[str]) -> list[str]:
    marker, in_first = decoder.replacement, " " if decoder.prepend_scheme == "never" else ""
    decoded = [token.replace(marker, " ") for token in tokens]
    if tokens:
        decoded[0] = tokens[0].replace(marker, in_first)
    return decoded


@_apply.register
def _byte_fallback(decoder: spec.ByteFallback, tokens: list[str]) -> list[str]:
    decoded: list[str] = []
    for others, run in _runs_of_bytes(tokens):
        decoded += others
        try:
            decoded += [run.decode()] if run else []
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
    decoded: list[str] = []
    surfaces, at_start = decoder.surfaces, decoder.leading != "none"
    for pieces, run in _runs_of_bytes(tokens) if decoder.byte_fallback else [(tokens, b"")]:
        texts = [surfaces[p] if p in surfaces else p.replace("▁", " ") for p in pieces]
        for place, piece in enumerate(pieces):
            if not at_start:
                break
            if piece not in surfaces:
                texts[place] = piece.removeprefix("▁").replace("▁", " ")
                at_start = decoder.leading == "all"
            at_start &= not texts[place]
        decoded += texts
        if run:
            decoded.append(run.decode(errors="surrogateescape").translate(_ESCAPED_BYTES))
            at_start = False
    if decoder.charsmap:
        return normalize([_denormalizer(decoder.charsmap)], ["".join(decoded)])
    return decoded


@lru_cache(maxsize=4)
def _denormalizer(charsmap: bytes) -> Stage:
    return normalizer_stage(spec.Precompiled(charsmap, by_grapheme=False))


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


def _runs_of_bytes(tokens: list[str]) -> Iterator[tuple[list[str], bytes]]:
    """Each run of other tokens, with the bytes of the run of `<0x..>` tokens that follows it."""
    start = end = 0
    run = bytearray()
    for place in compress(count(), map(_BYTE_OF.__contains__, tokens)):
        if run and place > end:
            yield tokens[start : end - len(run)], bytes(run)
            start, run = end, bytearray()
        run.append(_BYTE_OF[tokens[place]])
        end = place + 1
    if run:
        yield tokens[start : end - len(run)], bytes(run)
    yield tokens[end:], b""


def _clean(text: str, replacements: dict[str, str]) -> str:
    for spaced, tight in replacements.items():
        text = text.replace(spaced, tight)
    return text
