"""All that a pass of `stats` found. Tables and views are made from it."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from tokwidget.analysis.stats.part import ID_SHIFT, Usage
from tokwidget.analysis.stats.totals import Totals
from tokwidget.corpus import Passed, ReadOptions
from tokwidget.corpus.request import listed
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer, internals


class Measurements:
    def __init__(
        self,
        tokenizers: dict[str, Tokenizer],
        passed: Passed[Totals],
        options: ReadOptions,
        reference: Hashable,
    ) -> None:
        part = passed.total.as_part()
        self.tokenizers = tokenizers
        self.worst = passed.total.worst
        self.witnesses = passed.total.witnesses
        self.is_grouped = options.by is not None
        self.labels = passed.labels if self.is_grouped else []
        self.reference = _group_number(self.labels, reference)
        self.sizes = part.sizes
        self.grouped = dict(zip(tokenizers, part.usages, strict=True))
        self.pooled = {
            name: Usage(*(counts.pooled() for counts in usage))
            for name, usage in self.grouped.items()
        }

    def commonest(self, name: str, limit: int | None = None) -> pd.DataFrame:
        """Indexed by the ids of a tally, which tell tokens with no id apart."""
        vocabulary, used = internals(self.tokenizers[name]).vocabulary, self.pooled[name].tokens
        order = np.argsort(-used.counts, kind="stable")[:limit]
        ids = used.values[order] - ID_SHIFT

        def unlisted(id: int) -> str:
            return vocabulary.spelling.token_bytes(chr(-1 - id)).decode()

        columns = {
            "tokenizer": name,
            "id": np.maximum(ids, -1),
            "token": [vocabulary.tokens[id] if id >= 0 else chr(-1 - id) for id in ids.tolist()],
            "text": [vocabulary.text(id) if id >= 0 else unlisted(id) for id in ids.tolist()],
            "count": used.counts[order],
        }
        return pd.DataFrame(columns, ids).astype({"tokenizer": str, "token": str, "text": str})

    def row_name(self, row: int) -> str:
        return f"row {row:,}"


def _group_number(labels: list[Hashable], reference: Hashable) -> int | None:
    if reference is None or not labels:
        return None
    if reference in labels:
        return labels.index(reference)
    # The labels of a CSV file are text, even where they look like numbers.
    if str(reference) in labels:
        return labels.index(str(reference))
    raise TokwidgetError(f"reference={reference!r} is not one of the groups: {listed(labels)}.")
