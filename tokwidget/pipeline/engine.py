"""The pipeline: one text with everything that happened to it, or many with their ids alone."""

import copy
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tokwidget.errors import TokwidgetError
from tokwidget.kernels.memory import Flags, Ints
from tokwidget.kernels.tokens import ABSENT, Tokens
from tokwidget.pipeline.bulk.encoder import BulkEncoder, Splitter
from tokwidget.pipeline.bulk.word_cache import WordLists
from tokwidget.pipeline.lazy import lazy
from tokwidget.pipeline.models import Model, build_model
from tokwidget.pipeline.output.listing import Listing, ListingRules, WordListing, list_pre_tokens
from tokwidget.pipeline.output.post_processors import PostProcessor
from tokwidget.pipeline.output.results import BatchTokens, Fate, StageText, TextTokens, Trace
from tokwidget.pipeline.steps.stages import (
    Stage,
    build_stages,
    fold_last_step,
    must_follow_openings,
    normalize,
)
from tokwidget.pipeline.text.batch import Batch, batch_bounds
from tokwidget.pipeline.text.pre_tokenized import NO_INTS, FateTracker, PreTokenized, Step
from tokwidget.spec import BYTE_TO_CHAR, ByteLevel, Spec
from tokwidget.spec.validation import validate
from tokwidget.unicode import CODE_POINTS

# Tracking fates takes some 50 bytes for each of the text's, so it is done a little at a time.
_TRACKED_BYTES = 2**18
# Up to this size a text goes straight to the model: the word cache would cost more than it saves.
_DIRECT_BYTES = 2**12


class Pipeline:
    def __init__(self, spec: Spec, model: Model | None = None) -> None:
        """`model`, if given, was built from `spec.model`: this tries other stages around it."""
        validate(spec, with_model=model is None)
        self.name = spec.name
        self.model = model or build_model(spec)
        self.unk_id = self.model.unk_id
        self.stages, self.added_spellings = build_stages(spec, self.unk_id)
        # One more than the highest id.
        self.id_limit = max(len(self.model.tokens), max(self.added_spellings, default=-1) + 1)
        self.stage_names = [stage.name for stage in self.stages]
        self.notes = [step.note for stage in self.stages for step in stage.steps if step.note]
        self.post_processor = PostProcessor(spec.post_processors)
        self._follows_openings = must_follow_openings(self.stages)
        self._rules = ListingRules(self.model, self.stages, self.added_spellings, spec.quirks)
        self._for_bulk = _BulkTables(spec, self.stages, self.model, self.id_limit)

    def fresh(self, name: str) -> "Pipeline":
        """One with the same tables, empty word caches, and this name in its errors."""
        twin = copy.copy(self)
        vars(twin).pop("bulk", None)
        twin.name = name
        return twin

    @lazy
    def bulk(self) -> BulkEncoder:
        run_model = functools.partial(_run_model, name=self.name)
        return BulkEncoder(self._for_bulk.splitter, self.model, run_model)

    def normalize(self, text: str) -> str:
        return normalize(self.stages, [text])[0]

    def ids(self, text: str) -> list[int]:
        """The quickest way to one text's ids, without the tokens that a template adds."""
        batch = Batch.from_strings([text])
        if len(batch.text) > _DIRECT_BYTES:
            return self.bulk.encode(batch)[0].tolist()
        pre_tokens = PreTokenized(batch, follow_openings=self._follows_openings)
        return Listing(batch, pre_tokens, self._run_folded(pre_tokens), self._rules).ids

    def count(self, text: str) -> int:
        """The length of `ids`."""
        if len(text) > _DIRECT_BYTES:
            return int(self.bulk.count(Batch.from_strings([text]))[0])
        return len(self.ids(text))

    def tokenize(self, text: str, kept: list[StageText] | None = None) -> TextTokens:
        """`kept`, if given, gets the text after each stage."""
        return self._listed(Batch.from_strings([text]), Listing, kept)

    def tokenize_words(self, words: Sequence[str]) -> TextTokens:
        """Each word goes through the stages by itself, and its offsets count from its start."""
        return self._listed(Batch.from_strings(words), WordListing)

    def _listed(
        self, batch: Batch, kind: type[Listing], kept: list[StageText] | None = None
    ) -> Listing:
        pre_tokens = PreTokenized(batch, align=True, follow_openings=self._follows_openings)
        out = self._run_folded(pre_tokens) if kept is None else self._run(pre_tokens, kept)
        return kind(batch, pre_tokens, out, self._rules)

    def trace(self, text: str, *, stages: bool = False) -> Trace:
        """Runs twice, since offsets follow `tokenizers` even where it moves a character's span."""
        kept: list[StageText] = []
        listed = self.tokenize(text, kept if stages else None)
        fate_tracker = self._track_fates(Batch.from_strings([text]), note_changes=True)
        fates = fate_tracker.settle()
        return Trace(
            **{each.name: getattr(listed, each.name) for each in dataclasses.fields(TextTokens)},
            fates=fates,
            is_space=fate_tracker.is_space,
            dropped_by=fate_tracker.dropped_by,
            changed_by=np.where(fates == Fate.KEPT, np.int16(-1), fate_tracker.changed_by),
            stages=kept,
        )

    def token_spans(self, batch: Batch) -> tuple[Ints, Ints, Ints]:
        """The starts and ends of the tokens as `tokenize` gives them, and each document's first."""
        listing = self._listed(batch, Listing)
        starts, ends = listing.spans()
        return starts, ends, listing.first()

    def tokenize_batch(self, batch: Batch, continues: Flags | None = None) -> BatchTokens:
        """Only the documents that a step flags are run again, with tracking of their fates."""
        ids, first, pre_token_counts, lossy = self.bulk.encode_flagged(batch, continues)
        found: list[tuple[Any, ...]] = [(NO_INTS, NO_INTS, NO_INTS, np.empty(0, np.uint8))]
        for start, stop in batch_bounds(batch.offsets[1:], _TRACKED_BYTES) if lossy.any() else ():
            if len(chosen := np.flatnonzero(lossy[start:stop]).astype(np.int32) + start):
                again = batch.sliced(start, stop).select(lossy[start:stop])
                tracker = self._track_fates(again, None if continues is None else continues[chosen])
                documents, *columns = tracker.losses()
                found.append((chosen[documents], *columns))
        documents, places, characters, fates = map(np.concatenate, zip(*found, strict=True))
        kept = self._line_breaks(ids, first)
        return BatchTokens(ids, first, documents, places, characters, fates, pre_token_counts, kept)

    def _line_breaks(self, ids: Ints, first: Ints) -> Ints:
        """By document: those that its tokens keep."""
        if (by_id := self._for_bulk.line_breaks) is None:
            return np.zeros(len(first) - 1, np.int32)
        return np.diff(by_id.count_before(ids, first))

    def _track_fates(
        self, batch: Batch, continues: Flags | None = None, *, note_changes: bool = False
    ) -> FateTracker:
        pre_tokens = PreTokenized(
            batch, track_fates=True, follow_openings=self._follows_openings, continues=continues
        )
        self._run(pre_tokens, note_changes=note_changes)
        assert pre_tokens.fate_tracker
        return pre_tokens.fate_tracker

    @lazy
    def _folded(self) -> tuple[list[Step], Model]:
        return fold_last_step([step for stage in self.stages for step in stage.steps], self.model)

    def _run_folded(self, pre_tokens: PreTokenized) -> Tokens:
        """For callers that do not ask what each stage did."""
        steps, model = self._folded
        for step in steps:
            step(pre_tokens)
        return _run_model(model, pre_tokens, self.name)

    def _run(
        self,
        pre_tokens: PreTokenized,
        kept: list[StageText] | None = None,
        *,
        note_changes: bool = False,
    ) -> Tokens:
        for stage in self.stages:
            for step in stage.steps:
                step(pre_tokens)
            if tracker := pre_tokens.fate_tracker:
                if note_changes:
                    spans = (pre_tokens.starts, pre_tokens.ends)
                    tracker.note_changes(pre_tokens.text, pre_tokens.source, *spans)
                tracker.stage += 1
            if kept is not None:
                kept.append(
                    StageText(stage.role, stage.name, stage.component, list_pre_tokens(pre_tokens))
                )
        return _run_model(self.model, pre_tokens, self.name)


