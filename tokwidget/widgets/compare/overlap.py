"""The tokens that two vocabularies share and do not share, by script."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tokwidget.analysis.diff import diff, overlap
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.vocabulary.spelling import FALLBACK_BYTES
from tokwidget.widgets.vocab.search import search_tokens

SIDES = ("a", "both", "b")
_SIDE_OF = {"removed": "a", "same": "both", "remapped": "both", "added": "b"}


def overlap_matrix(toks: list[Tokenizer]) -> list[list[int]]:
    """The tokens that each two have in common. The diagonal has the sizes."""
    common = [[len(internals(tok).vocabulary.ids)] * len(toks) for tok in toks]
    for i, a in enumerate(toks):
        for j, b in enumerate(toks[:i]):
            common[i][j] = common[j][i] = overlap(b, a)
    return common


class VocabularyPair:
    def __init__(self, a: Tokenizer, b: Tokenizer) -> None:
        frame, facts = diff(a, b), ["script", "kind"]
        from_a = frame.join(a.vocab()[facts], on="id_a")
        frame = from_a.fillna(frame.join(b.vocab()[facts], on="id_b")[facts])
        # The fallback token of a byte is not the token of the letter that the byte spells.
        stored = frame["token_a"].fillna(frame["token_b"])
        is_fallback = (frame["kind"] == "byte") & stored.isin(list(FALLBACK_BYTES))
        self._frame = frame.assign(
            side=frame["status"].map(_SIDE_OF),
            text=frame["text"].mask(is_fallback, stored),
            script=frame["script"].mask(is_fallback, "Bytes"),
            has_bytes=(frame["kind"] == "byte") & ~is_fallback,
        )

    def counts(self) -> list[tuple[str | None, list[int]]]:
        """The tokens on each of `SIDES`: in all, then by script, the largest first."""
        scripts = dict.fromkeys([None, *self._frame["script"].unique()])
        rows = [(script, [len(self._rows(side, script)) for side in SIDES]) for script in scripts]
        return sorted(rows, key=lambda row: -sum(row[1]))

    def tokens(self, side: str, script: str | None, query: str = "") -> pd.DataFrame:
        """The tokens on one of `SIDES` that `query` finds in either vocabulary."""
        columns = ["text", "has_bytes", "id_a", "id_b", "token_a", "token_b"]
        frame = self._frame[columns].iloc[self._rows(side, script)]
        if not query:
            return frame
        numbered = frame.assign(place=np.arange(len(frame)))
        entries = pd.concat(
            numbered.rename(columns={f"id_{own}": "id", f"token_{own}": "token"}).dropna(
                subset="id"
            )
            for own in "ab"
        ).sort_values("place", kind="stable")
        by_id = entries.astype({"id": "int64"}).set_index("id")
        return frame.iloc[search_tokens(by_id, query)["place"].unique()]

    def _rows(self, side: str, script: str | None) -> Any:
        return self._groups.get(side if script is None else (side, script), np.empty(0, np.int64))

    @cached_property
    def _groups(self) -> dict[Any, Any]:
        by_script = self._frame.groupby(["side", "script"]).indices
        return {**self._frame.groupby("side").indices, **by_script}
