"""The steps that extract added tokens from the pre-tokens."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from tokwidget import spec, unicode
from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.added_tokens import (
    LSTRIP,
    RSTRIP,
    SINGLE_WORD,
    SKIPS_STRIPPED,
    AddedTables,
    find_added,
)
from tokwidget.kernels.memory import Ints
from tokwidget.pipeline import tables
from tokwidget.pipeline.text.pre_tokenized import SHORT_BYTES, Added, Boundary, PreTokenized, Step
from tokwidget.spec import AddedToken


class ExtractAddedTokens(Step):
    def __init__(
        self,
        tokens: Sequence[AddedToken],
        spellings: Sequence[str],
        unk_id: int | None,
        *,
        as_llama_cpp: bool = False,
    ) -> None:
        """`spellings` are what to look for: the tokens' contents, normalized if they ask for it."""
        self._ids = tables.integers(token.id for token in tokens)
        self._is_unknown = np.array([token.id == unk_id for token in tokens], np.bool_)
        flags = [
            t.single_word * SINGLE_WORD + t.lstrip * LSTRIP + t.rstrip * RSTRIP for t in tokens
        ]
        self._spellings = spellings
        self._single_words = [s for s, t in zip(spellings, tokens, strict=True) if t.single_word]
        openers = {spelling.encode()[0] for spelling in spellings if spelling}
        self._opener = re.compile(b"|".join(re.escape(bytes([byte])) for byte in openers))
        is_space = unicode.mask("white_space")
        self._tables = AddedTables(
            tables.trie(spellings, np.arange(len(tokens), dtype=np.int32)),
            np.array(flags, np.uint8) | np.uint8(as_llama_cpp * SKIPS_STRIPPED),
            np.array(sorted(openers), np.uint8),
            np.pad(is_space[:128], (0, len(is_space) - 128)) if as_llama_cpp else is_space,
            unicode.mask("word" if any(token.single_word for token in tokens) else "white_space"),
        )

    def __call__(self, pre_tokens: PreTokenized) -> None:
        if len(text := pre_tokens.text) <= SHORT_BYTES and not self._opener.search(text.tobytes()):
            return
        count, room = NO_ROOM, 256
        while count == NO_ROOM:
            found = np.empty((room, 4), np.int32)
            count = find_added(
                pre_tokens.text, pre_tokens.starts, pre_tokens.ends, self._tables, found
            )
            room *= 16
        if count:
            # Indexing is several times quicker than unpacking an array.
            rows = found[:count].T.copy()
            self._extract(pre_tokens, rows[0], rows[1], rows[2], rows[3])

    def follow(self, boundary: Boundary) -> Boundary | None:
        """No token may cross the boundary or end at it, nor strip or look at what precedes it."""
        right = chr(boundary.right)
        if any(spelling.startswith(right) for spelling in self._single_words):
            return None
        ends = {part[-1] for each in self._spellings for part in each.split(right) if part}
        ends.update(right for each in self._spellings if right in each[1:] or each == right)
        is_end = np.isin(boundary.lefts, tables.integers(map(ord, ends)))
        return boundary.only(~is_end & ~self._tables.is_space[boundary.lefts])

    def _extract(
        self, pre_tokens: PreTokenized, owners: Ints, starts: Ints, ends: Ints, entries: Ints
    ) -> None:
        """A pre-token with n tokens in it becomes n + 1 pre-tokens, some of them empty."""
        documents, count = pre_tokens.documents_of(owners), len(owners)
        if pre_tokens.lossy is not None:
            pre_tokens.lossy[documents[self._is_unknown[entries]]] = True
        if tracker := pre_tokens.fate_tracker:
            tracker.note_forms(pre_tokens.text, pre_tokens.source, starts, ends)
            tracker.note_tokens(pre_tokens.source, starts, ends, self._is_unknown[entries])
        spans, texts = np.empty((count, 0), np.int32), np.empty(count, np.object_)
        if pre_tokens.aligned:
            spans, texts[:] = pre_tokens.locate(starts, ends)[:2].T, pre_tokens.spell(starts, ends)
        # Places stay in numpy's own width, since it would convert any other at each use.
        before = owners + np.arange(count)
        after = before + 1
        added = Added(after.astype(np.int32), documents, self._ids.take(entries), spans, texts)

        old = np.arange(len(pre_tokens.starts) + 1)
        first = old + owners.searchsorted(old)
        new_starts, new_ends = np.empty(first[-1], np.int32), np.empty(first[-1], np.int32)
        new_starts[first[:-1]], new_starts[after] = pre_tokens.starts, ends
        new_ends[first[1:] - 1], new_ends[before] = pre_tokens.ends, starts
        # A token may lie inside the whitespace that the one before it swallowed.
        pre_tokens.divide(new_starts, np.maximum(new_starts, new_ends), first.astype(np.int32))

        if pre_tokens.added:
            joined: list[Any] = [
                np.concatenate(both) for both in zip(pre_tokens.added, added, strict=True)
            ]
            order = np.argsort(joined[0], kind="stable")
            added = Added(*(column[order] for column in joined))
        pre_tokens.added = added


