"""`tw.stats`: runs the pass over a corpus."""

import math
from collections.abc import Hashable, Mapping
from datetime import datetime
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from tokwidget.analysis.stats import group_notes
from tokwidget.analysis.stats.batch_counter import BatchCounter
from tokwidget.analysis.stats.document_rows import DocumentRows
from tokwidget.analysis.stats.figures import Measurements
from tokwidget.analysis.stats.kept_documents import text_excerpt
from tokwidget.analysis.stats.pairing import paired_counts
from tokwidget.analysis.stats.result import Stats, measurements
from tokwidget.analysis.stats.totals import Subtotal, Total, batch_subtotal, measure_texts
from tokwidget.corpus import (
    CorpusBatch,
    PassResult,
    Reading,
    ReadOptions,
    is_grouped,
    run_pass,
    takes_reading_options,
)
from tokwidget.corpus.chat_rows import PAIRS
from tokwidget.corpus.reading import Names, warn
from tokwidget.corpus.sparse_counts import Integers
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer
from tokwidget.tokenizer.loading import load_several

if TYPE_CHECKING:
    from tokwidget.analysis.stats.chats import ChatMeasure

_NO_GROUPS = "reference= names a group, so it needs by=, the column to group by."
# Dask's workers send the figures of this many documents even if no groups are meant to pair up.
SENT_UNASKED = 50_000


@takes_reading_options
def stats(
    tokenizers: Any,
    corpus: Any,
    *,
    by: Names = None,
    reference: Hashable = None,
    add_special_tokens: bool = True,
    chat: Mapping[str, Any] | None = None,
    progress: bool = True,
    **reading: Unpack[Reading],
) -> Stats:
    """Measure what tokenizers cost and lose on a corpus, which is read once for all of them.

    Args:
        tokenizers: One source, a list of sources, or a `{name: source}` dict.
        corpus: A list or generator of texts; a Series, DataFrame, Arrow or polars table, or Hugging
            Face dataset; a Dask DataFrame, Series or Bag; or a path, glob or list of `Path`s to
            folders or to text, CSV, TSV, JSON, Parquet or Arrow files, which may be compressed.
        by: A column to group by, such as the language, or a list of them. Files can also be
            grouped by "file", "folder" and "suffix".
        reference: The group that `premium` compares its translations with.
        add_special_tokens: Whether lengths include the template's tokens, such as `[CLS]`.
        chat: For a column of conversations, arguments of `Tokenizer.chat` for every row, such as
            `chat_template` or `enable_thinking`.
        progress: Show a progress bar when the work takes long.
    """
    options = ReadOptions(by=by, conversations=True, **reading)
    if not isinstance(reference, Hashable):
        raise TypeError(f"reference= is one group's label, not a {type(reference).__name__}.")
    has_groups = is_grouped(corpus, options)
    # Only reading tells whether the rows are preference pairs, which are two groups.
    if reference not in (None, *chain(*PAIRS)) and not has_groups:
        raise TokwidgetError(_NO_GROUPS)
    loaded = load_several(tokenizers)
    group_notes.refuse_target_texts(loaded, options.columns, [])
    measure = _BatchMeasure(list(loaded.values()), chat, add_special_tokens)

    def run(most_sent: float) -> PassResult[Total]:
        start = partial(Total, len(loaded), most_sent)
        return run_pass(corpus, options, measure, start, progress=progress)

    passed = run(SENT_UNASKED if reference is None and not options.column_groups else math.inf)
    if passed.total.documents is None and _may_pair_up(passed):
        passed = run(math.inf)
    has_groups = has_groups or bool(passed.log.column_groups)
    if reference is not None and not has_groups:
        raise TokwidgetError(_NO_GROUPS)
    group_notes.refuse_target_texts(loaded, [], [*chain(*passed.log.columns), *passed.labels])
    is_chats = "masked" in passed.total.sums(0)
    special = add_special_tokens and not is_chats
    measured = Measurements(
        loaded,
        passed,
        options,
        DocumentRows(
            loaded,
            corpus,
            options,
            measure,
            passed,
            is_grouped=has_groups,
            add_special_tokens=special,
        ),
        reference,
        measure.of_chats.renderers if is_chats else None,
        add_special_tokens=add_special_tokens,
    )
    warn(finding for finding in measured.findings if finding.severity != "remark")
    return Stats(measured)


def _may_pair_up(passed: PassResult[Total]) -> bool:
    counts, _ = paired_counts(passed.total.sums(0))
    return len(counts) > 1 and bool(np.all(counts == counts[0]))


class _BatchMeasure:
    """Measures a batch of texts or of conversations: only reading tells which a corpus holds."""

    def __init__(
        self, tokenizers: list[Tokenizer], chat: Mapping[str, Any] | None, add_special_tokens: bool
    ) -> None:
        self._counter, self._chat, self._now = BatchCounter(tokenizers), chat, datetime.now()
        self._add_special_tokens = add_special_tokens
        # Wrong arguments are refused before any reading. Plain texts may need just an eos.
        if chat is not None and set(chat) != {"eos_token"}:
            for renderer in self.of_chats.renderers:
                renderer.prepare()

    @cached_property
    def of_chats(self) -> "ChatMeasure":
        from tokwidget.analysis.stats.chats import ChatMeasure

        return ChatMeasure(list(self._counter.tokenizers), self._chat or {}, self._now)

    def __call__(self, batch: CorpusBatch) -> Subtotal:
        if batch.conversations is not None:
            return self.of_chats(batch, batch.conversations)
        if self._chat is not None and not batch.missing.all():
            raise TokwidgetError(
                "chat= is for a column of conversations, and this one holds text. "
                "Name them with column=, parse them into lists, or leave chat= out."
            )
        measured = measure_texts(self._counter, batch, add_special_tokens=self._add_special_tokens)
        return batch_subtotal(batch, *measured, partial(text_excerpt, batch.texts))


def token_counts(tok: Tokenizer, corpus: Any, column: Names = None, **reading: Any) -> Integers:
    """How often each id occurs in a corpus, without the tokens that a template adds."""
    measured = measurements(stats(tok, corpus, column=column, **reading))
    return measured.token_counts(*measured.tokenizers)
