"""TokenView: one tokenizer on an editable text."""

from collections.abc import Sequence
from typing import Any

import traitlets

from tokwidget.tokenizer.encoding import Encoding
from tokwidget.tokenizer.loading import load
from tokwidget.widgets import markup
from tokwidget.widgets.configs import summary
from tokwidget.widgets.text_view import TextView
from tokwidget.widgets.view import Request, bundle


class TokenView(TextView):
    """An editable text with its tokens drawn over it, and as chips. A click explains a token.

    Args:
        tok: A tokenizer, or anything that `load` takes.
        text: By default, an example that suits the tokenizer.
        messages: A chat, in place of `text`. The template's overhead is shaded.

    Attributes:
        text: The text; for a chat, the rendered prompt. A trait, synced both ways.
        selection: A `(start, end)` span of `text`, or None. A trait, synced both ways.
    """

    _esm = bundle("token")
    _about = traitlets.Dict().tag(sync=True)

    def __init__(
        self, tok: Any, text: str | None = None, *, messages: Sequence[Any] | None = None
    ) -> None:
        tok = load(tok)
        about = {"name": tok.name, "summary": summary(tok), "notes": list(tok.notes)}
        super().__init__({tok.name: tok}, text, messages, _about=about)

    @property
    def encoding(self) -> Encoding:
        """The encoding of `text`, with special tokens unless they are switched off in the view."""
        self._require_open()
        (reader,) = self._readers.by_name.values()
        return reader.encoding(self.text, self._special_tokens)

    def _opening_requests(self) -> list[Request]:
        return [*super()._opening_requests(), *self._explain_requests(self.selection)]

    def _saved_requests(self) -> list[Request]:
        params = {"name": self._about["name"], "text": self.text}
        ids = [("text.ids", {**params, "special": special}) for special in (True, False)]
        return [*super()._saved_requests(), *ids]

    def _static(self) -> markup.Element:
        return markup.card(self._about["name"], *self._static_rows())