class ExtractLeadingCode(ExtractAddedTokens):
    """Extracts Marian's `>>code<<` that opens a pre-token. One that is no token is unknown."""

    def __init__(self, source: spec.Spec, unk_id: int | None) -> None:
        tokens = [t for t in source.added_tokens if t.id == unk_id or not t.matched]
        super().__init__(tokens, [token.content for token in tokens], unk_id)
        self._entries = {token.content.encode(): entry for entry, token in enumerate(tokens)}
        self._unknown = next(entry for entry, token in enumerate(tokens) if token.id == unk_id)

    def __call__(self, pre_tokens: PreTokenized) -> None:
        candidates = np.flatnonzero(pre_tokens.ends - pre_tokens.starts >= len(">><<"))
        found = []
        for owner in candidates[
            pre_tokens.text[pre_tokens.starts[candidates]] == ord(">")
        ].tolist():
            start = int(pre_tokens.starts[owner])
            opening, closing, _ = (
                pre_tokens.text[start : pre_tokens.ends[owner]].tobytes().partition(b"<<")
            )
            if closing and opening.startswith(b">>"):
                code = opening + closing
                entry = self._entries.get(code, self._unknown)
                found.append((owner, start, start + len(code), entry))
        if found:
            self._extract(pre_tokens, *np.array(found, np.int32).T.copy())

    def follow(self, boundary: Boundary) -> Boundary | None:
        """A code that is no token may hold any text."""
        return None


# Longer tokens get a round for each length, so that no time is spent on their many prefixes.
_LONGEST_COMPARED = 256


def rounds_by_length(tokens: Sequence[AddedToken]) -> list[list[AddedToken]]:
    """llama.cpp's order of added tokens, in few searches.

    It extracts one token after another, the longest first. One search for the leftmost finds the
    same, unless a token can run into the start of a longer one: in `>>TITLE<<|endoftext|>` the
    leftmost is `>>TITLE<<`, but llama.cpp takes `<|endoftext|>`. Only there does a round begin.
    """
    rounds = [_Round()]
    for _, group in groupby(sorted(tokens, key=_size, reverse=True), _size):
        equals = list(group)
        if any(map(rounds[-1].is_disturbed_by, equals)):
            rounds.append(_Round())
        for token in equals:
            rounds[-1].add(token)
    return [one.tokens for one in rounds]


def _size(token: AddedToken) -> int:
    return len(token.content.encode())


class _Round:
    def __init__(self) -> None:
        self.tokens: list[AddedToken] = []
        self._by_prefix: dict[str, list[str]] = defaultdict(list)
        self._is_closed = self._strips = self._has_spaces = False

    def add(self, token: AddedToken) -> None:
        self.tokens.append(token)
        text = token.content
        self._is_closed |= len(text) > _LONGEST_COMPARED
        self._strips |= token.lstrip or token.rstrip
        self._has_spaces |= text != text.strip()
        for end in range(1, 0 if self._is_closed else len(text)):
            self._by_prefix[text[:end]].append(text)

    def is_disturbed_by(self, shorter: AddedToken) -> bool:
        text = shorter.content
        return (
            self._is_closed
            or (self._strips and text != text.strip())
            or (self._has_spaces and (shorter.lstrip or shorter.rstrip))
            # In a run, as of spaces, the longer token also starts where the shorter does, and wins.
            or any(
                not (text[:start] + longer).startswith(longer)
                for start in range(1, len(text))
                for longer in self._by_prefix.get(text[start:], ())
            )
        )
