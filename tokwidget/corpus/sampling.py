"""A random sample of a corpus's documents that fits a budget, and is the same at every run."""

import zlib
from typing import Any

import numpy as np
import pandas as pd

from tokwidget.corpus.batches import CorpusBatch
from tokwidget.corpus.passes import PassResult, Place, run_pass
from tokwidget.corpus.reading import ReadOptions

# A sample holds at most so many characters, besides one document of each of the first groups.
MAX_CHARACTERS = 2_000_000
MAX_DOCUMENTS = 20_000
ASSURED_GROUPS = 256
# Of a longer document, only the start is kept.
_LONGEST = 100_000
_LONGEST_ASSURED = 10_000


class Sample:
    """Each document draws a number, and those with the lowest numbers stay."""

    def __init__(self) -> None:
        # The columns are `text`, `group`, `draw` and `row`.
        self.kept = pd.DataFrame()
        self.documents = 0
        self.is_whole = True

    @classmethod
    def of_batch(cls, batch: CorpusBatch) -> "Sample":
        rows, texts = np.flatnonzero(~batch.missing), batch.texts
        draws = np.random.default_rng(zlib.crc32(texts.text.data)).random(len(rows))
        sizes = np.diff(texts.offsets)[rows]
        sample = cls()
        sample.documents = len(rows)
        sample.kept = pd.DataFrame({"group": batch.groups[rows], "draw": draws, "row": rows})
        documents = [texts.document(row) for row in rows.tolist()]
        sample.is_whole = sizes.max(initial=0) <= _LONGEST or max(map(len, documents)) <= _LONGEST
        sample.kept["text"] = pd.Series([text[:_LONGEST] for text in documents], dtype=object)
        return sample

    def add(self, other: "Sample", place: Place, /) -> None:
        self.documents += other.documents
        self.is_whole &= other.is_whole
        if len(new := other.kept):
            new = new.assign(group=place.groups[new["group"]], row=new["row"] + place.first_row)
            self.kept = pd.concat([self.kept, new], ignore_index=True) if len(self.kept) else new
            self._shrink()

    def as_subtotal(self) -> "Sample":
        return self

    def _shrink(self) -> None:
        kept = self.kept.sort_values("draw")
        fits = kept["text"].map(len).cumsum() <= MAX_CHARACTERS
        fits.iloc[MAX_DOCUMENTS:] = False
        if not fits.all():
            # A small group would vanish from an even sample.
            is_assured = ~kept["group"].duplicated() & (kept["group"] < ASSURED_GROUPS) & ~fits
            kept.loc[is_assured, "text"] = kept["text"][is_assured].str[:_LONGEST_ASSURED]
            self.kept, self.is_whole = kept[fits | is_assured].sort_values("row"), False


def sample_corpus(corpus: Any, options: ReadOptions) -> PassResult[Sample]:
    return run_pass(corpus, options, Sample.of_batch, Sample, title="Reading the corpus")
