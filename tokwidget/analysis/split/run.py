"""The pass that splits each batch, and the table that is made of the parts."""

from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tokwidget.analysis.input_notes import of_documents, of_tokenizers
from tokwidget.analysis.split.part_search import Prefix, find_parts, gathered_batches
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
from tokwidget.findings import Finding, Tally
from tokwidget.kernels.boundaries import Sizes
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.wording import counted, named

# No batch has so many tokens, and sums with it stay within 32 bits.
_NO_LIMIT = 2**30
_MISSING = Finding("missing", "flaw", "A document is missing.")


@takes_reading_options
def split(
    tok: Any,
    corpus: Any,
    max_length: int | None = None,
    *,
    overlap: int = 0,
    prefix: str = "",
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """Splits documents into parts of at most `max_length` tokens, special tokens included.

    A part ends at the best boundary that leaves it at least half full: before a Markdown heading,
    or after a paragraph, a line, a sentence or a word. It never ends with a heading, and a fenced
    block that fits stays whole. Without `overlap` or `prefix`, the parts joined are the document.

    Args:
        tok: A tokenizer, or anything that `load` takes.
        corpus: Any corpus of texts that `stats` takes. For a Dask corpus the result is lazy.
        max_length: By default the model's limit.
        overlap: How many tokens of a part's end the next part may repeat.
        prefix: Such as `"passage: "`. It starts each part's text, and counts within the limit.

    Returns:
        A row per part, with the columns `row` (the document's label, or its file if each file is
        one document), `start` and `end` (code points of the document), `text` and `tokens`.
    """
    options, tok = ReadOptions(**reading), load(tok)
    sizes, before = _sizes(tok, _limit(tok, max_length), whole_number(overlap, "overlap"), prefix)
    warn(of_tokenizers({tok.name: tok}))
    measure = partial(_split_batch, tok, sizes, before)
    meta = _frame(np.empty((4, 0), np.int64), [])
    mapped = map_rows(corpus, options, measure, meta, title="Splitting", label_column="row")
    if mapped.documents is not None:
        missing = sum(found.times for found in mapped.findings)
        warn(of_documents(mapped.documents - missing, missing))
    return mapped.frame


def _limit(tok: Tokenizer, max_length: int | None) -> int:
    own = tok.model_max_length
    if max_length is None and own is None:
        raise TokwidgetError(f"{tok.name} does not state its model's limit. Pass max_length.")
    limit = whole_number(own if max_length is None else max_length, "max_length")
    if own is not None and limit > own:
        warn([f"max_length is {limit:,}, but the model of {tok.name} takes only {own:,} tokens."])
    return min(limit, _NO_LIMIT)


def _sizes(tok: Tokenizer, limit: int, overlap: int, prefix: str) -> tuple[Sizes, Prefix]:
    if not isinstance(prefix, str):
        raise TypeError(f"prefix must be a str, not {type(prefix).__name__}.")
    # A space at its end mostly joins the text's first token.
    whole, usual = (
        tok.count(text, add_special_tokens=False) if text else 0
        for text in (prefix, prefix.rstrip())
    )
    counts = np.array([0, 1, usual, max(usual + 1, whole)], np.int32)
    specials, one, taken, least = _lengths(tok, counts).tolist()
    if limit < max(least, 1):
        and_prefix = f", and the prefix {counted(taken - specials, 'token')}" * bool(prefix)
        raise TokwidgetError(
            f"max_length is {limit:,}, which leaves no room for text: {tok.name} adds "
            f"{counted(specials, 'special token')} to each part{and_prefix}. "
            f"Give at least {max(least, 1)}."
        )
    # A template may hold the text twice, or not at all.
    copies = one - specials
    most = (limit - taken) // copies if copies else _NO_LIMIT
    if not 0 <= overlap < most:
        raise TokwidgetError(
            f"overlap is {overlap:,}, but must be from 0 to {most - 1:,}, so that a part of "
            f"{limit:,} tokens has room for new text."
        )
    half = -((specials + taken - limit) // (2 * max(copies, 1)))
    return Sizes(max(half, overlap + 1), most, overlap), Prefix(prefix.encode(), usual)


def _lengths(tok: Tokenizer, counts: NDArray[np.int32]) -> NDArray[np.int32]:
    return internals(tok).pipeline.post_processor.lengths(counts, True)


def _split_batch(tok: Tokenizer, sizes: Sizes, prefix: Prefix, batch: CorpusBatch) -> BatchRows:
    texts = batch.texts
    parts = find_parts(internals(tok).pipeline.bulk, texts, sizes, prefix)
    parts = parts.at(~batch.missing[parts.documents])
    if (failed := parts.starts[parts.tokens > sizes.most]).size:
        character = texts.text[failed[0] : failed[0] + 4].tobytes().decode(errors="ignore")[0]
        raise TokwidgetError(
            f"max_length is too small for one character: {named(character)} alone takes "
            f"{tok.count(prefix.text.decode() + character)} tokens under {tok.name}, "
            f"{'the prefix and ' * bool(prefix.text)}special tokens included. Raise it."
        )
    places = np.stack([texts.offsets[parts.documents], parts.starts, parts.ends])
    continuing = np.flatnonzero(texts.text.view(np.int8) < -0x40)
    characters = places - np.searchsorted(continuing, places)
    tokens = _lengths(tok, parts.tokens + prefix.tokens)
    figures = np.stack([parts.documents, *(characters[1:] - characters[0]), tokens])
    arrays = [
        pa.LargeStringArray.from_buffers(
            len(own), pa.py_buffer(own.offsets.astype(np.int64)), pa.py_buffer(own.text)
        )
        for _, own in gathered_batches(texts, parts.starts, parts.ends, prefix.text)
    ]
    missing = Tally[int]()
    missing.add(_MISSING, int(batch.missing.argmax()), int(batch.missing.sum()))
    return BatchRows(_frame(figures, arrays), missing)


def _frame(figures: NDArray[np.int64], texts: list[pa.Array]) -> pd.DataFrame:
    documents, start, end, tokens = figures
    text = pa.chunked_array(texts, pa.large_string()).to_pandas().array
    return pd.DataFrame({"start": start, "end": end, "text": text, "tokens": tokens}, documents)
