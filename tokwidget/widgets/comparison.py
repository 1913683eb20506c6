"""The requests of a comparison, whether it stands alone or inside another view."""

from typing import Any

import pandas as pd

from tokwidget.analysis.diff import diff, overlap
from tokwidget.tokenizer import internals
from tokwidget.widgets.configs import config_of
from tokwidget.widgets.readers import Readers
from tokwidget.widgets.view import Handlers

_SIDES = {"removed": "a", "same": "both", "remapped": "both", "added": "b"}
_PAGE = 200


class Comparison(Readers):
    _recent_diff: tuple[tuple[str, str], pd.DataFrame] | None = None

    @property
    def handlers(self) -> Handlers:
        return {
            **super().handlers,
            "compare.configs": self.configs,
            "compare.overlap": self.overlap,
            "compare.scripts": self.scripts,
            "compare.tokens": self.tokens,
        }

    def configs(self) -> dict[str, Any]:
        configs = [config_of(reader.tok) for reader in self.by_name.values()]
        stages = [(title, [config[title] for config in configs]) for title in configs[0]]
        return {"names": list(self.by_name), "stages": [row for row in stages if any(row[1])]}

    def overlap(self) -> dict[str, Any]:
        toks = [reader.tok for reader in self.by_name.values()]
        sizes = [len(internals(tok).vocabulary.ids) for tok in toks]
        common = [[size] * len(toks) for size in sizes]
        for i, a in enumerate(toks):
            for j, b in enumerate(toks[:i]):
                common[i][j] = common[j][i] = overlap(b, a)
        return {"names": list(self.by_name), "sizes": sizes, "common": common}

    def scripts(self, a: str, b: str) -> list[tuple[str | None, list[int]]]:
        """The tokens only in `a`, in both and only in `b`: in all, then by script."""
        counts = self._diff(a, b).groupby(["script", "side"]).size().unstack(fill_value=0)
        counts = counts.reindex(columns=["a", "both", "b"], fill_value=0)
        largest_first = counts.sum(axis="columns").sort_values(ascending=False, kind="stable").index
        rows = zip(largest_first, counts.loc[largest_first].to_numpy().tolist(), strict=True)
        return [(None, counts.sum().tolist()), *rows]

    def tokens(self, a: str, b: str, side: str, script: str | None, offset: int) -> dict[str, Any]:
        frame = self._diff(a, b)
        frame = frame[frame["side"] == side]
        if script is not None:
            frame = frame[frame["script"] == script]
        page = frame[["text", "kind", "id_a", "id_b"]].iloc[offset : offset + _PAGE]
        tokens = [
            (text, kind == "byte", " / ".join(str(id) for id in ids if id is not pd.NA))
            for text, kind, *ids in page.itertuples(index=False)
        ]
        return {"total": len(frame), "tokens": tokens}

    def _diff(self, a: str, b: str) -> pd.DataFrame:
        if self._recent_diff is None or self._recent_diff[0] != (a, b):
            tok_a, tok_b = self.by_name[a].tok, self.by_name[b].tok
            frame = diff(tok_a, tok_b)
            facts = ["script", "kind"]
            from_a = frame.join(tok_a.vocab()[facts], on="id_a")
            frame = from_a.fillna(frame.join(tok_b.vocab()[facts], on="id_b")[facts])
            self._recent_diff = (a, b), frame.assign(side=frame["status"].map(_SIDES))
        return self._recent_diff[1]
