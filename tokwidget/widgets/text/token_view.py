"""TokenView: one tokenizer on an editable text."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import traitlets

from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer.encoding import Encoding
from tokwidget.tokenizer.loading import load
from tokwidget.widgets import markup
from tokwidget.widgets.compare.configs import summary
from tokwidget.widgets.explain.stage_table import findings_list
from tokwidget.widgets.text.base import TextView, requests_for
from tokwidget.widgets.text.given import checked_ids, coloured, trace_ids
from tokwidget.widgets.text.requests import TextRequests
from tokwidget.widgets.text.tokenized import TokenizedText
from tokwidget.widgets.view import bundle
from tokwidget.wording import counted


class TokenView(TextView):
    """An editable text with its tokens drawn over it, and as chips. A click explains a token.

    Args:
        tok: A tokenizer, or anything that `load` takes.
        text: By default, an example that suits the tokenizer.
        messages: A chat, in place of `text`, drawn as assistant tokens, other content and overhead.
        chat: Options for `tok.chat`, such as `tools` or `max_length`.
        ids: Exactly these tokens, in place of `text`, without encoding again.
        values: A number or a label for each token, shown as its colour. None is no value.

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
    ) -> None:
        tok = load(tok)
        if ids is not None and (text is not None or messages is not None):
            raise TokwidgetError("ids= stands in place of text and messages=. Pass one of them.")
        texts = requests_for(TextRequests, {tok.name: tok}, text, messages, chat)
        if ids is not None:
            given = trace_ids(tok, checked_ids(tok, ids))
            texts.fix(TokenizedText(tok, *given, special=False, is_given=True), None)
        if values is not None:
            _attach(texts, tok.name, text, values)
        about = {"name": tok.name, "summary": summary(tok), "notes": list(tok.notes)}
        super().__init__(texts, text, _about=about)

    @property
    def encoding(self) -> Encoding:
        """The encoding of `text`, with special tokens unless they are switched off in the view."""
        return self._tokenized(self._about["name"]).encoding

    def _static(self) -> markup.Element:
        notes = findings_list(self._about["notes"], 0, "tokenizer note")
        return markup.card(self._about["name"], *self._static_rows(), notes)


def _attach(texts: TextRequests, name: str, text: str | None, given: Any) -> None:
    """The values of a text may cover its special tokens or not; their number says which."""
    if (text := text if texts.source is None else texts.source) is None:
        raise TokwidgetError("values= needs its tokens. Pass a text, messages= or ids= too.")
    values, tokenized = coloured(given), texts.tokenized(name, text, True)
    count = len(values.texts)
    readings = {len(p.encoding): p for p in (tokenized, replace(tokenized, special=False))}
    if count not in readings:
        first, *other = readings
        without = f", or {other[0]:,} without special tokens" if other else ""
        raise TokwidgetError(
            f"There {'is' if count == 1 else 'are'} {counted(count, 'value')} for "
            f"{counted(first, 'token')}{without}. "
            "Give one for each token, and None where a token has no value."
        )
    texts.fix(readings[count], values)
