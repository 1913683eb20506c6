"""The base of the views that have a `text` and a `selection`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import traitlets

from tokwidget.analysis.wording import counted
from tokwidget.errors import TokwidgetError
from tokwidget.samples import example_text
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.widgets.chips import chip_line, token_chip
from tokwidget.widgets.limits import check_length
from tokwidget.widgets.markup import Element, element, muted
from tokwidget.widgets.readers import Readers
from tokwidget.widgets.view import Request, View

_STATIC_TOKENS = 200
_STATIC_CHARACTERS = 1000


class InvalidValue(TokwidgetError, traitlets.TraitError):
    """Also a TraitError, so that traitlets rolls back a batch of changes."""


class TextView(View):
    _readers_class = Readers

    text = traitlets.Unicode().tag(sync=True)
    selection: Any = traitlets.Any(None, allow_none=True).tag(sync=True)
    _special_tokens = traitlets.Bool(True).tag(sync=True)

    def __init__(
        self,
        tokenizers: Mapping[str, Tokenizer],
        text: str | None,
        messages: Sequence[Any] | None,
        **traits: Any,
    ) -> None:
        if text is not None and not isinstance(text, str):
            hint = "; pass a chat as messages=" if isinstance(text, list) else ""
            raise TypeError(f"text must be a str, not {type(text).__name__}{hint}")
        if text is not None and messages is not None:
            raise TokwidgetError("Pass either text or messages=, not both.")
        readers = self._readers_class(tokenizers, messages)
        if readers.chat_source is not None:
            text = readers.chat_source
        elif text is None:
            text = example_text(internals(next(iter(tokenizers.values()))).spec)
        self._readers = readers
        self._selected_in: str | None = None
        super().__init__(readers.handlers, text=text, **traits)

    @traitlets.validate("text")
    def _check_text(self, proposal: Any) -> str:
        text: str = proposal["value"]
        try:
            check_length(text)
            text.encode()
        except TokwidgetError as error:
            raise InvalidValue(str(error)) from None
        except UnicodeEncodeError as error:
            raise InvalidValue(
                f"The text has a lone surrogate at position {error.start}. Remove or replace it."
            ) from None
        return text

    @traitlets.validate("selection")
    def _check_selection(self, proposal: Any) -> tuple[int, int] | None:
        match proposal["value"]:
            case None:
                return None
            case [Integral() as first, Integral() as last]:
                start, end = int(first), int(last)
            case other:
                raise TypeError(f"selection must be (start, end) or None, not {other!r:.40}")
        if not 0 <= start <= end <= len(self.text):
            raise InvalidValue(
                f"selection ({start}, {end}) is not a span of the text, "
                f"which has {counted(len(self.text), 'character')}."
            )
        self._selected_in = self.text
        return start, end

    @traitlets.observe("text")
    def _drop_old_selection(self, _change: object) -> None:
        if self._selected_in != self.text:
            self.selection = None

    def _opening_requests(self) -> list[Request]:
        return self._readers.opening_requests(self.text, self._special_tokens)

    def _saved_requests(self) -> list[Request]:
        requests = self._explain_requests(self.selection)
        if self.selection:
            requests += self._explain_requests(None)
        for special in (True, False):
            requests += self._readers.opening_requests(self.text, special)
        return requests

    def _explain_requests(self, selection: tuple[int, int] | None) -> list[Request]:
        params = {"text": self.text, "selection": selection and list(selection)}
        return [("text.explain", {"name": name, **params}) for name in self._readers.by_name]

    def _static_rows(self) -> list[Element]:
        """The text, then each tokenizer's counts and first tokens."""
        excerpt = self.text[:_STATIC_CHARACTERS] + "…" * (len(self.text) > _STATIC_CHARACTERS)
        parts = [element("div", excerpt, dir="auto", style="white-space:pre-wrap;font-size:15px")]
        for row in self._readers.read(self.text, 0, self._special_tokens)["rows"]:
            name = element("b", row["name"]) if len(self._readers.by_name) > 1 else ""
            parts.append(element("div", name, " ", *_static_row(row), style="margin-top:8px"))
        return parts

    def _release(self) -> None:
        self._readers = Readers({})


def _static_row(row: dict[str, Any]) -> list[Element]:
    if "error" in row:
        return [muted(row["error"])]
    counts = row["counts"]
    lost = counts["unknown"] + counts["dropped"]
    summary = f"{counted(counts['tokens'], 'token')}, {counted(lost, 'character')} lost"
    if counts["overhead"] is not None:
        summary += f"; {counts['overhead']:,} tokens are the template's"
    tokens = zip(range(_STATIC_TOKENS), row["texts"], row["kinds"], strict=False)
    return [muted(summary), chip_line([token_chip(*token) for token in tokens], counts["tokens"])]
