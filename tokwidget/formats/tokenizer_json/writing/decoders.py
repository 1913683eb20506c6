"""The decoder of a tokenizer.json. Other libraries' stages are spelled out in the format's own."""

from dataclasses import asdict

from tokwidget import spec
from tokwidget.formats.tokenizer_json.writing.refusal import no_exact_form
from tokwidget.formats.tokenizer_json.writing.stages import Content, sequence, stage_content
from tokwidget.spec import escape_pattern

_TYPES = {
    spec.Fuse: "Fuse",
    spec.ByteFallback: "ByteFallback",
    spec.WordPieceDecoder: "WordPiece",
    spec.BPEDecoder: "BPEDecoder",
    spec.StripDecoder: "Strip",
    spec.CTC: "CTC",
}
# Python's `strip` takes four separators that are no whitespace to Oniguruma.
_STRIP_ENDS = spec.Replace(spec.Pattern(r"\A[\s\x1c-\x1f]+|[\s\x1c-\x1f]+\z", "oniguruma"), "")
_NOT_THEMSELVES = frozenset(spec.BYTE_TO_CHAR) - frozenset(map(chr, range(128)))


def decoder_content(tokenizer: spec.Spec) -> Content | None:
    if tokenizer.decoders is None:
        return None
    steps = [step for decoder in tokenizer.decoders for step in _in_format_steps(decoder)]
    return sequence("decoders", list(map(_content, steps))) or {"type": "Sequence", "decoders": []}


def _content(step: spec.Decoder) -> Content:
    if type(step) in _TYPES:
        return {"type": _TYPES[type(step)], **asdict(step)}
    return stage_content(step)


def _in_format_steps(decoder: spec.Decoder) -> list[spec.Decoder]:
    match decoder:
        case spec.ByteLevel(literal=texts):
            return [*map(_as_bytes, sorted(filter(_would_be_misread, texts))), decoder]
        case spec.WordEnds(suffix):
            return [spec.Fuse(), spec.Replace.literal(suffix, " "), _STRIP_ENDS]
        case spec.CleanUpSpaces():
            return [
                spec.Fuse(),
                *(spec.Replace.literal(text, text.strip()) for text in spec.SPACED_ENDINGS),
            ]
        case spec.Omit(tokens):
            return [spec.Replace(_whole_token(*sorted(tokens)), "")] if tokens else []
        case spec.Wav2Vec2Decoder(str(blank), delimiter, replacement, lowercase=False):
            spaces = spec.Replace(_whole_token(delimiter), replacement)
            return [spec.CTC(blank, delimiter, cleanup=False), spaces, spec.Fuse(), _STRIP_ENDS]
        case spec.SentencePieceDecoder():
            raise no_exact_form("SentencePiece's own way to decode")
    return [decoder]


def _would_be_misread(text: str) -> bool:
    """ByteLevel takes a token for bytes if all its characters are in the byte alphabet."""
    return set(text) <= set(spec.BYTE_TO_CHAR) and not _NOT_THEMSELVES.isdisjoint(text)


def _as_bytes(text: str) -> spec.Replace:
    return spec.Replace(_whole_token(text), "".join(spec.BYTE_TO_CHAR[b] for b in text.encode()))


def _whole_token(*tokens: str) -> spec.Pattern:
    return spec.Pattern(rf"\A(?:{'|'.join(map(escape_pattern, tokens))})\z", "oniguruma")
