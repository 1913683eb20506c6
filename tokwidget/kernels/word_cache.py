"""Numbers the distinct words of a text, so that the model runs once for each."""

from typing import NamedTuple

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import (
    Bytes,
    Flags,
    Ints,
    Longs,
    copy_bytes,
    load8,
    mix,
    prefetch,
    store8,
    u,
    wide,
)

# A key is a word's first 24 bytes. For a longer word the last eight give way to a hash of the
# rest, and its spelling is compared in full.
KEY_BYTES = 24
# Words are hashed and their slots prefetched this many at a time, so that cache misses overlap.
GROUP = 64


class WordTable(NamedTuple):
    slots: Longs  # [slots, 4]: the key, then (length + 1) << 32 | number; 0 if free
    spellings: Bytes  # the words end to end
    first: Ints  # by number, into `spellings`
    masks: Longs  # [KEY_BYTES + 1, 4]: by length, the bytes of a key that count
    pending: Longs  # [GROUP, 4]: keys and their slots


@helper
def _read_padded(text: Bytes, i: int, end: int) -> int:
    """Up to eight bytes from `i` on, with zeros from `end` on."""
    if i + 8 <= end:
        return load8(text, i)
    value = wide(0)
    for k in range(end - i):
        value |= wide(text[u(i + k)]) << 8 * k
    return value


@helper
def _spelled_alike(text: Bytes, start: int, length: int, spellings: Bytes, at: int) -> bool:
    for k in range(16, length - 8, 8):
        if load8(text, start + k) != load8(spellings, at + k):
            return False
    return load8(text, start + length - 8) == load8(spellings, at + length - 8)


@kernel
def number_words(
    text: Bytes, starts: Ints, ends: Ints, table: WordTable, known: int, numbers: Ints
) -> int:
    """Gives each piece its word's number, and returns how many words the table now holds."""
    slots, masks, pending = table.slots, table.masks, table.pending
    last_slot = len(slots) - 1
    for group in range(0, len(starts), GROUP):
        size = min(GROUP, len(starts) - group)
        for g in range(size):
            start, end = wide(starts[u(group + g)]), wide(ends[u(group + g)])
            length = end - start
            if length <= KEY_BYTES and start + KEY_BYTES <= len(text):
                a = load8(text, start) & masks[u(length), 0]
                b = load8(text, start + 8) & masks[u(length), 1]
                c = load8(text, start + 16) & masks[u(length), 2]
            else:
                a, b = _read_padded(text, start, end), _read_padded(text, start + 8, end)
                c = _read_padded(text, start + 16, end)
                if length > KEY_BYTES:
                    for i in range(start + KEY_BYTES, end - 8, 8):
                        c = mix(c) + load8(text, i)
                    c = mix(c) + load8(text, end - 8)
            slot = mix(a + b * 0x2545F4914F6CDD1D + c * 0x369DEA0F31A53F85) & last_slot
            prefetch(slots, slot * 4)
            pending[u(g), 0], pending[u(g), 1], pending[u(g), 2], pending[u(g), 3] = a, b, c, slot

        for g in range(size):
            start = wide(starts[u(group + g)])
            length = wide(ends[u(group + g)]) - start
            a, b, c, slot = pending[u(g), 0], pending[u(g), 1], pending[u(g), 2], pending[u(g), 3]
            while True:
                tag = slots[u(slot), 3]
                number = tag & 0xFFFFFFFF
                differs = (slots[u(slot), 0] ^ a) | (slots[u(slot), 1] ^ b)
                differs |= (slots[u(slot), 2] ^ c) | ((tag >> 32) ^ (length + 1))
                if differs == 0 and (
                    length <= KEY_BYTES
                    or _spelled_alike(
                        text, start, length, table.spellings, wide(table.first[u(number)])
                    )
                ):
                    break
                if tag == 0:
                    at = wide(table.first[u(known)])
                    if known + 1 == len(table.first) or at + length + 8 > len(table.spellings):
                        return NO_ROOM
                    number, known = known, known + 1
                    table.first[u(known)] = copy_bytes(
                        text, start, start + length, table.spellings, at
                    )
                    slots[u(slot), 0], slots[u(slot), 1], slots[u(slot), 2] = a, b, c
                    slots[u(slot), 3] = (length + 1) << 32 | number
                    break
                slot = (slot + 1) & last_slot
            numbers[u(group + g)] = number
    return known


@kernel
def count_tokens(numbers: Ints, id_first: Ints, bounds: Ints, before: Ints) -> None:
    """For each of the ascending `bounds`, how many tokens the pieces before it have."""
    total, p = wide(0), wide(0)
    for b in range(len(bounds)):
        stop = wide(bounds[b])
        while p < stop:
            number = wide(numbers[u(p)])
            total += id_first[u(number + 1)] - id_first[u(number)]
            p += 1
        before[b] = total


@kernel
def gather_ids(numbers: Ints, id_first: Ints, ids: Ints, out: Ints) -> None:
    """Lists the pieces' ids. Both arrays of ids have four entries to spare."""
    at = wide(0)
    for p in range(len(numbers)):
        number = wide(numbers[p])
        start = wide(id_first[u(number)])
        count = wide(id_first[u(number + 1)]) - start
        # Four at once, wanted or not, leave nothing to predict for most words.
        store8(out, at, load8(ids, start))
        store8(out, at + 2, load8(ids, start + 2))
        k = 4
        while k < count:
            store8(out, at + k, load8(ids, start + k))
            k += 2
        at += count


@kernel
def flag_documents(numbers: Ints, lossy_words: Flags, first: Ints, lossy: Flags) -> None:
    for d in range(len(lossy)):
        found = lossy[d]
        for p in range(first[d], first[d + 1]):
            found |= lossy_words[u(numbers[u(p)])]
        lossy[d] = found
