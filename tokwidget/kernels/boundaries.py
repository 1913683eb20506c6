"""Ranks the places where a text can be split, and picks the best within a range.

A rank is a number for each byte, and for the text's end: how good a boundary lies before it.
"""

from typing import NamedTuple

from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Flags, Ints, copy_bytes, u, wide
from tokwidget.kernels.utf8 import read_char

# Inside a character, the rank is 0.
CHARACTER, GRAPHEME, PUNCTUATION, WORD, SENTENCE, LINE, PARAGRAPH, HEADING, DOCUMENT = range(1, 10)
NONE = -1
RANK_BITS = 4
_RANK_MASK = (1 << RANK_BITS) - 1
_SPACE, _TILDE, _HASH, _BACKTICK, _EQUALS, _HYPHEN = b" ~#`=-"
# So much of the text after a heading stays with it, if no space comes sooner.
_FIRST_WORD_BYTES = 24


class Tables(NamedTuple):
    """Two automata, each with a class for every code point."""

    grapheme_classes: Bytes
    grapheme_steps: Bytes
    prose_classes: Bytes
    # At `state << RANK_BITS | class`: the next state, shifted alike, and the rank below it.
    prose_steps: Bytes


class Sizes(NamedTuple):
    """Of a part, in tokens, without the template's."""

    half: int
    most: int
    overlap: int


class RunningCounts(NamedTuple):
    """The text before `places[k]` has `totals[k]` tokens. Both ascend."""

    places: Ints
    totals: Ints


class Chains(NamedTuple):
    """The documents' bounds and, for each, where its settled parts end and the guesses allowed."""

    offsets: Ints
    cursors: Ints
    allowances: Ints


@kernel
def rank_boundaries(text: Bytes, offsets: Ints, tables: Tables, ranks: Bytes) -> None:
    """`ranks` starts as zeros."""
    grapheme_classes, grapheme_steps, prose_classes, prose_steps = tables
    after_ascii = wide(grapheme_steps[0, grapheme_classes[_SPACE]]) | 1
    for d in range(len(offsets) - 1):
        i, end, grapheme_step, step = wide(offsets[d]), wide(offsets[d + 1]), wide(0), wide(0)
        while i < end:
            char, width = read_char(text, i)
            # Printable ASCII after its like starts a grapheme and leaves the state as it is.
            if grapheme_step != after_ascii or not _SPACE <= char <= _TILDE:
                grapheme_class = grapheme_classes[u(char)]
                grapheme_step = wide(grapheme_steps[u(grapheme_step >> 1), grapheme_class])
            if grapheme_step & 1:
                step = wide(prose_steps[u(step & ~_RANK_MASK | wide(prose_classes[u(char)]))])
                ranks[u(i)] = step & _RANK_MASK
            else:
                ranks[u(i)] = CHARACTER
            i += width
        ranks[offsets[d]] = ranks[offsets[d + 1]] = DOCUMENT


@helper
def _past_blanks(text: Bytes, at: int, end: int) -> int:
    while at < end and text[u(at)] <= _SPACE:
        at += 1
    return at


@helper
def _past_run(text: Bytes, at: int, end: int) -> int:
    char = text[u(at)]
    while at < end and text[u(at)] == char:
        at += 1
    return at


@helper
def _is_underlined(text: Bytes, lines: Ints, ranks: Bytes, k: int) -> bool:
    """Whether the line after line k is `===` or `---`."""
    at = wide(lines[k + 1])
    if ranks[u(at)] == DOCUMENT or (text[u(at)] != _EQUALS and text[u(at)] != _HYPHEN):
        return False
    end = wide(lines[k + 2])
    past = _past_run(text, at, end)
    return past - at >= 3 and _past_blanks(text, past, end) == end


