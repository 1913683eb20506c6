"""`tw.encode_chats`: each conversation's ids and labels, as a trainer takes them."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget.analysis.chats.rendering import BatchRenderer
from tokwidget.analysis.training_rows import (
    IGNORED_LABEL,
    NO_ARRAYS,
    problem_warnings,
    row_arrays,
    tokenizer_warnings,
)
from tokwidget.chat import flags_of
from tokwidget.corpus import (
    BatchRows,
    CorpusBatch,
    Reading,
    ReadOptions,
    map_rows,
    takes_reading_options,
)
from tokwidget.corpus.reading import warn
from tokwidget.errors import TokwidgetError, whole_number
from tokwidget.tokenizer.loading import load

_COUNTS = ("length", "assistant_tokens", "assistant_cut")
_CUT_OFF = "The answer is cut off: max_length leaves no token to learn. Raise it."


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
        is unfit to train on, after a fixed phrase and a colon. A row that would teach something
        wrong, such as an answer that is marked as bad, has no labels.
    """
    options = ReadOptions(conversations=True, one_split=True, **reading)
    tok = load(tok)
    renderer = BatchRenderer(tok, {} if chat is None else chat, datetime.now())
    limit = None if max_length is None else min(whole_number(max_length, "max_length"), 2**31 - 1)
    if limit is not None and limit < 1:
        raise TokwidgetError(f"max_length is at least 1, not {limit}.")
    warn(note.text for note in renderer.notes)
    warn(tokenizer_warnings(tok))
    meta = _frame(NO_ARRAYS, NO_ARRAYS, np.empty((len(_COUNTS), 0)), [])
    mapped = map_rows(
        corpus, options, partial(_encode, renderer, limit), meta, title="Encoding chats"
    )
    if mapped.documents is not None:
        remarks = [note.text for note, _, _ in mapped.findings if note.severity == "remark"]
        warn([*remarks, *problem_warnings(mapped.frame, "Conversations")])
    elif mapped.is_chat is False:
        raise TokwidgetError(_HOLDS_TEXT + _DASK_HINT)
    elif renderer.has_template and (note := renderer.prepare().eos_note):
        warn([note.text])
    return mapped.frame


_HOLDS_TEXT = (
    "encode_chats takes conversations, and this corpus holds text. Name their column with "
    "column=, parse them into lists of messages, or name a prompt and its answer `instruction` "
    "and `output` and leave column= out. For plain text, use tok.encode_batch."
)
_DASK_HINT = (
    " If Dask made them strings, set its option 'dataframe.convert-string' to False before you "
    "read them."
)


def _encode(renderer: BatchRenderer, limit: int | None, batch: CorpusBatch) -> BatchRows:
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
    emptied = np.flatnonzero((cut > 0) & (cut == assistant)).tolist()
    problems = dict.fromkeys(emptied, _CUT_OFF) | rendered.problems
    frame = _frame(
        row_arrays(ids, kept, has_ids),
        row_arrays(labels, kept, rendered.labelled),
        counts,
        list(map(problems.get, range(len(lengths)))),
    )
    return BatchRows(frame, rendered.row_notes)


def _frame(
    input_ids: Any, labels: Any, counts: NDArray, problems: list[str | None]
) -> pd.DataFrame:
    """`counts` has a row for each of _COUNTS, with -1 for a missing value."""
    numbers = (pd.arrays.IntegerArray(values, values < 0) for values in counts.astype(np.int32))
    columns = {
        "input_ids": input_ids,
        "labels": labels,
        **dict(zip(_COUNTS, numbers, strict=True)),
        "problem": pd.array(problems, "string"),
    }
    return pd.DataFrame(columns, copy=False)