def _run_model(model: Model, pre_tokens: PreTokenized, name: str) -> Tokens:
    out = model.encode(pre_tokens, flag_unknown=pre_tokens.lossy is not None)
    if model.can_fail and np.count_nonzero(out.ids == ABSENT):
        at = np.searchsorted(out.first, np.flatnonzero(out.ids == ABSENT)[:1], "right") - 1
        word = pre_tokens.spell(pre_tokens.starts[at], pre_tokens.ends[at])[0][:40]
        raise TokwidgetError(
            f"{name} cannot encode {word!r}: that needs the unknown token, which "
            "its vocabulary lacks. Add the token to the vocabulary, or leave such text out."
        )
    pre_tokens.note_losses(out.lossy, out.marks)
    if pre_tokens.fate_tracker:
        unknown = np.equal(out.ids, -(2**31) if model.unk_id is None else model.unk_id)
        pre_tokens.fate_tracker.close_forms(
            pre_tokens.text, pre_tokens.source, pre_tokens.starts, pre_tokens.ends
        )
        pre_tokens.fate_tracker.note_tokens(pre_tokens.source, out.starts, out.ends, unknown)
    return out


class _BulkTables:
    """What only work on many documents needs, made when it is first asked for."""

    def __init__(self, spec: Spec, stages: list[Stage], model: Model, id_limit: int) -> None:
        self._spec, self._stages, self._model, self._id_limit = spec, stages, model, id_limit

    @lazy
    def splitter(self) -> Splitter:
        return Splitter(self._stages, self._model)

    @lazy
    def line_breaks(self) -> WordLists | None:
        """By id, a list as long as the line breaks that the token keeps. None if no token does."""
        newline = "\n"
        for stage in self._stages:
            if isinstance(stage.component, ByteLevel):
                newline = BYTE_TO_CHAR[newline.encode()[-1]]
        breaks = self._model.count_line_breaks(newline)
        size = self._id_limit + (0 if self._model.is_complete else CODE_POINTS)
        breaks = np.pad(breaks, (0, size - len(breaks)))
        for token in self._spec.added_tokens:
            breaks[token.id] = max(breaks[token.id], token.content.count("\n"))
        if self._model.unk_id is not None:
            breaks[self._model.unk_id] = 0
        first = np.append(0, breaks.cumsum()).astype(np.int32)
        return WordLists(NO_INTS, first) if first[-1] else None
