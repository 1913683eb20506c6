"""Finds the tokens that training hardly reached, after Land and Bartolo (2024).

A token that never occurs is pushed the same way at every step, so the output rows of such tokens
end up pointing one way. Rows that are known to be unreached show which way. An input row that is
not tied gets no gradient at all, and weight decay shrinks it.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.findings import Finding
from tokwidget.models.embeddings import Embeddings
from tokwidget.tokenizer import Tokenizer, internals

Floats = NDArray[np.float32]

# As shares of the median token's. Under GPT-2 the first gives the 26 tokens that Land and Bartolo
# verified, and one more.
_NEAR = 0.4
_SHORT = 0.2
_FEWEST_REFERENCES = 3
_BLOCK_ROWS = 4096


class _Measure(NamedTuple):
    # By row. A token is untrained where its share of the limit is under 1.
    values: Floats
    shares: Floats
    sentence: str


def untrained(tok: Tokenizer, found: Embeddings, unreachable: Collection[int]) -> Iterator[Finding]:
    """The least trained first. One finding without a token says that nothing tells."""
    vocabulary = internals(tok).vocabulary
    ids = np.array([id for id in vocabulary.ids if id < found.rows])
    special = [id for id in vocabulary.added if id < found.rows and vocabulary.kind(id) != "added"]
    spare = np.setdiff1d(np.arange(found.rows), ids).tolist()
    measures: list[_Measure] = []
    outputs = (found.head or found.inputs).weight.detach()
    if not outputs.is_floating_point() or outputs.is_meta:
        yield _untold("its embeddings are quantised or not in memory")
        return
    distances = _distances(
        outputs, sorted({*unreachable, *special, *spare} & {*range(found.rows)}), ids
    )
    if distances is not None:
        sentence = "its row is at a cosine distance of {:.2g} from those that no training reached"
        measures.append(_measure(distances, ids, _NEAR, sentence))
    if not found.is_tied:
        norms = _by_row(found.inputs.weight.detach(), lambda rows: rows.norm(dim=1))
        measures.append(_measure(norms, ids, _SHORT, "its input row has a norm of {:.2g}"))
    shares = np.array([measure.shares[ids] for measure in measures]).reshape(-1, len(ids))
    least = shares.min(axis=0, initial=np.inf)
    # The audit lists these already, and no text brings the model to them.
    least[np.isin(ids, list(unreachable))] = np.inf
    if distances is None and not (least < 1).any():
        yield _untold("it has no rows that point one way as unreached ones do, to compare with")
    for at in np.argsort(least, kind="stable")[: (least < 1).sum()].tolist():
        id = int(ids[at])
        told = [text.format(values[id]) for values, share, text in measures if share[id] < 1]
        yield Finding("untrained", "flaw", "; ".join(told), id=id, token=vocabulary.tokens[id])


def _untold(cause: str) -> Finding:
    return Finding(
        "untrained", "remark", f"nothing tells which tokens are untrained in this model: {cause}"
    )


def _measure(values: Floats, ids: NDArray, limit: float, sentence: str) -> _Measure:
    usual = float(np.median(values[ids]))
    return _Measure(values, values / (limit * usual), f"{sentence}, and the median is {usual:.2g}")


def _distances(table: Any, candidates: list[int], ids: NDArray) -> Floats | None:
    """By row, the cosine distance to the unreached rows. None if `candidates` show none.

    Some candidates were trained all the same, as an eos token is. So only those count that lie
    at most twice as far from their median as most do, and only if they point one way.
    """
    import torch

    cosine = torch.nn.functional.cosine_similarity
    rows = table[candidates].float()
    rows = torch.nn.functional.normalize(rows[rows.any(dim=1)], dim=1)
    if len(rows) < _FEWEST_REFERENCES:
        return None
    apart = 1 - cosine(rows, rows.median(dim=0).values[None])
    middle = apart.sort().values[max(len(rows) // 2, _FEWEST_REFERENCES - 1)]
    rows = rows[apart <= middle + middle.abs()]
    total = rows.sum(dim=0, keepdim=True)
    # A row of zeros was never trained either.
    distances = _by_row(table, lambda block: (1 - cosine(block, total)) * block.any(dim=1))
    spread = 1 - float(cosine(rows, total - rows).median())
    return distances.clip(0) if spread < _NEAR * np.median(distances[ids]) else None


def _by_row(table: Any, measure: Callable[[Any], Any]) -> Floats:
    blocks = table.split(_BLOCK_ROWS)
    return np.concatenate([measure(block.float()).cpu().numpy() for block in blocks])
