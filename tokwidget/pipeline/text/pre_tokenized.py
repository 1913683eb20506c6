"""A batch on its way through the stages: one buffer, its pre-tokens, and where they came from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget import unicode
from tokwidget.errors import TokwidgetError
from tokwidget.kernels import NO_ROOM, fates
from tokwidget.kernels.fates import follow_origins, locate_spans, number_chars
from tokwidget.kernels.memory import Bytes, Flags, Ints
from tokwidget.kernels.rewrite import Rewritten
from tokwidget.kernels.split import mark_uncovered
from tokwidget.pipeline.output.results import is_lost
from tokwidget.pipeline.text.batch import Batch

NO_INTS = np.empty(0, np.int32)
# An origin is a byte position times four, in 32 bits.
_MAX_BYTES = 2**29 - 1
# Up to this size, the calls of a step cost more than its loops, so it looks for a way to be spared.
SHORT_BYTES = 2**10


class Added(NamedTuple):
    """The added tokens found so far, in order. They are no pre-tokens, so no kernel sees them."""

    positions: Ints  # the pre-token that each stands before
    documents: Ints
    ids: Ints
    # Both only with an alignment: the source span as [tokens, 2], and the text matched.
    spans: Ints
    texts: NDArray[np.object_]


@dataclass(frozen=True)
class Boundary:
    """A place where a document might be split into chunks, as between `be` and ` or`.

    Splitting there is safe if each step does to the two sides what it does to the whole, up to a
    step that splits there anyway. `Step.follow` proves this from these two characters alone.
    """

    # The characters after which a split is safe so far, and the last that each has become.
    sources: Ints
    lefts: Ints
    # What the character after the boundary has become.
    right: int
    # A step has split elsewhere, so the pre-token that goes on cannot be told from the others.
    is_among_splits: bool = False
    # A step has split here, which ends the proof.
    is_split: bool = False

    def only(self, safe: Flags) -> "Boundary":
        return replace(self, sources=self.sources[safe], lefts=self.lefts[safe])


class Step:
    """One pass over the pre-tokens, which it changes in place. A stage is one step or several."""

    rewrites = False
    splits = False
    # Asks which pre-tokens open their document.
    needs_openings = False
    # Something that the user should know about it.
    note: str | None = None

    def __call__(self, pre_tokens: "PreTokenized") -> None:
        raise NotImplementedError

    def follow(self, boundary: Boundary) -> Boundary | None:
        """What is left of a boundary after this step, or None if the step may look across it."""
        return None


def read_only(text: Bytes) -> Bytes:
    """Kernels would be compiled a second time for writable text."""
    if text.flags.writeable:
        text = text.view()
        text.setflags(write=False)
    return text


class _Alignment(NamedTuple):
    """Steps only note their changes in `waiting`, since often nobody asks for offsets."""

    source: Ints
    char_offsets: Ints
    # By pre-token: the source character at which it began, before normalizers ate into it.
    anchors: Ints
    # For each change: the starts that give new anchors, and the origins of a rewrite.
    waiting: list[tuple[Ints | None, Ints | None]]


class PreTokenized:
    """Document d owns the pre-tokens from `first[d]` up to `first[d + 1]`.

    Three things cost time and are kept only on request: `lossy` flags the documents that may have
    lost text, `source` aligns each byte with a source character, and `fate_tracker` records what
    becomes of each.

    >>> from tokwidget.pipeline.steps.normalizers import replace_char
    >>> from tokwidget.pipeline.steps.pre_tokenizers import SplitWords
    >>> words = PreTokenized(Batch.from_strings(["fuß b", "ß"]), align=True)
    >>> replace_char("ß", "ss")(words)
    >>> SplitWords("[a-z]+")(words)
    >>> words.spell(words.starts, words.ends), words.first.tolist()
    (['fuss', 'b', 'ss'], [0, 2, 3])
    >>> (words.source[:-1] >> 2).tolist()  # both letters of each `ss` come from one character
    [0, 1, 2, 2, 3, 4, 5, 5]
    """

    def __init__(
        self,
        batch: Batch,
        *,
        flag_losses: bool = False,
        align: bool = False,
        track_fates: bool = False,
        follow_openings: bool = False,
        continues: Flags | None = None,
    ) -> None:
        """`follow_openings` is for steps that ask for `openings` after a rewrite."""
        self.text = self._original = read_only(batch.text)
        self.offsets = batch.offsets
        self.starts, self.ends = batch.offsets[:-1], batch.offsets[1:]
        self.first = np.arange(len(batch.offsets), dtype=np.int32)
        self.added: Added | None = None
        # By document, until a step splits: it is a chunk that goes on from a `Boundary`.
        self.continues = continues
        # By document: the splits made only to share work, which the pipeline itself does not make.
        self.extra_splits: Ints | int = 0
        self.lossy = np.zeros(len(batch), np.bool_) if flag_losses else None
        self.aligned = align or track_fates or follow_openings
        self.follows_openings = follow_openings
        self._alignment = _Alignment(NO_INTS, NO_INTS, NO_INTS, [])
        self._is_anchored = False
        # By document: the source character that counts as its start, if any has moved.
        self._opening_chars: Ints | None = None
        self.fate_tracker = FateTracker(self.text, self.char_offsets) if track_fates else None

    @property
    def source(self) -> Ints:
        return self._followed().source

    @property
    def char_offsets(self) -> Ints:
        """By document: its first source character."""
        return self._followed().char_offsets

    def rewrite(self, run: Callable[[Rewritten], int], room: int) -> None:
        """Takes over the pre-tokens that `run` writes, giving it more room if needed."""
        size = NO_ROOM
        while size == NO_ROOM:
            room = min(room + 64, _MAX_BYTES)
            out = Rewritten(
                np.empty(room, np.uint8),
                np.empty(len(self.starts) + 1, np.int32),
                np.zeros(len(self.starts), np.bool_),
                np.empty(room, np.int32) if self.aligned else NO_INTS,
                self.new_marks(),
            )
            size = run(out)
            if size == NO_ROOM and room == _MAX_BYTES:
                raise TokwidgetError(
                    "A text grows past 512 MiB as it is normalized. Split it into several."
                )
            room *= 3
        self.note_losses(out.lossy, out.marks)
        # An encoding keeps these until its offsets are read, so it should not keep the spare room.
        self._note_change(out.origins[: size + 1].copy() if self.aligned else None)
        self.text = out.text[:size]
        self.text.setflags(write=False)
        self.starts, self.ends = out.first[:-1], out.first[1:]

    def narrow(self, starts: Ints, ends: Ints) -> None:
        """Shortens the pre-tokens. They still begin, for the alignment, where they did."""
        self._note_change(None)
        if self.fate_tracker:
            self._note_uncovered(starts, ends, np.arange(len(starts) + 1, dtype=np.int32))
        self.starts, self.ends = starts, ends

    def divide(self, starts: Ints, ends: Ints, first: Ints, *, may_lose: bool = False) -> None:
        """Replaces pre-token p by the new pre-tokens from `first[p]` up to `first[p + 1]`."""
        if may_lose:
            self._note_uncovered(starts, ends, first)
        self.starts, self.ends, self.first = starts, ends, first.take(self.first)
        self._is_anchored = False
        if self.added:
            self.added = Added(first.take(self.added.positions), *self.added[1:])

    def openings(self) -> Flags:
        """Which pre-tokens open their document. Unless followed, right only on raw text."""
        if self.follows_openings:
            places, origins = self.source[self.starts] >> 2, self._openers()
        else:
            places, origins = self.starts, self.offsets
        return places == origins[:-1].repeat(self.first[1:] - self.first[:-1])

    def reopen(self, sources: Ints) -> None:
        """Lets the pre-tokens that opened a document, at these `source` entries, still do so."""
        moved = np.flatnonzero((self.source[self.starts] != sources) & (self.starts < self.ends))
        if len(moved):
            documents, chars = self.documents_of(moved), self._openers().copy()
            opened = sources[moved] >> 2 == chars[documents]
            chars[documents[opened]] = self.source[self.starts[moved[opened]]] >> 2
            self._opening_chars = chars

    def _openers(self) -> Ints:
        return self.char_offsets if self._opening_chars is None else self._opening_chars

    def first_stretches(self) -> Flags:
        """Which pre-tokens come before their document's first added token, until a step splits."""
        return np.isin(np.arange(len(self.starts)), self.first)

    def locate(self, starts: Ints, ends: Ints) -> Ints:
        """Three rows for spans that are not empty: source start, source end, and if inserted."""
        located = np.empty((3, len(starts)), np.int32)
        locate_spans(self.source, starts, ends, located)
        return located

    def spell(self, starts: Ints, ends: Ints) -> list[str]:
        data = self.text.tobytes()
        return [data[a:b].decode() for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]

    def documents_of(self, indices: NDArray[np.integer]) -> Ints:
        return self.first[1:].searchsorted(indices, "right").astype(np.int32)

    def count_filled(self) -> Ints:
        """By document: its pre-tokens that are not empty, nor the rest of another."""
        before = np.zeros(len(self.starts) + 1, np.int32)
        np.cumsum((self.starts < self.ends) & self.fresh(), out=before[1:])
        return np.diff(before.take(self.first))

    def fresh(self) -> Flags:
        """Which pre-tokens are not the rest of another."""
        fresh = np.empty(len(self.starts), np.bool_)
        fresh.fill(True)
        if self.continues is not None:
            fresh[self.first[:-1][self.continues]] = False
        return fresh

    def added_counts(self) -> Ints:
        """By document: its added tokens."""
        documents = self.added.documents if self.added else NO_INTS
        return np.bincount(documents, minlength=len(self.first) - 1).astype(np.int32)

    def new_marks(self) -> Ints:
        return np.zeros(len(self.text), np.int32) if self.fate_tracker else NO_INTS

    def note_losses(self, is_lossy: Flags, marks: Ints) -> None:
        if self.lossy is not None:
            self.lossy[self.documents_of(np.flatnonzero(is_lossy))] = True
        if self.fate_tracker:
            self.fate_tracker.note_marks(self.text, self.source, marks)

    def _note_uncovered(self, starts: Ints, ends: Ints, first: Ints) -> None:
        if self.fate_tracker or self.lossy is not None:
            lossy, marks = np.zeros(len(self.starts), np.bool_), self.new_marks()
            spaces = unicode.mask("white_space")
            mark_uncovered(
                self.text, self.starts, self.ends, starts, ends, first, spaces, marks, lossy
            )
            self.note_losses(lossy, marks)

    def _note_change(self, origins: Ints | None) -> None:
        if self.aligned:
            self._alignment.waiting.append((None if self._is_anchored else self.starts, origins))
            self._is_anchored = True

    def _followed(self) -> _Alignment:
        """Changes nothing in place, since two threads may ask for one encoding's offsets."""
        source, char_offsets, anchors, waiting = alignment = self._alignment
        if not len(source):
            # The spare entry lets empty pre-tokens at the very end be looked up.
            source = np.empty(len(self._original) + 1, np.int32)
            char_offsets = np.empty(len(self.offsets), np.int32)
            number_chars(self._original, self.offsets, source, char_offsets)
        elif not waiting:
            return alignment
        for starts, origins in waiting:
            if starts is not None:
                anchors = source.take(starts) >> 2
            if origins is not None:
                earlier, source = source, origins.copy()
                follow_origins(source[:-1], earlier, anchors)
        self._alignment = _Alignment(source, char_offsets, anchors, [])
        return self._alignment


