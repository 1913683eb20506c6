"""A `Stats` as the JSON data that the corpus view draws."""

import math
from typing import Any

import numpy as np
import pandas as pd

from tokwidget.analysis.stats import Stats, measurements
from tokwidget.analysis.stats.examples import Examples
from tokwidget.analysis.stats.part import of_tokenizer
from tokwidget.analysis.stats.worst import (
    MEASURES,
    RANKED_GROUPS,
    Kept,
    length_bin_ends,
)
from tokwidget.tokenizer import internals
from tokwidget.widgets.view import Handlers

_COMMONEST = 12
_PREVIEW_CHARACTERS = 160


def _figure(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _label(label: object) -> str:
    return "(missing)" if label is None else str(label)


class CorpusData:
    def __init__(self, stats: Stats) -> None:
        self._stats = stats
        self._measured = measurements(stats)
        self._names = list(self._measured.tokenizers)
        self._kept = {kept.row: kept for kept in self._measured.worst.all()}
        self.handlers: Handlers = {
            "corpus.overview": self.overview,
            "corpus.worst": self.worst,
            "corpus.document": self.document,
        }

    def overview(self) -> dict[str, Any]:
        return {
            "tokenizers": list(map(self._tokenizer, self._names)),
            "groups": self._groups(),
            "binEnds": length_bin_ends(),
        }

    def _tokenizer(self, name: str) -> dict[str, Any]:
        usage = self._measured.pooled[name]
        tokens = self._measured.commonest(name, _COMMONEST)
        fragments = internals(self._measured.tokenizers[name]).vocabulary.fragments
        order = np.argsort(-usage.lost.counts, kind="stable")[:_COMMONEST]
        lost = zip(usage.lost.values[order].tolist(), usage.lost.counts[order], strict=True)
        return {
            "name": name,
            "summary": {key: _figure(column[name]) for key, column in self._stats.summary.items()},
            "lost": int(usage.lost.counts.sum()),
            "lengths": usage.lengths.values.tolist(),
            "documents": usage.lengths.counts.tolist(),
            "commonTokens": [
                _item(
                    id, text, f"id {id}" if id >= 0 else "no id", count, id >= 0 and fragments[id]
                )
                for id, text, count in zip(
                    tokens.index.tolist(), tokens["text"], tokens["count"], strict=True
                )
            ],
            "lostCharacters": [
                _item(value, chr(value >> 1), _loss_detail(value), count, False)
                for value, count in lost
            ],
        }

    def _groups(self) -> dict[str, Any] | None:
        labels, reference = self._measured.labels, self._measured.reference
        if not labels:
            return None

        def matrix(column: pd.Series) -> list[list[float | None]]:
            rows = column.to_numpy().reshape(len(labels), -1)[:RANKED_GROUPS]
            return [list(map(_figure, row)) for row in rows]

        measures = ("premium", "fertility", "lost_rate")
        return {
            "labels": list(map(_label, labels[:RANKED_GROUPS])),
            "total": len(labels),
            "reference": None if reference is None else _label(labels[reference]),
            "figures": {measure: matrix(self._stats.groups[measure]) for measure in measures},
        }

    def listings(self) -> list[dict[str, Any]]:
        """The parameters of `worst` for every figure, cell and length bar; the summary's first."""
        groups = range(min(len(self._measured.labels), RANKED_GROUPS))
        numbers = range(len(self._names))
        keys: list[tuple[int, str, int | None]] = [
            (number, kind, key)
            for key in (None, *groups)
            for number in numbers
            for kind in MEASURES
        ]
        for number, usage in enumerate(self._measured.pooled.values()):
            bins = np.unique(np.searchsorted(length_bin_ends(), usage.lengths.values))
            keys += [(number, "bin", key) for key in bins.tolist()]
        return [{"tokenizer": number, "kind": kind, "key": key} for number, kind, key in keys]

    def worst(self, tokenizer: int, kind: str, key: Any) -> list[dict[str, Any]]:
        if kind in MEASURES:
            documents = self._measured.worst.by_measure(tokenizer, kind, key)
        elif kind == "bin":
            documents = self._measured.worst.by_length_bin(tokenizer, key)
        else:
            documents = Examples(self._measured)._containing(tokenizer, kind, key)
        return [self._entry(kept, tokenizer) for kept in documents]

    def _entry(self, kept: Kept, tokenizer: int) -> dict[str, Any]:
        words, visible = kept.figures[:2].tolist()
        _, lost, length = of_tokenizer(kept.figures, tokenizer).tolist()
        labels = self._measured.labels
        group = f"{_label(labels[kept.group])}, " if labels else ""
        return {
            "row": kept.row,
            "source": f"{group}{self._measured.row_name(kept.row)}",
            "preview": kept.text[:_PREVIEW_CHARACTERS],
            "length": length,
            "words": words,
            "lost": lost / visible if visible else None,
        }

    def document(self, row: int) -> dict[str, Any]:
        return {"text": self._kept[row].text, "isWhole": self._kept[row].is_whole}


def _loss_detail(value: int) -> str:
    return f"U+{value >> 1:04X} {'unknown' if value & 1 else 'dropped'}"


def _item(key: int, text: str, detail: str, count: Any, has_bytes: Any) -> dict[str, Any]:
    return {
        "key": key,
        "text": text,
        "detail": detail,
        "count": int(count),
        "hasBytes": bool(has_bytes),
    }