@kernel
def find_markdown(text: Bytes, lines: Ints, ranks: Bytes, spans: Ints) -> int:
    """Ranks the start of each heading, and returns how many rows of `spans` it filled.

    A span is a stretch that should stay whole: headings with the first word after them, or a fenced
    block with the headings right above it. `lines` has each line's start, and the text's end.
    `spans` has a row for each line.
    """
    count = fence_size = fence_char = block = underline = wide(0)
    headings, is_after_blank = wide(NONE), True
    for k in range(len(lines) - 1):
        start, end = wide(lines[k]), wide(lines[k + 1])
        if ranks[u(start)] == DOCUMENT:
            fence_size, headings, is_after_blank = wide(0), wide(NONE), True
        at = _past_blanks(text, start, end)
        if at == end or (k and k == underline):
            is_after_blank = True
            continue
        char, past = wide(text[u(at)]), _past_run(text, at, end)
        if fence_size:
            if char == fence_char and past - at >= fence_size:  # noqa: SIM102
                if _past_blanks(text, past, end) == end:
                    spans[count, 0], spans[count, 1], fence_size = block, end, wide(0)
                    count += 1
            continue
        if char in (_BACKTICK, _TILDE) and past - at >= 3:
            fence_size, fence_char = past - at, char
            block = start if headings == NONE else headings
            for i in range(past, end):
                # Such a line starts with code inside a sentence.
                if text[u(i)] == char == _BACKTICK:
                    fence_size = wide(0)
        is_heading = char == _HASH and past - at <= 6 and at - start < 4
        is_heading = is_heading and (past == end or text[u(past)] <= _SPACE)
        if is_after_blank and not fence_size and _is_underlined(text, lines, ranks, k):
            is_heading, underline = True, k + 1
        is_after_blank = False
        if is_heading:
            ranks[u(start)] = max(ranks[u(start)], HEADING)
            headings = start if headings == NONE else headings
        elif headings != NONE:
            stop = at + 1
            while stop < end and (
                ranks[u(stop)] < GRAPHEME
                or (text[u(stop)] > _SPACE and stop - at < _FIRST_WORD_BYTES)
            ):
                stop += 1
            spans[count, 0], spans[count, 1], headings = headings, stop, wide(NONE)
            count += 1
    return count


@kernel
def close_spans(starts: Ints, ends: Ints, ranks: Bytes) -> None:
    """Leaves inside these spans only boundaries of the last resort."""
    for k in range(len(starts)):
        for i in range(wide(starts[k]) + 1, wide(ends[k])):
            ranks[u(i)] = min(ranks[u(i)], CHARACTER)


@helper
def _best(ranks: Bytes, near: int, target: int, far: int, least: int) -> int:
    """A boundary of the highest rank strictly between `near` and `far`, if that is `least` or more.

    Of several, it is the last up to `target`, or else the first beyond. `far` may be below `near`.
    """
    # `top` stays a byte, so that the loop takes many at once.
    low, high, top = min(near, far) + 1, max(near, far), ranks[0] & 0
    for i in range(low, high):
        top = max(top, ranks[u(i)])
    if top < least:
        return NONE
    step = 1 if far > near else -1
    at = target = min(max(target, low), high - 1)
    while at != near and ranks[u(at)] != top:
        at -= step
    if at == near:
        at = target
        while ranks[u(at)] != top:
            at += step
    return at


@kernel
def best_boundaries(
    ranks: Bytes, near: Ints, targets: Ints, far: Ints, least: Ints, found: Ints
) -> None:
    for k in range(len(found)):
        found[k] = _best(ranks, wide(near[k]), wide(targets[k]), wide(far[k]), wide(least[k]))


@helper
def _count_up_to(values: Ints, value: float, hint: int) -> int:
    """How many of the ascending values are at most `value`. The search starts at `hint`."""
    low = high = hint
    step = 16
    while low > 0 and values[u(low - 1)] > value:
        low, step = max(low - step, 0), 2 * step
    while high < len(values) and values[u(high)] <= value:
        high, step = min(high + step, len(values)), 2 * step
    while low < high:
        middle = (low + high) >> 1
        if values[u(middle)] <= value:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _interpolated(x: float, xs: Ints, ys: Ints, hint: int) -> float:
    k = _count_up_to(xs, x, hint)
    if k == 0 or k == len(xs):
        return float(ys[max(k - 1, 0)])
    return ys[k - 1] + (ys[k] - ys[k - 1]) * (x - xs[k - 1]) / (xs[k] - xs[k - 1])