class FateTracker:
    """Records whether each source character is kept, changed, dropped or made unknown."""

    def __init__(self, text: Bytes, first: Ints) -> None:
        """`first` is each document's first character."""
        self.first, count = first, first[-1]
        # The stage now running, which takes the blame for what is deleted.
        self.stage = 0
        self.chars = np.empty(count, np.int32)
        self.dropped_by = np.zeros(count, np.int16)
        self.changed_by = np.full(count, -1, np.int16)
        self._forms_noted = False
        self._arrays = fates.FateRecord(
            self.chars,
            np.zeros(count, np.uint8),
            np.zeros(count, np.int32),
            self.dropped_by,
            unicode.mask("white_space"),
        )
        fates.read_chars(text, self.chars)

    @property
    def is_space(self) -> Flags:
        return self._arrays.is_space[self.chars]

    def note_marks(self, text: Bytes, source: Ints, marks: Ints) -> None:
        fates.note_marks(self._arrays, text, source, marks, self.stage)

    def note_forms(self, text: Bytes, source: Ints, starts: Ints, ends: Ints) -> None:
        """Compares characters with their sources, unless `close_forms` came before."""
        if not self._forms_noted:
            fates.note_forms(self._arrays, text, source, starts, ends)

    def close_forms(self, text: Bytes, source: Ints, starts: Ints, ends: Ints) -> None:
        """Compares for the last time: spelling text in ByteLevel's alphabet does not change it."""
        self.note_forms(text, source, starts, ends)
        self._forms_noted = True

    def note_changes(self, text: Bytes, source: Ints, starts: Ints, ends: Ints) -> None:
        """Blames this stage for each character that came to it as written, and leaves otherwise."""
        if not self._forms_noted:
            now = self._arrays._replace(seen=np.zeros_like(self._arrays.seen))
            fates.note_forms(now, text, source, starts, ends)
            self.changed_by[self.changed_by < 0] = self.stage
            self.changed_by[now.seen == fates.AS_IT_WAS] = -1

    def note_tokens(self, source: Ints, starts: Ints, ends: Ints, unknown: Flags) -> None:
        fates.note_tokens(self._arrays, source, starts, ends, unknown)

    def settle(self) -> Bytes:
        settled = np.empty(len(self.chars), np.uint8)
        fates.settle(self._arrays, self.stage + 1, settled)
        return settled

    def losses(self) -> tuple[Ints, Ints, Ints, Bytes]:
        """For each lost character, in order: its document, place there, code point and fate."""
        settled = self.settle()
        lost = np.flatnonzero(is_lost(settled, self.is_space))
        documents = np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))[lost]
        places = lost - self.first[documents]
        return documents.astype(np.int32), places.astype(np.int32), self.chars[lost], settled[lost]
