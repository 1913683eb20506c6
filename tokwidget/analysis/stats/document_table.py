"""The figures of every document, held as the batches gave them, at 4 bytes a number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.corpus.sparse_counts import Integers
from tokwidget.kernels.memory import Ints

# One tokenizer's named columns, with a value for each document of a batch. A column of the text
# itself, such as `words`, is the same array for all tokenizers.
Figures = dict[str, NDArray]
# The columns of `Stats.documents`, and all that the table holds.
SHOWN = ("bytes", "characters", "words", "tokens", "lost")
_HELD = (*SHOWN, "documents", "visible", "failed", "depth")


class Block(NamedTuple):
    groups: Ints
    by_tokenizer: list[Figures]

    @classmethod
    def of(cls, groups: Ints, by_tokenizer: list[Figures]) -> "Block":
        arrays = {id(own[n]): own[n] for own in by_tokenizer for n in _HELD if n in own}
        held = {key: _compact(array) for key, array in arrays.items()}
        return cls(
            groups, [{n: held[id(own[n])] for n in _HELD if n in own} for own in by_tokenizer]
        )


def _compact(values: NDArray) -> NDArray:
    """A column of one value, as `lost` mostly is, takes no memory."""
    if len(values) and values[0] == values[-1] and (values == values[0]).all():
        return np.broadcast_to(values[0], values.shape)
    return values


class DocumentTable:
    def __init__(self, blocks: Sequence[Block] = ()) -> None:
        self.blocks = list(blocks)
        self.rows = sum(len(block.groups) for block in blocks)

    @property
    def tokenizers(self) -> int:
        return len(self.blocks[0].by_tokenizer)

    @property
    def nbytes(self) -> int:
        columns = [block.groups for block in self.blocks]
        columns += [c for block in self.blocks for own in block.by_tokenizer for c in own.values()]
        return sum({id(c): c.nbytes for c in columns if c.strides != (0,)}.values())

    def extend(self, later: "DocumentTable", regroup: Integers) -> None:
        numbers = regroup.astype(np.int32)
        self.blocks += [b._replace(groups=_compact(numbers[b.groups])) for b in later.blocks]
        self.rows += later.rows

    def groups(self) -> Ints:
        return np.concatenate([np.empty(0, np.int32), *(block.groups for block in self.blocks)])

    def column(self, name: str, tokenizer: int = 0) -> NDArray:
        return self.interleaved(name, [tokenizer])

    def interleaved(self, name: str, tokenizers: Sequence[int]) -> NDArray:
        """Each document's value under each of the tokenizers in turn."""
        dtype = np.bool_ if name == "documents" else np.int32
        found: NDArray = np.empty((self.rows, len(tokenizers)), dtype)
        start = 0
        for groups, by_tokenizer in self.blocks:
            for place, tokenizer in enumerate(tokenizers):
                # A batch of missing conversations has only the columns of texts.
                found[start : start + len(groups), place] = by_tokenizer[tokenizer].get(name, 0)
            start += len(groups)
        return found.ravel()