@helper
def _guess(
    ranks: Bytes, counts: RunningCounts, hint: int, origin: int, bound: int, half: int, most: int
) -> int:
    """The best boundary about `half` to `most` tokens from `origin` towards `bound`, or `NONE`."""
    places, totals = counts
    sign = 1 if bound > origin else -1
    total = _interpolated(float(origin), places, totals, hint)
    near = int(_interpolated(total + sign * (half - 0.5), totals, places, hint))
    reach = int(_interpolated(total + sign * (most + 0.01), totals, places, hint))
    span = min(max(sign * (reach - origin), 0), sign * (bound - origin))
    near = origin + sign * max(min(sign * (near - origin), span - 1), 0)
    return _best(ranks, near, origin + sign * span, origin + sign * (span + 1), CHARACTER)


@helper
def _guess_end(
    ranks: Bytes, counts: RunningCounts, hint: int, start: int, after: int, bound: int, sizes: Sizes
) -> int:
    """A place beyond `after`. Before a span that stays whole, a part may be less than half full."""
    earlier = stop = _guess(ranks, counts, hint, start, bound, sizes.half, sizes.most)
    while earlier > after and ranks[u(earlier)] < GRAPHEME:
        earlier -= 1
    return earlier if earlier > after else max(stop, after + 1)


@kernel
def follow_chains(
    ranks: Bytes,
    counts: RunningCounts,
    sizes: Sizes,
    chains: Chains,
    known_afters: Ints,
    known_ends: Ints,
    settled: Flags,
    guesses: Ints,
) -> int:
    """Goes through each document from part to part, and guesses the parts that are not known.

    The part that follows `known_afters[k]` ends at `known_ends[k]`. Known parts that come before a
    document's first guess are flagged as `settled`. Returns how many rows of `guesses` it filled,
    each with a document, a place, and where the part after that place may start and end.
    """
    overlap = sizes.overlap
    count = k = hint = wide(0)
    for d in range(len(chains.cursors)):
        at, before = wide(chains.cursors[d]), count
        first, end = wide(chains.offsets[d]), wide(chains.offsets[d + 1])
        while at < end:
            k = _count_up_to(known_afters, float(at), k)
            if k and known_afters[k - 1] == at:
                at = wide(known_ends[k - 1])
                if count == before:
                    chains.cursors[d], settled[k - 1] = at, True
            elif count - before < chains.allowances[d]:
                start, hint = at, _count_up_to(counts.places, float(at), hint)
                if overlap and at > first:
                    start = _guess(ranks, counts, hint, at, first, (overlap + 1) // 2, overlap)
                    start = at if start == NONE else start
                    while start < at and ranks[u(start)] < GRAPHEME:
                        start += 1
                stop = _guess_end(ranks, counts, hint, start, at, end, sizes)
                if ranks[u(stop)] < GRAPHEME and start < at:
                    start, stop = at, _guess_end(ranks, counts, hint, at, at, end, sizes)
                guesses[count, 0], guesses[count, 1], guesses[count, 2] = d, at, start
                at = stop
                while ranks[u(at)] == 0:
                    at += 1
                guesses[count, 3] = at
                count += 1
            else:
                break
    return count


@kernel
def gather_spans(text: Bytes, starts: Ints, ends: Ints, prefix: Bytes, out: Bytes) -> None:
    """Each span follows a copy of `prefix`. `out` has 8 bytes to spare."""
    at = wide(0)
    for k in range(len(starts)):
        for byte in prefix:
            out[u(at)] = byte
            at += 1
        at = copy_bytes(text, wide(starts[k]), wide(ends[k]), out, at)
