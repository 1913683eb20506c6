"""The kinds of step that normalizers are made of."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tokwidget import unicode
from tokwidget.kernels.memory import Flags, Ints
from tokwidget.kernels.normal_form import WORK_ROWS, NormalTables, normalize
from tokwidget.kernels.rewrite import (
    ITSELF,
    CharMap,
    Rewritten,
    add_prefix,
    map_chars,
    replace_matches,
)
from tokwidget.kernels.split import GAP, strip_spaces
from tokwidget.pipeline import tables
from tokwidget.pipeline.models.base import Respelling
from tokwidget.pipeline.steps.matcher import Matcher
from tokwidget.pipeline.text.pre_tokenized import SHORT_BYTES, Boundary, PreTokenized, Step

# Which code points (a list or a mask), and the code points that each becomes.
Rule = tuple[list[int] | NDArray[np.bool_], list[int]]


class MapChars(Step):
    """Replaces one character at a time."""

    rewrites = True

    def __init__(self, rules: Iterable[Rule], *, by_byte: bool = False) -> None:
        """Of two rules for one character the later counts."""
        rule_of = np.zeros(0x110000, np.int32)
        replacements, lossy = [[ITSELF]], [False]
        is_space = unicode.mask("white_space")
        for where, chars in rules:
            rule_of[where] = len(replacements)
            replacements.append(chars)
            is_blank = all(char != ITSELF and is_space[char] for char in chars)
            lossy.append(is_blank and not is_space[where].all())

        shortcuts = np.zeros(256, np.int64)
        for byte, rule in enumerate(rule_of[: 256 if by_byte else 128].tolist()):
            spelled = "".join(chr(byte if c == ITSELF else c) for c in replacements[rule]).encode()
            if 0 < len(spelled) < 8 and not lossy[rule]:
                shortcuts[byte] = int.from_bytes(spelled, "little") | len(spelled) << 56
        if not by_byte:
            # Characters pass byte by byte if all that share their first byte stay as they are.
            passed = np.flatnonzero(~tables.leads_to(rule_of != 0)[128:]) + 128
            shortcuts[passed] = passed | 1 << 56
        self._table = CharMap(
            rule_of,
            np.cumsum([0, *map(len, replacements)], dtype=np.int32),
            np.array([char for chars in replacements for char in chars], np.int32),
            np.array(lossy, np.bool_),
            shortcuts,
            max(1, int(shortcuts.max()) >> 56),
            by_byte,
        )

    def __call__(self, pre_tokens: PreTokenized) -> None:
        table, size = self._table, len(pre_tokens.text)
        if table.by_byte and pre_tokens.fate_tracker:
            pre_tokens.fate_tracker.close_forms(
                pre_tokens.text, pre_tokens.source, pre_tokens.starts, pre_tokens.ends
            )
        pre_tokens.rewrite(
            lambda out: map_chars(pre_tokens.text, pre_tokens.starts, pre_tokens.ends, out, table),
            size * table.widest_shortcut + size,
        )

    def one_for_one(self) -> Respelling | None:
        """What it does, if that is only to put one character for each of some below 256."""
        table = self._table
        chars = np.arange(256, dtype=np.int32)
        sizes, results = self._replacements(chars)
        is_simple = (sizes == 1).all() and not table.lossy.any() and not table.rule_of[256:].any()
        return Respelling(results, table.by_byte) if is_simple else None

    def follow(self, boundary: Boundary) -> Boundary | None:
        """The left character must leave something, and the right one exactly one character."""
        right, lefts = np.array([boundary.right], np.int32), boundary.lefts
        if self._table.by_byte:
            lefts = np.where(lefts < 0x80, lefts, lefts & 0x3F | 0x80)
        (right_size,), (new_right,) = self._replacements(right)
        if right_size != 1 or (self._table.by_byte and boundary.right >= 0x80):
            return None
        sizes, lefts = self._replacements(lefts)
        return replace(boundary, lefts=lefts, right=int(new_right)).only(sizes > 0)

    def _replacements(self, chars: Ints) -> tuple[Ints, Ints]:
        """How many characters each becomes, and the last of them."""
        rules, first = self._table.rule_of[chars], self._table.first
        ends = first[rules + 1]
        lasts = self._table.chars[ends - 1]
        return ends - first[rules], np.where(lasts == ITSELF, chars, lasts)


class StripSpaces(Step):
    def __init__(self, left: bool, right: bool) -> None:
        self._sides = (unicode.mask("white_space"), left, right)

    def __call__(self, pre_tokens: PreTokenized) -> None:
        starts, ends = pre_tokens.starts.copy(), pre_tokens.ends.copy()
        strip_spaces(pre_tokens.text, starts, ends, *self._sides)
        pre_tokens.narrow(starts, ends)

    def follow(self, boundary: Boundary) -> Boundary | None:
        is_space, strips_left, _ = self._sides
        return None if strips_left else boundary.only(~is_space[boundary.lefts])


class AddPrefix(Step):
    rewrites = True

    def __init__(
        self, prefix: str, *, unless: str = "", only: Callable[[PreTokenized], Flags] | None = None
    ) -> None:
        """`only` picks pre-tokens. One that starts with a character of `unless` gets no prefix."""
        self._prefix = tables.utf8(prefix)
        self._unless = tables.integers(map(ord, unless))
        self._only = only
        self.needs_openings = only is not None

    def __call__(self, pre_tokens: PreTokenized) -> None:
        count = len(pre_tokens.starts)
        wanted = pre_tokens.fresh()
        if self._only:
            wanted &= self._only(pre_tokens)
        pre_tokens.rewrite(
            lambda out: add_prefix(
                pre_tokens.text,
                pre_tokens.starts,
                pre_tokens.ends,
                out,
                self._prefix,
                wanted,
                self._unless,
            ),
            len(pre_tokens.text) + count * len(self._prefix),
        )

    def follow(self, boundary: Boundary) -> Boundary | None:
        """The pre-token that goes on gets no prefix, as long as it can be told from others."""
        is_spared = boundary.right in self._unless and not self._only
        return boundary if is_spared or not boundary.is_among_splits else None


class ReplaceMatches(Step):
    rewrites = True

    def __init__(self, matcher: Matcher, content: str) -> None:
        self.note = matcher.note
        self._matcher = matcher
        is_space = unicode.mask("white_space")
        self._content = (tables.utf8(content), all(is_space[ord(c)] for c in content), is_space)

    def __call__(self, pre_tokens: PreTokenized) -> None:
        segments, first = self._matcher.segments(pre_tokens)

        def run(out: Rewritten) -> int:
            spans = (pre_tokens.text, pre_tokens.starts, pre_tokens.ends)
            return replace_matches(*spans, out, segments, first, *self._content)

        pre_tokens.rewrite(
            run, len(pre_tokens.text) + len(segments) * min(len(self._content[0]), 4)
        )

    def follow(self, boundary: Boundary) -> Boundary | None:
        """Neither character may change, unless into itself."""
        sides = self._matcher.sides(boundary)
        keeps_right = self._content[0].tobytes().decode() == chr(boundary.right)
        if sides is None or not (keeps_right or sides.right_kinds == {GAP}):
            return None
        return boundary.only(sides.is_apart & sides.is_gap)


class Normalize(Step):
    """NFC, NFD, NFKC or NFKD."""

    rewrites = True

    def __init__(self, form: str) -> None:
        self._tables = _normal_tables(form)

    def __call__(self, pre_tokens: PreTokenized) -> None:
        if len(pre_tokens.text) <= SHORT_BYTES and pre_tokens.text.tobytes().isascii():
            return

        def run(out: Rewritten) -> int:
            # The scratch grows with the room, so a retry helps whichever ran out.
            work = np.empty((WORK_ROWS, (len(out.text) - len(pre_tokens.text)) // 16), np.int32)
            return normalize(
                pre_tokens.text, pre_tokens.starts, pre_tokens.ends, out, self._tables, work
            )

        pre_tokens.rewrite(run, len(pre_tokens.text) * 3 // 2 + 1024)

    def follow(self, boundary: Boundary) -> Boundary | None:
        unstable = self._tables.unstable
        return None if unstable[boundary.right] else boundary.only(~unstable[boundary.lefts])


@functools.cache
def _normal_tables(form: str) -> NormalTables:
    keys, first, chars = unicode.mapping("nfkd" if "K" in form else "nfd")
    rule_of = np.zeros(0x110000, np.int32)
    rule_of[keys] = np.arange(1, len(keys) + 1)
    classes = unicode.combining_classes()
    unstable = classes != 0
    unstable[keys] = True
    composes = form.endswith("C")
    pairs = unicode.compositions() if composes else np.empty((0, 3), np.int32)
    if composes:
        # A composed character is stable, unless compatibility would change one of its parts.
        canonical_keys, canonical_first, canonical_chars = unicode.mapping("nfd")
        part_changes = np.logical_or.reduceat(rule_of[canonical_chars] != 0, canonical_first[:-1])
        unstable[pairs[:, 2]] = False
        unstable[canonical_keys[part_changes]] = True
        unstable[pairs[:, 1]] = True
    return NormalTables(
        unstable,
        tables.leads_to(unstable),
        classes,
        rule_of,
        np.concatenate([[0], first + 1]).astype(np.int32),
        np.concatenate([[0], chars]).astype(np.int32),
        tables.pair_table(pairs[:, [0, 1, 2, 2]]),
        composes,
    )
