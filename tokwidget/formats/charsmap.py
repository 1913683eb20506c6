"""Checks SentencePiece's compiled character map.

It is the byte size of a double-array trie, the trie's 32-bit units, and the replacement strings,
each ended by a zero byte.
"""

import numpy as np

from tokwidget.formats.fields import damaged


def check_charsmap(charsmap: bytes) -> bytes:
    """Refuses a map in which a lookup could leave the trie or the strings."""
    fault = damaged("the precompiled character map is cut short or corrupt")
    size = int.from_bytes(charsmap[:4], "little")
    if size == 0 or size % 4 or 4 + size > len(charsmap):
        raise fault
    units = np.frombuffer(charsmap, "<u4", size // 4, 4).astype(np.int64)
    strings = charsmap[4 + size :]
    try:
        strings.decode()
    except UnicodeDecodeError:
        raise fault from None

    children = np.arange(len(units)) ^ ((units >> 10) << ((units & 512) >> 6))
    ends_a_key = (units >> 31 == 0) & (units & 256 != 0)
    leaves = children[ends_a_key]
    if children[0] >= len(units) or (leaves >= len(units)).any():
        raise fault
    starts = units[leaves] & (2**31 - 1)
    if (starts > strings.rfind(0)).any():
        raise fault
    if (np.frombuffer(strings, np.uint8)[starts] >> 6 == 0b10).any():
        raise fault
    return charsmap
