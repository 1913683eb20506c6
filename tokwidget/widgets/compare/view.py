"""CompareView: several tokenizers on one text."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import traitlets

from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer.loading import load_several
from tokwidget.widgets import markup
from tokwidget.widgets.compare.requests import Comparison
from tokwidget.widgets.tables import static_card
from tokwidget.widgets.text.base import TextView, requests_for
from tokwidget.widgets.view import bundle
from tokwidget.wording import counted


class CompareView(TextView):
    """One text with a row per tokenizer, their configs side by side, and their shared vocabulary.

    Args:
        tokenizers: A list or a `{name: source}` dict of anything that `load` takes.
        text: By default, an example that suits the first tokenizer.
        messages: A chat, in place of `text`. Each row draws its own template's prompt.
        chat: Options for `tok.chat`, such as `tools` or `max_length`.
        values: For each tokenizer, as in `TokenView`. All rows share one scale.
        models: For each tokenizer, a causal model, whose bits colour its tokens. Like `values`, a
            dict by the tokenizers' names, or a list in their order with None for no model.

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
        values: Any = None,
        models: Any = None,
    ) -> None:
        loaded = load_several(tokenizers)
        texts, names = requests_for(Comparison, loaded, text, messages, chat), list(loaded)
        texts.colour_by(text, _by_name(values, "values", names), _by_name(models, "models", names))
        super().__init__(texts, text)

    def to_frame(self) -> pd.DataFrame:
        """Every tokenizer's `Encoding.to_frame()`, one under another, with a `tokenizer` column."""
        self._require_open()
        frames = []
        for name in self._texts.readers_of(self.text):
            frames.append(self._tokenized(name).kept.to_frame())
            frames[-1].insert(0, "tokenizer", name)
        # An empty frame's columns would loosen the others' dtypes.
        return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)

    def _static(self) -> markup.Element:
        return static_card("Tokenizers compared", *self._static_rows())


def _by_name(given: Any, argument: str, names: list[str]) -> dict[str, Any]:
    if isinstance(given, Mapping):
        for name in given.keys() - names:
            raise TokwidgetError(f"{argument} has {name!r}, but the tokenizers are named {names}.")
    elif isinstance(given, list | tuple) or hasattr(given, "tolist"):
        if len(given) != len(names):
            raise TokwidgetError(
                f"{argument} has {counted(len(given), 'item')} for "
                f"{counted(len(names), 'tokenizer')}. Give one or None for each, or a dict."
            )
        given = dict(zip(names, given, strict=True))
    elif given is not None:
        raise TypeError(
            f"{argument} must be a list in the tokenizers' order or a dict by their names, "
            f"not {type(given).__name__}."
        )
    return {name: given[name] for name in names if (given or {}).get(name) is not None}
