"""Splits raw text into chunks that a pipeline encodes apart just as it would together.

A chunk is about a word with its punctuation. One that was seen before skips every step, and since
it is raw text, several tokenizers can share it.

Under GPT-2's pattern a split before a space is safe after any visible character:

>>> from tokwidget.pipeline.steps.pre_tokenizers import pre_tokenizer_steps
>>> from tokwidget.spec import ByteLevel
>>> chunker = Chunker.proven_for(pre_tokenizer_steps(ByteLevel(False, True)))
>>> chunks = chunker.split(Batch.from_strings(["Yes,  it's so"]))
>>> chunks.spell(chunks.starts, chunks.ends)
['Yes,', "  it's", ' so']
"""

import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from tokwidget import unicode
from tokwidget.kernels.chunks import BLANKS, BOUNDARY_ROWS, STRIDE, split_chunks
from tokwidget.kernels.memory import Flags, Ints
from tokwidget.pipeline.tables import padded
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.pre_tokenized import NO_INTS, Boundary, PreTokenized, Step

# Below this size, a batch repeats too few chunks to pay for a second table.
LEAST_BYTES = 2**15
# English has 6 bytes a chunk, and 7% of it is new. Code has 10, and 37% is new.
MOST_MEAN_BYTES = 7
_SAMPLE_BYTES = 2**15


def is_worth_splitting(batch: Batch) -> bool:
    """Asked first, so that a small job needs no proof of where to split."""
    return len(batch.text) >= LEAST_BYTES


def is_worth_splitting_alone(batch: Batch) -> bool:
    """Whether a tokenizer gains by chunks that it shares with no other.

    Short chunks repeat; those of code seldom do. Each run of blanks is taken to start a chunk, so
    this too needs no proof.
    """
    if not is_worth_splitting(batch):
        return False
    sample = batch.text[:_SAMPLE_BYTES]
    is_blank = functools.reduce(np.logical_or, (sample == ord(blank) for blank in BLANKS))
    chunks = 1 + int(np.count_nonzero(is_blank[1:] > is_blank[:-1]))
    return len(sample) <= MOST_MEAN_BYTES * chunks


class Chunker:
    def __init__(self, boundaries: Flags) -> None:
        self.boundaries = boundaries

    @classmethod
    def after(cls, chars: Mapping[str, Ints]) -> "Chunker":
        """Splits before each blank where it follows one of its code points."""
        boundaries = np.zeros((BOUNDARY_ROWS, len(BLANKS)), np.bool_)
        for column, blank in enumerate(BLANKS):
            boundaries[chars[blank], column] = True
        return cls(boundaries)

    @classmethod
    def proven_for(cls, steps: Sequence[Step]) -> "Chunker | None":
        """None unless a split is safe after most small letters: chunks would be too long."""
        chars = {blank: _safe_before(blank, steps) for blank in BLANKS}
        letters = (chars[" "] >= ord("a")) & (chars[" "] <= ord("z"))
        return cls.after(chars) if letters.sum() > 13 else None

    @classmethod
    def shared_by(cls, chunkers: Iterable["Chunker | None"]) -> "Chunker | None":
        """Splits where all of them do. None if there are none."""
        boundaries = [chunker.boundaries for chunker in chunkers if chunker]
        return cls(np.logical_and.reduce(boundaries)) if boundaries else None

    def split(self, batch: Batch) -> PreTokenized:
        """The chunks, in the place of pre-tokens."""
        pre_tokens = PreTokenized(batch)
        pre_tokens.text = padded(batch.text, STRIDE)
        bounds = np.empty(len(batch.text) // 2 + len(batch) + 2, np.int32)
        first = np.empty(len(batch) + 1, np.int32)
        count = split_chunks(pre_tokens.text, batch.offsets, self.boundaries, bounds, first)
        pre_tokens.divide(bounds[:count], bounds[1 : count + 1], first)
        return pre_tokens


def _safe_before(blank: str, steps: Sequence[Step]) -> Ints:
    """The characters between which and the blank no step looks across."""
    boundary: Boundary | None = Boundary(_visible_chars(), _visible_chars(), ord(blank))
    for done, step in enumerate(steps, 1):
        if boundary and (boundary := step.follow(boundary)) and boundary.is_split:
            return (
                NO_INTS if any(later.needs_openings for later in steps[done:]) else boundary.sources
            )
    return NO_INTS


@functools.cache
def _visible_chars() -> Ints:
    visible = ~unicode.mask("white_space")[: BOUNDARY_ROWS - 1]
    visible[0xD800:0xE000] = False
    return np.flatnonzero(visible).astype(np.int32)
