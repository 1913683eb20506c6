"""ByteLevel's alphabet: a visible character for each byte."""

import codecs

from tokwidget.spec import BYTE_TO_CHAR

_ENCODING = codecs.charmap_build(BYTE_TO_CHAR)


def to_bytes(token: str) -> bytes | None:
    """The bytes that `token` spells, or None if it has a character outside the alphabet."""
    try:
        return codecs.charmap_encode(token, "strict", _ENCODING)[0]
    except UnicodeEncodeError:
        return None
