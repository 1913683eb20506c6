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


class WordArrays(NamedTuple):
    """The int64 arrays are flat rows of four, which spares a multiplication at each use."""

    slots: Longs  # the key, then (length + 1) << 32 | number; 0 if free
    spellings: Bytes  # the words end to end
    first: Ints  # by number, into `spellings`
    masks: Longs  # by length up to KEY_BYTES: the bytes of a key that count
    pending: (
        Longs  # GROUP rows: a key, then (length + 1) << 32 | the row at which its search starts
    )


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
def _spelled_alike(text: Bytes, start: int, end: int, spellings: Bytes, at: int) -> bool:
    for k in range(16, end - start - 8, 8):
        if load8(text, start + k) != load8(spellings, at + k):
            return False
    return load8(text, end - 8) == load8(spellings, at + end - start - 8)


@helper
def _hash_group(text: Bytes, starts: Ints, ends: Ints, table: WordArrays) -> None:
    slots, masks, pending = table.slots, table.masks, table.pending
    for g in range(len(starts)):
        start, end = wide(starts[g]), wide(ends[g])
        length = end - start
        if length <= KEY_BYTES and start <= len(text) - KEY_BYTES:
            a = load8(text, start) & load8(masks, length * 4)
            b = load8(text, start + 8) & load8(masks, length * 4 + 1)
            c = load8(text, start + 16) & load8(masks, length * 4 + 2)
        else:
            a, b = _read_padded(text, start, end), _read_padded(text, start + 8, end)
            c = _read_padded(text, start + 16, end)
            if length > KEY_BYTES:
                for i in range(start + KEY_BYTES, end - 8, 8):
                    c = mix(c) + load8(text, i)
                c = mix(c) + load8(text, end - 8)
        row = mix(a + (b + c * 0x1F123BB5) * 0x2C9277B5) & (len(slots) - 4)
        prefetch(slots, row)
        pending[g * 4], pending[g * 4 + 1], pending[g * 4 + 2] = a, b, c
        pending[g * 4 + 3] = (length + 1) << 32 | row


@helper
def _has_key(slots: Longs, row: int, pending: Longs, at: int) -> bool:
    differs = (load8(slots, row + 3) ^ load8(pending, at + 3)) >> 32
    for k in range(3):
        differs |= load8(slots, row + k) ^ load8(pending, at + k)
    return differs == 0


@kernel
def number_words(
    text: Bytes, starts: Ints, ends: Ints, table: WordArrays, known: int, numbers: Ints
) -> int:
    """Gives each piece its word's number, and returns how many words the table now holds."""
    slots, pending, first, spellings = table.slots, table.pending, table.first, table.spellings
    for group in range(0, len(starts), GROUP):
        stop = min(group + GROUP, len(starts))
        _hash_group(text, starts[group:stop], ends[group:stop], table)
        p, at = group, wide(0)
        while p < stop:
            # Most words are short and in their first slot. A loop of their own keeps to registers.
            while p < stop:
                tag = load8(pending, at + 3)
                row = tag & 0xFFFFFFFF
                if tag >> 32 > KEY_BYTES + 1 or not _has_key(slots, row, pending, at):
                    break
                numbers[u(p)] = load8(slots, row + 3)
                p, at = p + 1, at + 4
            if p == stop:
                break

            start, end = wide(starts[u(p)]), wide(ends[u(p)])
            while slots[u(row + 3)]:
                if _has_key(slots, row, pending, at) and (
                    end - start <= KEY_BYTES
                    or _spelled_alike(
                        text, start, end, spellings, wide(first[slots[row + 3] & 0xFFFFFFFF])
                    )
                ):
                    break
                row = (row + 4) & (len(slots) - 4)
            else:
                used = wide(first[u(known)])
                if known + 1 == len(first) or used + end - start + 8 > len(spellings):
                    return NO_ROOM
                for k in range(3):
                    store8(slots, row + k, load8(pending, at + k))
                store8(slots, row + 3, tag >> 32 << 32 | known)
                known += 1
                first[u(known)] = copy_bytes(text, start, end, spellings, used)
            numbers[u(p)] = load8(slots, row + 3)
            p, at = p + 1, at + 4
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
