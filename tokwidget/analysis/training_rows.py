"""What the frames of `encode_chats` and `encode_words` share: arrays by row, and `problem`."""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tokwidget.analysis.input_notes import of_tokenizers
from tokwidget.tokenizer import Tokenizer

# The label that PyTorch's cross-entropy leaves out of the loss.
IGNORED_LABEL = -100
# Such a column without rows. Dask writes Parquet by its type, and cannot tell what objects hold.
# The values stay numpy's arrays, since pandas cannot read back a file of Arrow's lists.
NO_ARRAYS = pd.arrays.ArrowExtensionArray(pa.array([], pa.list_(pa.int32())))


def row_arrays(values: NDArray, sizes: NDArray[np.integer], is_held: NDArray[np.bool_]) -> NDArray:
    """A column of views of `values`, one after the other, with None for a row that is not held."""
    ends = np.cumsum(sizes).tolist()
    # Arrays that all have one length must not become one array of two dimensions.
    column = np.fromiter(map(values.__getitem__, map(slice, [0, *ends], ends)), object, len(ends))
    column[~is_held] = None
    return column


def tokenizer_warnings(tok: Tokenizer) -> list[str]:
    """For ids that are trained on, a difference from AutoTokenizer is worth a warning each time."""
    return list(map(str, of_tokenizers({tok.name: tok}, remarks=True)))


def problem_warnings(rows: pd.DataFrame, what: str) -> list[str]:
    if not len(problems := rows.problem.dropna()):
        return []
    return [
        f"{what} with a problem: {len(problems):,} of {len(rows):,}. "
        f"rows[rows.problem.isna()] leaves them out. The first: {problems.iloc[0]}"
    ]
