"""`tw.surprisal`: the bits that a causal model needs for each document of a corpus."""

from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from tokwidget.corpus import (
    BatchRows,
    CorpusBatch,
    Reading,
    ReadOptions,
    map_rows,
    takes_reading_options,
)
from tokwidget.corpus.reading import Names
from tokwidget.models.predictor import Predictor
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load

# Enough documents to find some of like length for each call of the model.
_BATCH_BYTES = 2**17
_COLUMNS = {
    "group": object,
    "tokens": np.int64,
    "bytes": np.int64,
    "lost": np.int64,
    "bits": np.float64,
    "bits_per_byte": np.float64,
}


@takes_reading_options
def surprisal(
    tok: Any, model: Any, corpus: Any, *, by: Names = None, **reading: Unpack[Reading]
) -> pd.DataFrame:
    """Measure how well a causal model predicts each document. Lower is better.

    Args:
        tok: The model's tokenizer, or anything that `load` takes.
        model: A causal PyTorch model of `transformers`. It runs on its own device.
        corpus: Any corpus of texts that `stats` takes.
        by: A column to group by, such as the language, or a list of them.

    Returns:
        A row per document: `group`, `tokens`, `bytes`, `lost` (the characters that never reach the
        model), `bits` and `bits_per_byte`. The sum of `bits` over the sum of `bytes` compares
        models whose tokenizers differ.
    """
    options, tok = ReadOptions(by=by, **reading), load(tok)
    meta = pd.DataFrame({name: np.empty(0, dtype) for name, dtype in _COLUMNS.items()})
    measure = partial(_measure, tok, Predictor(tok, model))
    return map_rows(
        corpus, options, measure, meta, title="Running the model", slow_batch_bytes=_BATCH_BYTES
    ).frame


def _measure(tok: Tokenizer, predictor: Predictor, batch: CorpusBatch) -> BatchRows:
    encoded = internals(tok).pipeline.tokenize_batch(batch.texts)
    texts = np.split(encoded.ids, encoded.first[1:-1])
    by_token = predictor.bits_of_many(texts, report=batch.report)
    bits = np.array([own.sum(dtype=np.float64) for own in by_token])
    sizes = np.diff(batch.texts.offsets)
    columns = (
        pd.Series(batch.document_groups, dtype=object),
        np.diff(encoded.first),
        sizes,
        np.bincount(encoded.lost_documents, minlength=len(sizes)),
        bits,
        bits / np.where(sizes, sizes, np.nan),
    )
    return BatchRows(pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True))).astype(_COLUMNS))
