"""The pipeline: one text with everything that happened to it, or many with their ids alone."""

import functools

import numpy as np

from tokwidget.errors import TokwidgetError
from tokwidget.kernels.memory import Ints
from tokwidget.kernels.tokens import ABSENT, Tokens
from tokwidget.pipeline.bulk.encoder import BulkEncoder
from tokwidget.pipeline.models import build_model
from tokwidget.pipeline.output.listing import list_pieces, list_tokens
from tokwidget.pipeline.output.post_processors import PostProcessor
from tokwidget.pipeline.output.results import Cut, Fate, StageText, Tally, Trace
from tokwidget.pipeline.steps.stages import build_stages, normalize
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.block import NO_INTS, Block
from tokwidget.pipeline.text.ledger import Ledger
from tokwidget.spec import Spec
from tokwidget.spec.validation import validate


class Pipeline:
    def __init__(self, spec: Spec) -> None:
        validate(spec)
        self._spec = spec
        self.model = build_model(spec)
        self.unk_id = self.model.unk_id
        self._stages, self.added_spellings = build_stages(spec, self.unk_id)
        self.stage_names = [stage.name for stage in self._stages]
        self.notes = [step.note for stage in self._stages for step in stage.steps if step.note]
        self.post_processor = PostProcessor(spec.post_processors)

    @functools.cached_property
    def bulk(self) -> BulkEncoder:
        return BulkEncoder(self._stages, self.model, self._run_model)

    def normalize(self, text: str) -> str:
        return normalize(self._stages, [text])[0]

    def lengths(self, token_counts: Ints) -> Ints:
        return self.post_processor.lengths(token_counts, add_special_tokens=True)

    def cut(self, text: str, kept: list[StageText] | None = None) -> Cut:
        """`kept`, if given, gets the text after each stage."""
        block = Block(Batch.from_strings([text]), align=True)
        out = self._run(block, kept)
        tokens = self.model.spell(
            block, out, out.ids.tolist(), self._spec.quirks.unknown_keeps_text
        )
        bare = self.added_spellings if self._spec.quirks.bare_added_tokens else None
        cut = list_tokens(block, out, tokens, bare)
        if self._spec.quirks.tiled_offsets and cut.ids:
            starts = [start for start, _ in cut.offsets]
            ends = [*starts[1:], self._tiled_end(text, cut.offsets[-1][1])]
            cut.offsets[:] = zip(starts, ends, strict=True)
        return cut

    def trace(self, text: str, *, stages: bool = False) -> Trace:
        """Runs twice, since offsets follow `tokenizers` even where it moves a character's span."""
        kept: list[StageText] = []
        cut = self.cut(text, kept if stages else None)
        ledger = self._account(Batch.from_strings([text]))
        return Trace(
            **vars(cut),
            fates=ledger.settle(),
            is_space=ledger.is_space,
            dropped_by=ledger.dropped_by,
            stages=kept,
        )

    def tally(self, batch: Batch) -> Tally:
        """Only the documents that a step flags are run again, with an account of their fates."""
        ids, first, lossy = self.bulk.encode(batch, watch=True)
        assert lossy is not None
        if not lossy.any():
            return Tally(ids, first, NO_INTS, NO_INTS, np.empty(0, np.uint8))
        ledger = self._account(batch.select(lossy))
        fates = ledger.settle()
        lost = np.flatnonzero((fates >= Fate.DROPPED) & ~ledger.is_space)
        documents = np.flatnonzero(lossy)[np.searchsorted(ledger.first, lost, "right") - 1]
        return Tally(ids, first, documents.astype(np.int32), ledger.chars[lost], fates[lost])

    def _tiled_end(self, text: str, end: int) -> int:
        """SentencePiece's last token takes what follows it, up to a space that was stripped."""
        rest = list(set(text[end:]))
        between_letters = normalize(self._stages, [f"a{char}a" for char in rest])
        spaces = {c for c, form in zip(rest, between_letters, strict=True) if "▁" in form[1:-1]}
        return next((k for k in range(end, len(text)) if text[k] in spaces), len(text))

    def _account(self, batch: Batch) -> Ledger:
        block = Block(batch, account=True)
        self._run(block)
        assert block.ledger
        return block.ledger

    def _run(self, block: Block, kept: list[StageText] | None = None) -> Tokens:
        for stage in self._stages:
            for step in stage.steps:
                step(block)
            if block.ledger:
                block.ledger.stage += 1
            if kept is not None:
                kept.append(StageText(stage.role, stage.name, stage.component, list_pieces(block)))
        return self._run_model(block)

    def _run_model(self, block: Block) -> Tokens:
        out = self.model.encode(block)
        if self.model.can_fail and ABSENT in out.ids:
            at = np.searchsorted(out.first, np.flatnonzero(out.ids == ABSENT)[:1], "right") - 1
            word = block.spell(block.starts[at], block.ends[at])[0][:40]
            raise TokwidgetError(
                f"{self._spec.name} cannot encode {word!r}: that needs the unknown token, which "
                "its vocabulary lacks. Add the token to the vocabulary, or leave such text out."
            )
        block.note_losses(out.lossy, out.marks)
        if block.ledger:
            unknown = np.equal(out.ids, -(2**31) if self.unk_id is None else self.unk_id)
            block.ledger.close_forms(block.text, block.source, block.starts, block.ends)
            block.ledger.note_tokens(block.source, out.starts, out.ends, unknown)
        return out
