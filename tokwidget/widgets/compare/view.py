"""CompareView: several tokenizers on one text."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import traitlets

from tokwidget.tokenizer.loading import load_several
from tokwidget.widgets import markup
from tokwidget.widgets.compare.requests import Comparison
from tokwidget.widgets.text.base import TextView, requests_for
from tokwidget.widgets.view import bundle


class CompareView(TextView):
    """One text with a row per tokenizer, their configs side by side, and their shared vocabulary.

    Args:
        tokenizers: A list or a `{name: source}` dict of anything that `load` takes.
        text: By default, an example that suits the first tokenizer.
        messages: A chat, in place of `text`. Each row draws its own template's prompt.
        chat: Options for `tok.chat`, such as `tools` or `max_length`.

    Attributes:
        text: The text; for a chat, the messages' contents. A trait, synced both ways.
        selection: A `(start, end)` span of `text`, or None. A trait, synced both ways.
    """

    _esm = bundle("compare")
    _tab = traitlets.Unicode("Tokens").tag(sync=True)
    # The names of the tokenizers that are switched off.
    _off: Any = traitlets.List().tag(sync=True)
    # The list of tokens that is open in the overlap, as the parameters of its request.
    _listing: Any = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)

    def __init__(
        self,
        tokenizers: Any,
        text: str | None = None,
        *,
        messages: Sequence[Any] | None = None,
        chat: Mapping[str, Any] | None = None,
    ) -> None:
        loaded = load_several(tokenizers)
        super().__init__(requests_for(Comparison, loaded, text, messages, chat), text)

    def to_frame(self) -> pd.DataFrame:
        """Every tokenizer's `Encoding.to_frame()`, one under another, with a `tokenizer` column."""
        self._require_open()
        frames = []
        for name in self._texts.readers_of(self.text):
            frames.append(self._tokenized(name).encoding.to_frame())
            frames[-1].insert(0, "tokenizer", name)
        # An empty frame's columns would loosen the others' dtypes.
        return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)

    def _static(self) -> markup.Element:
        return markup.card("Tokenizers compared", *self._static_rows())
