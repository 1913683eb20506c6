"""What every kernel that rewrites text reports, and the simplest: replacing, prefixing, mapping."""

from typing import NamedTuple

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Flags, Ints, Longs, copy_bytes, store8, u, wide
from tokwidget.kernels.utf8 import previous_start, read_char, write_char

# An origin is a position times four, plus these bits.
INSERTED = 1  # borrows that character's span, but does not come from it
EMPTY = (
    2  # has an empty span; with INSERTED, the position is a pre-token and the span is at its start
)

# A mark is 0, DELETED, or one more than the position of the character that absorbed this one.
DELETED = -1


class Rewritten(NamedTuple):
    """New text whose pre-token p is `text[first[p]:first[p + 1]]`. Kernels return its length."""

    text: Bytes
    first: Ints
    lossy: Flags  # by pre-token: something other than whitespace may have gone
    origins: Ints  # by new byte: the old byte that it stands for; empty without an alignment
    marks: Ints  # by old byte, at the start of each character; empty without tracking of fates


@helper
def set_origins(out: Rewritten, start: int, end: int, origin: int) -> None:
    if len(out.origins):
        for at in range(start, end):
            out.origins[u(at)] = origin


@helper
def set_mark(out: Rewritten, i: int, mark: int) -> None:
    if len(out.marks):
        out.marks[u(i)] = mark


@helper
def keep(text: Bytes, start: int, end: int, out: Rewritten, at: int) -> int:
    """Passes `text[start:end]` on unchanged, and returns where it ends in the output."""
    if len(out.origins):
        for k in range(end - start):
            out.origins[u(at + k)] = (start + k) * 4
    return copy_bytes(text, start, end, out.text, at)


@kernel
def replace_matches(
    text: Bytes,
    starts: Ints,
    ends: Ints,
    out: Rewritten,
    segments: Ints,
    first: Ints,
    content: Bytes,
    is_blank: bool,
    is_space: Flags,
) -> int:
    """Puts `content` in place of each match. `is_blank` says that it is at most whitespace."""
    at = wide(0)
    for p in range(len(starts)):
        out.first[p] = at
        i = wide(starts[p])
        for s in range(first[p], first[p + 1]):
            end = wide(segments[s]) >> 1
            if at + max(end - i, len(content)) + 8 > len(out.text):
                return NO_ROOM
            if not segments[s] & 1:
                at = keep(text, i, end, out, at)
                i = end
                continue
            # The content takes the span of the character before the match's end.
            last = previous_start(text, end) if end > starts[p] else wide(-1)
            origin = last * 4 + (i == end) * INSERTED if last >= 0 else p * 4 + INSERTED + EMPTY
            set_origins(out, at, at + len(content), origin)
            at = copy_bytes(content, wide(0), len(content), out.text, at)
            while i < end:
                char, width = read_char(text, i)
                if is_blank and not is_space[char]:
                    out.lossy[p] = True
                if len(content) == 0 or i != last:
                    set_mark(out, i, last + 1 if len(content) else wide(DELETED))
                i += width
    out.first[len(starts)] = at
    return at


@kernel
def add_prefix(
    text: Bytes,
    starts: Ints,
    ends: Ints,
    out: Rewritten,
    prefix: Bytes,
    wanted: Flags,
    unless: Ints,
) -> int:
    """Prefixes each wanted pre-token that is not empty, nor starts with one of `unless`."""
    at = wide(0)
    for p in range(len(starts)):
        out.first[p] = at
        start, end = wide(starts[p]), wide(ends[p])
        if start == end:
            continue
        if at + len(prefix) + end - start + 8 > len(out.text):
            return NO_ROOM
        char, width = read_char(text, start)
        prefixed = wanted[p]
        for k in range(len(unless)):
            prefixed &= unless[k] != char
        if prefixed:
            set_origins(out, at, at + len(prefix), start * 4 + INSERTED)
            at = copy_bytes(prefix, wide(0), len(prefix), out.text, at)
        stop = keep(text, start, end, out, at)
        if len(prefix) == 0:
            # In `tokenizers` a prefix takes over the first character's span, even an empty one.
            set_origins(out, at, at + width, start * 4 + EMPTY)
        at = stop
    out.first[len(starts)] = at
    return at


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
