"""The finding on text that does not come back from `decode`, and the decoder to blame."""

import dataclasses
import re
from collections.abc import Callable, Iterator

from tokwidget import spec as specs
from tokwidget.analysis.explain.explained import Explained
from tokwidget.analysis.repairs import Repair, stages_argument
from tokwidget.findings import Finding
from tokwidget.pipeline.output.decoders import DecoderChain
from tokwidget.pipeline.output.results import Trace
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.wording import MAX_QUOTED, common_start, composed, quoted

_CONTEXT = 12
_NAMES = {specs.Wav2Vec2Decoder: "CTC", specs.CleanUpSpaces: "clean_up_tokenization_spaces"}
_METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}


def not_decoded(case: Explained) -> Iterator[Finding]:
    tok, text, trace = case[:3]
    if -1 in trace.ids:
        return
    source = internals(tok).spec
    decoded = _decoded(tok, trace, source.decoders)
    # Without a decoder, spaces join the tokens, so only the words can come back.
    if decoded == text or (source.decoders is None and decoded.split() == text.split()):
        return
    is_short = max(len(text), len(decoded)) <= MAX_QUOTED
    start = 0 if is_short else max(common_start(text, decoded) - _CONTEXT, 0)
    where = f"from character {start:,} on, " if start else ""
    finding = (
        f"The text does not come back from decode: {where}"
        f"{quoted(text[start:])} returns as {quoted(decoded[start:])}."
    )
    if _without_whitespace(text) == _without_whitespace(decoded):
        finding += " Only the whitespace differs."
    elif composed(text) == composed(decoded):
        finding += " They look alike, but are composed differently."
    repair = None
    if source.decoders is None:
        finding += " There is no decoder, so a space goes between any two tokens."
        repair = _missing_decoder(tok, text, trace)
    elif altering := _altering_decoders(tok, text, trace, decoded):
        names = " → ".join(_name(source.decoders[at]) for at in altering)
        finding += f" The tokens are right there: the {names} decoder alters them."
        # CTC is meant to merge repeated tokens.
        others = tuple(
            decoder
            for at, decoder in enumerate(source.decoders)
            if at not in altering or isinstance(decoder, specs.CTC | specs.Wav2Vec2Decoder)
        )
        repair = _with_decoders(tok, text, trace, others)
    yield case.finding("not_decoded", "flaw", finding, repair)


def _missing_decoder(tok: Tokenizer, text: str, trace: Trace) -> Repair | None:
    """The decoder that undoes how the vocabulary marks spaces. If it marks none, it must start."""
    source, vocabulary = internals(tok).spec, internals(tok).vocabulary
    spelling = vocabulary.spelling
    decoders: tuple[specs.Decoder, ...] = (specs.ByteFallback(),) * spelling.byte_fallback
    if spelling.byte_level:
        decoders = (specs.ByteLevel(),)
    elif spelling.space:
        decoders += (specs.Metaspace(spelling.space, "always"),)
    elif spelling.prefix:
        decoders += (specs.WordPieceDecoder(spelling.prefix, cleanup=False),)
    elif spelling.suffix:
        decoders += (specs.BPEDecoder(spelling.suffix),)
    elif source.pre_tokenizers not in ((specs.Whitespace(),), (specs.WhitespaceSplit(),)):
        decoders += (specs.Fuse(),)
    elif not (source.normalizers or isinstance(source.model, specs.WordLevel)):
        return Repair(dict.fromkeys(["pre_tokenizer", "decoder"], _METASPACE), "extend")
    return _with_decoders(tok, text, trace, decoders)


def _with_decoders(
    tok: Tokenizer, text: str, trace: Trace, decoders: tuple[specs.Decoder, ...]
) -> Repair | None:
    """The edit that sets these decoders, if the text then comes back."""
    if _decoded(tok, trace, decoders) != text:
        return None
    edited = dataclasses.replace(internals(tok).spec, decoders=decoders or (specs.Fuse(),))
    return Repair({"decoder": stages_argument(edited, "decoder")})


def _decoded(tok: Tokenizer, trace: Trace, decoders: tuple[specs.Decoder, ...] | None) -> str:
    parts = internals(tok)
    tokens = [parts.vocabulary.tokens[id] or "" for id in trace.ids]
    return DecoderChain(decoders).decode(tokens)


def _altering_decoders(tok: Tokenizer, text: str, trace: Trace, decoded: str) -> list[int]:
    """Which decoder makes the first difference; all if no one does; none if the tokens have it."""
    parts = internals(tok)
    vocabulary, decoders = parts.vocabulary, parts.spec.decoders or ()
    own = (id for id, inserted in zip(trace.ids, trace.inserted, strict=True) if not inserted)
    spelled = b"".join(map(vocabulary.token_bytes, own)).decode(errors="replace")
    spelled = spelled if text.startswith(" ") else spelled.removeprefix(" ")
    # Where a vocabulary does not write spaces, only the other characters can be compared.
    writes_spaces = vocabulary.spelling.space or vocabulary.spelling.byte_level
    form: Callable[[str], str] = str if writes_spaces else _without_whitespace

    def agreement(other: str) -> int:
        return common_start(form(text) + "\0", form(other) + "\0")

    reached = agreement(decoded)
    if agreement(spelled) <= reached:
        return []
    for at in reversed(range(len(decoders))):
        if agreement(_decoded(tok, trace, decoders[:at] + decoders[at + 1 :])) > reached:
            return [at]
    return list(range(len(decoders)))


def _name(decoder: specs.Decoder) -> str:
    return _NAMES.get(type(decoder), type(decoder).__name__.removesuffix("Decoder"))


def _without_whitespace(text: str) -> str:
    return re.sub(r"\s", "", text)
