"""CompareView: several tokenizers on one text."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from tokwidget.tokenizer.loading import load_several
from tokwidget.widgets import markup
from tokwidget.widgets.comparison import Comparison
from tokwidget.widgets.text_view import TextView
from tokwidget.widgets.view import Request, bundle


class CompareView(TextView):
    """One text with a row per tokenizer, their configs side by side, and their shared vocabulary.

    Args:
        tokenizers: A list or a `{name: source}` dict of anything that `load` takes.
        text: By default, an example that suits the first tokenizer.
        messages: A chat, in place of `text`. Each row shades its own template's overhead.

    Attributes:
        text: The text; for a chat, the messages' contents. A trait, synced both ways.
        selection: A `(start, end)` span of `text`, or None. A trait, synced both ways.
    """

    _esm = bundle("compare")
    _readers_class = Comparison

    def __init__(
        self, tokenizers: Any, text: str | None = None, *, messages: Sequence[Any] | None = None
    ) -> None:
        super().__init__(load_several(tokenizers), text, messages)

    def to_frame(self) -> pd.DataFrame:
        """Every tokenizer's `Encoding.to_frame()`, one under another, with a `tokenizer` column."""
        self._require_open()
        frames = []
        for name, reader in self._readers.by_name.items():
            frames.append(reader.encoding(self.text, self._special_tokens).to_frame())
            frames[-1].insert(0, "tokenizer", name)
        # An empty frame's columns would loosen the others' dtypes.
        return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)

    def _saved_requests(self) -> list[Request]:
        return [*super()._saved_requests(), ("compare.configs", {}), ("compare.overlap", {})]

    def _static(self) -> markup.Element:
        return markup.card("Tokenizers compared", *self._static_rows())
