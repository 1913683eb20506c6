"""What kernels rely on. They do not check bounds, so every pipeline starts with `validate`."""

import numpy as np

from tokwidget import spec
from tokwidget.errors import TokwidgetError


def validate(tokenizer: spec.Spec) -> None:
    model = tokenizer.model
    if isinstance(model, spec.Unigram):
        size = len(model.pieces)
        _require(0 < size == len(model.scores), "each piece needs one score")
        _require(model.unk_id is None or 0 <= model.unk_id < size, "unk_id is no piece's id")
    else:
        ids = np.fromiter(model.vocab.values(), np.int64, len(model.vocab))
        _require(_are_ids(ids), f"an id of the vocabulary is not from 0 to {spec.MAX_ID:,}")
        if isinstance(model, spec.BPE):
            _check_merges(model.merges, ids)
    added = tokenizer.added_tokens
    _require(_are_ids(np.array([t.id for t in added])), "an added token's id is out of range")
    _require(all(token.content for token in added), "an added token is empty")


def _check_merges(merges: np.ndarray, ids: np.ndarray) -> None:
    _require(merges.dtype == np.int32 and merges.shape[1:] == (4,), "a merge needs four integers")
    _require(bool(np.isin(merges[:, :3], ids).all()), "a merge names an id that no token has")
    _require(merges[:, 3].min(initial=0) >= 0, "a merge has a negative rank")


def _are_ids(values: np.ndarray) -> bool:
    return bool(values.min(initial=0) >= 0 and values.max(initial=0) <= spec.MAX_ID)


def _require(holds: bool, cause: str) -> None:
    if not holds:
        raise TokwidgetError(f"{cause}. Use the files as their library saved them.")
