"""TokenView: one tokenizer on an editable text."""

from collections.abc import Mapping, Sequence
from typing import Any

import traitlets

from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer.encoding import Encoding
from tokwidget.tokenizer.loading import load
from tokwidget.widgets import markup
from tokwidget.widgets.compare.configs import summary
from tokwidget.widgets.explain.stage_table import findings_list
from tokwidget.widgets.tables import static_card
from tokwidget.widgets.text.base import TextView, requests_for
from tokwidget.widgets.text.given import checked_ids, trace_ids
from tokwidget.widgets.text.requests import TextRequests
from tokwidget.widgets.text.tokenized import TokenizedText
from tokwidget.widgets.view import bundle


class TokenView(TextView):
    """An editable text with its tokens drawn over it, and as chips. A click explains a token.

    Args:
        tok: A tokenizer, or anything that `load` takes.
        text: By default, an example that suits the tokenizer.
        messages: A chat, in place of `text`, drawn as assistant tokens, other content and overhead.
        chat: Options for `tok.chat`, such as `tools` or `max_length`.
        ids: Exactly these tokens, in place of `text`, without encoding again.
        values: A number or a label for each token, shown as its colour. None is no value.
        model: A causal PyTorch model of `transformers`. Each token is coloured by its bits.

    Attributes:
        text: The text; for a chat, the rendered prompt. A trait, synced both ways.
        selection: A `(start, end)` span of `text`, or None. A trait, synced both ways.
    """

    _esm = bundle("token")
    _about = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        tok: Any,
        text: str | None = None,
        *,
        messages: Sequence[Any] | None = None,
        chat: Mapping[str, Any] | None = None,
        ids: Any = None,
        values: Any = None,
        model: Any = None,
    ) -> None:
        tok = load(tok)
        if ids is not None and (text is not None or messages is not None):
            raise TokwidgetError("ids= stands in place of text and messages=. Pass one of them.")
        texts = requests_for(TextRequests, {tok.name: tok}, text, messages, chat)
        if ids is not None:
            given = trace_ids(tok, checked_ids(tok, ids))
            texts.show_ids(TokenizedText(tok, *given, special=False, is_given=True))
        by_name = ({} if each is None else {tok.name: each} for each in (values, model))
        texts.colour_by(text, *by_name)
        about = {"name": tok.name, "summary": summary(tok), "notes": list(tok.notes)}
        super().__init__(texts, text, _about=about)

    @property
    def encoding(self) -> Encoding:
        """The encoding of `text`, with special tokens unless they are switched off in the view.

        For a chat it has the ids of `tok.chat`, so none that `max_length` cuts.
        """
        return self._tokenized(self._about["name"]).kept

    def _static(self) -> markup.Element:
        notes = findings_list(self._about["notes"], 0, "tokenizer note")
        return static_card(self._about["name"], *self._static_rows(), notes)
