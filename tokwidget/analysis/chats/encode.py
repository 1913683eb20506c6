"""`tw.encode_chats`: each conversation's ids and labels, as a trainer takes them."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tokwidget.analysis import input_notes
from tokwidget.analysis.chats.rendering import BatchRenderer, add_row_notes
from tokwidget.chat.spans_to_tokens import flags_of
from tokwidget.corpus import (
    CorpusBatch,
    Place,
    Reading,
    ReadOptions,
    is_lazy,
    run_pass,
    takes_reading_options,
)
from tokwidget.corpus.options import listed
from tokwidget.corpus.passes import Job
from tokwidget.corpus.reading_log import warn
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Tally
from tokwidget.tokenizer.loading import load

# The label that PyTorch's cross-entropy leaves out of the loss.
IGNORED_LABEL = -100
_COUNTS = ("length", "assistant_tokens", "assistant_cut")


@takes_reading_options
def encode_chats(
    tok: Any,
    corpus: Any,
    *,
    max_length: int | None = None,
    chat: Mapping[str, Any] | None = None,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """Turn a fine-tuning set into ids and labels, and say which rows are unfit to train on.

    Args:
        tok: A tokenizer with a chat template, or anything that `load` takes.
        corpus: Conversations, in any form and layout that `stats` takes.
        max_length: Cuts the ids and labels, on the tokenizer's truncation side.
        chat: Arguments of `Tokenizer.chat` for every row, such as `train_on` or `chat_template`.

    Returns:
        A row per conversation, indexed as `stats.lengths`, and lazy for a Dask corpus.
        `input_ids` and `labels` are int32 arrays; a label is the id inside the assistant mask and
        -100 outside. `length` and `assistant_tokens` are from before the cut, and `assistant_cut`
        counts the assistant's tokens that it removes. `problem` is missing, or says why the row
        failed, has no mask or no answer, or lost a message or a tool.
    """
    options = ReadOptions(conversations=True, **reading)
    tok = load(tok)
    renderer = BatchRenderer(tok, {} if chat is None else chat, datetime.now())
    job = Job(partial(_encode, renderer, _checked_limit(max_length)), _EncodedRows)
    prepared = renderer.prepare()
    warn(note.text for note in (*prepared.notes, prepared.eos_note) if note)
    warn(input_notes.of_tokenizers({tok.name: tok}))
    if is_lazy(corpus):
        from tokwidget.corpus.dask_frame import lazy_frame
        from tokwidget.corpus.dask_pass import select_columns

        collection, reader = select_columns(corpus, options)
        if reader.selection and not reader.selection.is_chat:
            raise TokwidgetError(_HOLDS_TEXT + _DASK_HINT)
        warn(reader.log.warnings)
        # Dask writes Parquet by these types, and cannot tell what an object column holds. The
        # values stay numpy's arrays, since pandas cannot read back a file of Arrow's lists.
        lists = dict.fromkeys(("input_ids", "labels"), pd.ArrowDtype(pa.list_(pa.int32())))
        meta = _EncodedRows().take(pd.RangeIndex(0)).astype(lists)
        return lazy_frame(collection, reader, job, _EncodedRows.take, meta)
    passed = run_pass(corpus, options, job.measure, job.start, title="Encoding chats")
    rows = passed.total.take(passed.document_index(options))
    remarks = [
        n.text for n, _, _ in passed.total.row_notes if n.severity == "remark" and n.kind != "eos"
    ]
    if isinstance(corpus, Mapping) and len(corpus) > 1:
        remarks.append(_JOINED_SPLITS.format(listed(list(map(str, corpus)))))
    warn([*remarks, *_warnings(rows)])
    return rows


_HOLDS_TEXT = (
    "encode_chats takes conversations, and this corpus holds text. Name their column with "
    "column=, parse them into lists of messages, or name a prompt and its answer `instruction` "
    "and `output`. For plain text, use tok.encode_batch."
)
_DASK_HINT = " If Dask made them strings, set its option 'dataframe.convert-string' to False."
_JOINED_SPLITS = (
    "The rows of all splits follow each other in one frame: {}. To train on one, pass it alone."
)


def _checked_limit(max_length: Any) -> int | None:
    if max_length is None:
        return None
    if not isinstance(max_length, int | np.integer):
        raise TypeError(f"max_length is an int, not a {type(max_length).__name__}.")
    if max_length < 1:
        raise TokwidgetError(f"max_length is at least 1, not {max_length}.")
    return min(int(max_length), 2**31 - 1)


class _EncodedBatch(NamedTuple):
    input_ids: list[NDArray[np.int32] | None]
    labels: list[NDArray[np.int32] | None]
    # A row for each of _COUNTS, with -1 for a missing value.
    counts: NDArray[np.int32]
    problems: list[str | None]
    row_notes: Tally[int]


def _encode(renderer: BatchRenderer, limit: int | None, batch: CorpusBatch) -> _EncodedBatch:
    if batch.conversations is None and not batch.missing.all():
        raise TokwidgetError(_HOLDS_TEXT)
    rendered = renderer.render(batch.conversations or [None] * len(batch.missing))
    first, has_ids = rendered.first, ~(batch.missing | rendered.failed)
    lengths = np.diff(first)
    kept = lengths if limit is None else np.minimum(lengths, limit)
    starts = first[1:] - kept if renderer.keeps_end else first[:-1]
    mask = flags_of(rendered.turns, first[-1])
    ones = np.flatnonzero(mask)
    assistant = np.diff(np.searchsorted(ones, first))
    cut = assistant - np.searchsorted(ones, starts + kept) + np.searchsorted(ones, starts)
    counts = np.where([has_ids, rendered.masked, rendered.masked], [lengths, assistant, cut], -1)

    # The rows are views of these two arrays, which hold nothing that was cut.
    is_kept = flags_of(np.column_stack([starts, starts + kept]), first[-1])
    ids = rendered.ids[is_kept].astype(np.int32, copy=False)
    labels = np.where(mask[is_kept], ids, np.int32(IGNORED_LABEL))
    ends = np.cumsum(kept).tolist()
    bounds = list(map(slice, [0, *ends], ends))
    return _EncodedBatch(
        [ids[at] if has else None for at, has in zip(bounds, has_ids.tolist(), strict=True)],
        [labels[at] if has else None for at, has in zip(bounds, rendered.masked, strict=True)],
        counts.astype(np.int32),
        list(map(rendered.problems.get, range(len(lengths)))),
        rendered.row_notes,
    )


class _EncodedRows:
    """The total of the pass: its batches, end to end."""

    def __init__(self) -> None:
        self._input_ids: list[NDArray[np.int32] | None] = []
        self._labels: list[NDArray[np.int32] | None] = []
        self._counts = [np.empty((len(_COUNTS), 0), np.int32)]
        self._problems: list[str | None] = []
        self.row_notes = Tally[int]()

    def add(self, batch: _EncodedBatch, place: Place) -> None:
        self._input_ids += batch.input_ids
        self._labels += batch.labels
        self._counts.append(batch.counts)
        self._problems += batch.problems
        add_row_notes(self.row_notes, batch.row_notes, place.first_row)

    def as_subtotal(self) -> _EncodedBatch:
        counts = np.hstack(self._counts)
        return _EncodedBatch(self._input_ids, self._labels, counts, self._problems, self.row_notes)

    def take(self, index: pd.Index | None) -> pd.DataFrame:
        input_ids, labels, counts, problems, _ = self.as_subtotal()
        numbers = (pd.arrays.IntegerArray(values, values < 0) for values in counts)
        columns = {
            # Arrays that all have one length must not become one array of two dimensions.
            "input_ids": np.fromiter(input_ids, object, len(input_ids)),
            "labels": np.fromiter(labels, object, len(labels)),
            **dict(zip(_COUNTS, numbers, strict=True)),
            "problem": pd.array(problems, "string"),
        }
        return pd.DataFrame(columns, index, copy=False)


def _warnings(rows: pd.DataFrame) -> list[str]:
    found = []
    if len(problems := rows.problem.dropna()):
        found.append(
            f"Conversations with a problem: {len(problems):,} of {len(rows):,}. "
            f"rows[rows.problem.isna()] leaves them out. The first: {problems.iloc[0]}"
        )
    answered = rows.assistant_tokens > 0
    if emptied := (answered & (rows.assistant_cut == rows.assistant_tokens)).sum():
        found.append(
            f"Conversations that max_length leaves with no label: {emptied:,} of {len(rows):,}. "
            "rows[rows.assistant_cut < rows.assistant_tokens] leaves them out."
        )
    return found
