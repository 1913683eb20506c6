"""How a vocabulary writes text, and the bytes that a stored token stands for."""

from dataclasses import dataclass

from tokwidget import spec as specs
from tokwidget.pipeline.alphabet import to_bytes

FALLBACK_BYTES = {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}

# The "surrogateescape" handler turns a byte that is no part of a character into U+DC00 + byte.
_STRAY_BYTES = {0xDC00 + byte: f"<0x{byte:02X}>" for byte in range(0x80, 0x100)}
_CONTINUING = bytes(range(0x80, 0xC0))


def readable(data: bytes) -> str:
    """`data` as text, with each byte of a partial character written like `<0xE0>`."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode(errors="surrogateescape").translate(_STRAY_BYTES)


def begun_characters(data: bytes) -> range:
    """The code points that start with the bytes of a partial character at the end of `data`.

    >>> begun_characters(b"a\\xe1\\x88") == range(0x1200, 0x1240), len(begun_characters(b"a"))
    (True, 0)
    """
    lead = len(data.rstrip(_CONTINUING)) - 1
    if lead < 0 or not 0xC2 <= data[lead] <= 0xF4:
        return range(0)
    size = 2 + (data[lead] >= 0xE0) + (data[lead] >= 0xF0)
    if (missing := size - len(data) + lead) <= 0:
        return range(0)
    start = data[lead] & 0xFF >> size + 1
    for byte in data[lead + 1 :]:
        start = start << 6 | byte & 0x3F
    least = (0x80, 0x800, 0x10000)[size - 2]
    return range(max(start << 6 * missing, least), min(start + 1 << 6 * missing, 0x110000))


@dataclass(frozen=True)
class Spelling:
    """How a vocabulary writes text. An affix or marker that it does not use is empty."""

    byte_level: bool
    byte_fallback: bool
    # Stands for a space, as `▁` or a CTC vocabulary's `|`.
    space: str
    # Marks a token that continues a word, as `##`, or ends one, as `</w>`.
    prefix: str
    suffix: str

    @classmethod
    def of(cls, spec: specs.Spec) -> "Spelling":
        stages = spec.normalizers + spec.pre_tokenizers
        return cls(
            byte_level=any(isinstance(stage, specs.ByteLevel) for stage in stages),
            byte_fallback=getattr(spec.model, "byte_fallback", False),
            space=next(filter(None, map(_space_marker, stages)), ""),
            prefix=getattr(spec.model, "continuing_subword_prefix", ""),
            suffix=getattr(spec.model, "end_of_word_suffix", ""),
        )

    def is_fallback(self, token: str) -> bool:
        return self.byte_fallback and token in FALLBACK_BYTES

    def affixes(self, token: str) -> tuple[bool, str, bool]:
        """Whether `token` continues a word, the token without affixes, and whether it ends one."""
        continues = bool(self.prefix) and token.startswith(self.prefix) and token != self.prefix
        stem = token.removeprefix(self.prefix) if continues else token
        ends = bool(self.suffix) and stem.endswith(self.suffix) and stem != self.suffix
        return continues, stem.removesuffix(self.suffix) if ends else stem, ends

    def stem_bytes(self, stem: str) -> bytes:
        """The source bytes behind text as the model sees it."""
        return self._stems_bytes([stem])[0]

    def token_bytes(self, token: str) -> bytes:
        return self.tokens_bytes([token])[0]

    def tokens_bytes(self, tokens: list[str]) -> list[bytes]:
        """For many tokens, this is several times as fast as a call for each."""
        if self.prefix or self.suffix:
            affixes = list(map(self.affixes, tokens))
            stems = self._stems_bytes([stem for _, stem, _ in affixes])
            data = [stem + b" " * ends for stem, (_, _, ends) in zip(stems, affixes, strict=True)]
        else:
            data = self._stems_bytes(tokens)
        return list(map(FALLBACK_BYTES.get, tokens, data)) if self.byte_fallback else data

    def _stems_bytes(self, stems: list[str]) -> list[bytes]:
        if self.byte_level:
            data = [to_bytes(stem) or stem.encode() for stem in stems]
        else:
            data = list(map(str.encode, stems))
        marker = self.space.encode()
        return [each.replace(marker, b" ") for each in data] if marker else data


def _space_marker(stage: specs.Normalizer | specs.PreTokenizer) -> str:
    match stage:
        case specs.Metaspace(replacement=marker):
            return marker.strip()
        case specs.Replace(pattern, marker) if pattern.source in (" ", " +", r"\s", r"\s+"):
            return marker.strip()
    return ""
