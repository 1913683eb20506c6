"""Reading and writing UTF-8 that is known to be valid."""

from tokwidget.kernels.jit import helper
from tokwidget.kernels.memory import Bytes, u, wide


@helper
def read_char(text: Bytes, i: int) -> tuple[int, int]:
    """The code point at byte `i`, and its width in bytes."""
    lead = wide(text[u(i)])
    if lead < 0x80:
        return lead, 1
    second = wide(text[u(i + 1)]) & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, 2
    third = wide(text[u(i + 2)]) & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | third, 3
    return (lead & 0x07) << 18 | second << 12 | third << 6 | wide(text[u(i + 3)]) & 0x3F, 4


@helper
def previous_start(text: Bytes, i: int) -> int:
    """Where the character that ends at byte `i` starts."""
    i -= 1
    while text[u(i)] & 0xC0 == 0x80:
        i -= 1
    return i


@helper
def write_char(out: Bytes, at: int, char: int) -> int:
    """Writes a code point at `at` and returns where it ends."""
    if char < 0x80:
        out[u(at)] = char
        return at + 1
    if char < 0x800:
        out[u(at)] = 0xC0 | char >> 6
        out[u(at + 1)] = 0x80 | char & 0x3F
        return at + 2
    width = 3 if char < 0x10000 else 4
    out[u(at)] = 0xE0 | char >> 12 if width == 3 else 0xF0 | char >> 18
    for k in range(1, width):
        out[u(at + k)] = 0x80 | char >> 6 * (width - 1 - k) & 0x3F
    return at + width
