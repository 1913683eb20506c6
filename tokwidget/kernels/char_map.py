"""Replaces each character by what a table says."""

from typing import NamedTuple

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.jit import kernel
from tokwidget.kernels.memory import Bytes, Flags, Ints, Longs, store8, u, wide
from tokwidget.kernels.rewrite import DELETED, Rewritten, keep, set_mark, set_origins
from tokwidget.kernels.utf8 import read_char, write_char

ITSELF = -1


class CharMap(NamedTuple):
    rule_of: Ints  # by code point; rule 0 keeps it
    first: Ints  # by rule, into `chars`
    chars: Ints  # code points; ITSELF stands for the character being replaced
    lossy: Flags  # by rule
    # By byte: a replacement of 1 to 7 bytes with its length in the top byte, or 0 to ask the rules.
    shortcuts: Longs
    widest_shortcut: int
    by_byte: bool  # each byte counts as the code point of that number


@kernel
def map_chars(text: Bytes, starts: Ints, ends: Ints, out: Rewritten, table: CharMap) -> int:
    shortcuts, new_text = table.shortcuts, out.text
    at = wide(0)
    for p in range(len(starts)):
        out.first[p] = at
        i, end = wide(starts[p]), wide(ends[p])
        while i < end:
            if at + (end - i) * table.widest_shortcut + 8 > len(new_text):
                return NO_ROOM
            if len(out.origins) == 0:
                while i < end and shortcuts[text[u(i)]]:
                    shortcut = shortcuts[text[u(i)]]
                    store8(new_text, at, shortcut)
                    at += shortcut >> 56
                    i += 1
                if i == end:
                    break
            char, width = (wide(text[u(i)]), wide(1)) if table.by_byte else read_char(text, i)
            rule = table.rule_of[u(char)]
            if rule == 0:
                at = keep(text, i, i + width, out, at)
                i += width
                continue
            low, high = wide(table.first[u(rule)]), wide(table.first[u(rule + 1)])
            if at + 4 * (high - low) > len(new_text):
                return NO_ROOM
            before = at
            for k in range(low, high):
                new = wide(table.chars[u(k)])
                at = write_char(new_text, at, char if new == ITSELF else new)
            set_origins(out, before, at, i * 4)
            if low == high:
                set_mark(out, i, wide(DELETED))
            if table.lossy[u(rule)]:
                out.lossy[p] = True
            i += width
    out.first[len(starts)] = at
    return at
