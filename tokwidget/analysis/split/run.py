"""The pass that splits each batch, and the table that is made of the parts."""

import operator
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tokwidget.analysis.input_notes import of_documents, of_tokenizers
from tokwidget.analysis.split.part_search import Parts, PartSearch, gathered
from tokwidget.corpus import (
    CorpusBatch,
    Place,
    Reading,
    ReadOptions,
    is_lazy,
    run_pass,
    takes_reading_options,
)
from tokwidget.corpus.passes import Job
from tokwidget.corpus.reading_log import warn
from tokwidget.errors import TokwidgetError
from tokwidget.kernels.boundaries import Sizes
from tokwidget.pipeline.text.batch import Batch, batch_bounds
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.wording import counted, named

# No batch has so many tokens, and sums with it stay within 32 bits.
_NO_LIMIT = 2**30


@takes_reading_options
def split(
    tok: Any, corpus: Any, max_length: int, *, overlap: int = 0, **reading: Unpack[Reading]
) -> pd.DataFrame:
    """Splits documents into parts of at most `max_length` tokens, special tokens included.

    A part ends at the best boundary that leaves it at least half full: that of a paragraph, a
    line, a sentence or a word. Without `overlap`, a document's parts joined are the document.

    Args:
        tok: A tokenizer, or anything that `load` takes.
        corpus: Any corpus of texts that `stats` takes. For a Dask corpus the result is lazy.
        overlap: How many tokens of a part's end the next part may repeat.

    Returns:
        A row per part, with the columns `row` (the document's label, or its file if each file is
        one document), `start` and `end` (code points), `text` and `tokens`.
    """
    options, tok = ReadOptions(**reading), load(tok)
    measure = partial(_split_batch, tok, _sizes(tok, max_length, overlap))
    warn(of_tokenizers({tok.name: tok}))
    if is_lazy(corpus):
        return _lazy_parts(corpus, options, Job(measure, _Total))
    passed = run_pass(corpus, options, measure, _Total, title="Splitting")
    warn(of_documents(passed.rows - passed.total.missing, passed.total.missing))
    labels = pd.Index(passed.files) if passed.files else passed.document_index(options)
    return passed.total.frame(pd.RangeIndex(passed.rows) if labels is None else labels)


def _sizes(tok: Tokenizer, max_length: int, overlap: int) -> Sizes:
    for name, value in (("max_length", max_length), ("overlap", overlap)):
        if isinstance(value, bool) or not hasattr(value, "__index__"):
            raise TypeError(f"{name} must be an int, not {type(value).__name__}.")
    limit, overlap = min(operator.index(max_length), _NO_LIMIT), operator.index(overlap)
    specials, one = _lengths(tok, np.arange(2, dtype=np.int32)).tolist()
    if limit < max(one, 1):
        raise TokwidgetError(
            f"max_length is {limit:,}, which leaves no room for text: {tok.name} adds "
            f"{counted(specials, 'special token')} to each part. Give at least {max(one, 1)}."
        )
    # A template may hold the text twice, or not at all.
    copies = one - specials
    most = (limit - specials) // copies if copies else _NO_LIMIT
    if not 0 <= overlap < most:
        raise TokwidgetError(
            f"overlap is {overlap:,}, but must be from 0 to {most - 1:,}, so that a part of "
            f"{limit:,} tokens has room for new text."
        )
    half = -((2 * specials - limit) // (2 * max(copies, 1)))
    return Sizes(max(half, overlap + 1), most, overlap)


def _lengths(tok: Tokenizer, counts: NDArray[np.int32]) -> NDArray[np.int32]:
    return internals(tok).pipeline.post_processor.lengths(counts, True)


class _Subtotal(NamedTuple):
    # A column for each part: its document, start, end and tokens.
    figures: NDArray[np.int64]
    texts: list[pa.Array]
    missing: int


def _split_batch(tok: Tokenizer, sizes: Sizes, batch: CorpusBatch) -> _Subtotal:
    texts = batch.texts
    parts = PartSearch(internals(tok).pipeline.bulk, texts, sizes).parts()
    parts = parts.at(~batch.missing[parts.documents])
    if (failed := parts.starts[parts.tokens > sizes.most]).size:
        character = texts.text[failed[0] : failed[0] + 4].tobytes().decode(errors="ignore")[0]
        raise TokwidgetError(
            f"max_length is too small for one character: {named(character)} alone takes "
            f"{tok.count(character)} tokens under {tok.name}, special tokens included. Raise it."
        )
    places = np.stack([texts.offsets[parts.documents], parts.starts, parts.ends])
    continuing = np.flatnonzero(texts.text.view(np.int8) < -0x40)
    characters = places - np.searchsorted(continuing, places)
    figures = [parts.documents, *(characters[1:] - characters[0]), _lengths(tok, parts.tokens)]
    return _Subtotal(np.stack(figures), _part_texts(texts, parts), int(batch.missing.sum()))


def _part_texts(batch: Batch, parts: Parts) -> list[pa.Array]:
    arrays = []
    for first, stop in batch_bounds(np.cumsum(parts.ends - parts.starts, dtype=np.int64)):
        own = gathered(batch, parts.starts[first:stop], parts.ends[first:stop])
        buffers = pa.py_buffer(own.offsets.astype(np.int64)), pa.py_buffer(own.text)
        arrays.append(pa.LargeStringArray.from_buffers(len(own), *buffers))
    return arrays


class _Total:
    def __init__(self) -> None:
        self._figures = [np.empty((4, 0), np.int64)]
        self._texts: list[pa.Array] = []
        self.missing = 0

    def add(self, subtotal: _Subtotal, place: Place) -> None:
        documents, *others = subtotal.figures
        self._figures.append(np.stack([documents + place.first_row, *others]))
        self._texts += subtotal.texts
        self.missing += subtotal.missing

    def as_subtotal(self) -> _Subtotal:
        return _Subtotal(np.hstack(self._figures), self._texts, self.missing)

    def frame(self, labels: pd.Index) -> pd.DataFrame:
        (documents, start, end, tokens), texts, _ = self.as_subtotal()
        text = pa.chunked_array(texts, pa.large_string()).to_pandas()
        row = labels.take(documents).to_flat_index()
        return pd.DataFrame(
            {"row": row, "start": start, "end": end, "text": text, "tokens": tokens}
        )


def _lazy_parts(corpus: Any, options: ReadOptions, job: Job) -> Any:
    from tokwidget.corpus.dask_frame import lazy_frame
    from tokwidget.corpus.dask_pass import select_columns

    collection, reader = select_columns(corpus, options)
    warn(reader.log.warnings)
    index = getattr(collection, "index", None)
    meta = _Total().frame(pd.Index([], dtype=np.int64 if index is None else index.dtype))
    return lazy_frame(collection, reader, job, _Total.frame, meta)
