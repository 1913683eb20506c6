"""Keep the documents with the highest scores, in many short lists at once."""

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Ints, Longs, wide

FERTILITY, LOSS, LENGTH = 0, 1, 2
MEASURES = 3
# Enough for any 32-bit length.
LENGTH_BINS = 120


@helper
def _offer(scores: NDArray[np.float64], owners: Longs, slot: int, score: float, owner: int) -> int:
    """Insert into a list in falling order. Among equals, the earlier document stays ahead."""
    place = scores.shape[1] - 1
    if score <= scores[slot, place]:
        return 0
    while place > 0 and scores[slot, place - 1] < score:
        scores[slot, place] = scores[slot, place - 1]
        owners[slot, place] = owners[slot, place - 1]
        place -= 1
    scores[slot, place] = score
    owners[slot, place] = owner
    return 1


@kernel
def rank_documents(
    rows: Longs,
    groups: Longs,
    words: Ints,
    visible: Ints,
    tokens: Ints,
    lost: Ints,
    lengths: Ints,
    scores: NDArray[np.float64],
    owners: Longs,
) -> int:
    """Offer each document, by its row, to the lists that it belongs in; return the insertions.

    The lists: one per length bin, then one per measure for the whole corpus, then for each group
    that there is room for. Bins end at 1, 2, ... 8, 10, 12, 14, 16, 20: four to a doubling.
    """
    inserted = 0
    for d in range(len(rows)):
        if lengths[d] < 0:
            continue
        rest, length_bin = max(wide(lengths[d]) - 1, 0), 0
        while rest >= 8:
            rest >>= 1
            length_bin += 4
        length = np.float64(lengths[d])
        inserted += _offer(scores, owners, length_bin + rest, length, rows[d])
        for slot in (LENGTH_BINS, LENGTH_BINS + MEASURES * (groups[d] + 1)):
            if slot < len(scores):
                inserted += _offer(scores, owners, slot + LENGTH, length, rows[d])
                if words[d]:
                    fertility = tokens[d] / words[d]
                    inserted += _offer(scores, owners, slot + FERTILITY, fertility, rows[d])
                if lost[d] and visible[d]:
                    inserted += _offer(scores, owners, slot + LOSS, lost[d] / visible[d], rows[d])
    return inserted
