"""The pipeline: one text with everything that happened to it, or many with their ids alone."""

import functools

import numpy as np
from numpy.typing import NDArray

from tokwidget.errors import TokwidgetError
from tokwidget.kernels.memory import Ints
from tokwidget.kernels.tokens import ABSENT, Tokens
from tokwidget.pipeline.batch import Batch
from tokwidget.pipeline.block import NO_INTS, Block
from tokwidget.pipeline.bulk import BulkEncoder
from tokwidget.pipeline.ledger import Ledger
from tokwidget.pipeline.models import build_model
from tokwidget.pipeline.post_processors import PostProcessor
from tokwidget.pipeline.results import Cut, Fate, Piece, StageText, Tally, Trace
from tokwidget.pipeline.stages import build_stages, normalize
from tokwidget.spec import Spec


class Pipeline:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self.model = build_model(spec.model)
        self.unk_id = self.model.unk_id
        self._stages, self._added = build_stages(spec, self.unk_id)
        self.stage_names = [stage.name for stage in self._stages]
        self.notes = [step.note for stage in self._stages for step in stage.steps if step.note]
        self.post_processor = PostProcessor(spec.post_processors)

    @functools.cached_property
    def tokens(self) -> list[str | None]:
        """By id. An added token wins over a model's token with the same id."""
        tokens = list(self.model.tokens)
        tokens += [None] * (max(self._added, default=-1) + 1 - len(tokens))
        for token_id, spelling in self._added.items():
            tokens[token_id] = spelling
        return tokens

    @functools.cached_property
    def ids(self) -> dict[str, int]:
        return {
            **self.model.vocab,
            **{token.content: token.id for token in self._spec.added_tokens},
        }

    @functools.cached_property
    def bulk(self) -> BulkEncoder:
        return BulkEncoder(self._stages, self.model, self._run_model)

    def normalize(self, text: str) -> str:
        return normalize(self._stages, [text])[0]

    def lengths(self, token_counts: Ints) -> Ints:
        return self.post_processor.lengths(token_counts, add_special_tokens=True)

    def cut(self, text: str) -> Cut:
        block = Block(Batch.from_strings([text]), align=True)
        return self._list_tokens(block, self._run(block))

    def trace(self, text: str, *, stages: bool = False) -> Trace:
        """Runs twice, since offsets follow `tokenizers` even where it moves a character's span."""
        batch = Batch.from_strings([text])
        block, kept = Block(batch, align=True), list[StageText]()
        cut = self._list_tokens(block, self._run(block, kept if stages else None))
        ledger = self._account(batch)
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
                kept.append(StageText(stage.role, stage.name, stage.component, _list_pieces(block)))
        return self._run_model(block)

    def _run_model(self, block: Block) -> Tokens:
        out = self.model.encode(block)
        if self.model.can_fail and ABSENT in out.ids:
            at = np.flatnonzero(out.ids == ABSENT)[:1]
            word = block.spell(out.starts[at], out.ends[at])[0][:40]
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

    def _list_tokens(self, block: Block, out: Tokens) -> Cut:
        ids = out.ids.tolist()
        tokens = self.model.spell(block, out, ids, self._spec.unknown_keeps_text)
        if ids and min(ids) < 0:
            ids = [max(token_id, -1) for token_id in ids]
        starts, ends, inserted = block.locate(out.starts, out.ends)
        # Words are numbered as in `tokenizers`: added tokens count, and empty pieces do not.
        words = np.add.accumulate(block.starts < block.ends, dtype=np.int32) - 1
        added = block.added
        if added:
            words += np.searchsorted(added.positions, np.arange(len(words)), "right")
        cut = Cut(
            ids,
            tokens,
            list(zip(starts.tolist(), ends.tolist(), strict=True)),
            words.repeat(out.first[1:] - out.first[:-1]).tolist(),
            inserted.astype(np.bool_).tolist(),
        )
        if not added:
            return cut
        added_ids = added.ids.tolist()
        bare = self._spec.bare_added_tokens
        additions = Cut(
            added_ids,
            [self._added[i] for i in added_ids] if bare else added.texts.tolist(),
            [(start, end) for start, end in added.spans.tolist()],
            (_filled_before(block) + np.arange(len(added_ids))).tolist(),
            [False] * len(added_ids),
        )
        places = out.first[added.positions].tolist()
        columns = zip(vars(cut).values(), vars(additions).values(), strict=True)
        return Cut(*(_interleave(own, other, places) for own, other in columns))


def _filled_before(block: Block) -> NDArray[np.intp]:
    """For each added token, how many pieces before it are not empty."""
    assert block.added
    return np.searchsorted(np.flatnonzero(block.starts < block.ends), block.added.positions)


def _list_pieces(block: Block) -> list[Piece]:
    filled = block.starts < block.ends
    starts, ends = block.starts[filled], block.ends[filled]
    pieces = list(map(Piece, block.spell(starts, ends), *block.locate(starts, ends)[:2].tolist()))
    if not (added := block.added):
        return pieces
    tokens = list(map(Piece, added.texts, *added.spans.T.tolist(), added.ids.tolist()))
    return _interleave(pieces, tokens, _filled_before(block).tolist())


def _interleave(items: list, additions: list, places: list[int]) -> list:
    """Puts each addition before the item at its place."""
    merged, done = [], 0
    for addition, place in zip(additions, places, strict=True):
        merged += items[done:place]
        merged.append(addition)
        done = place
    return merged + items[done:]
