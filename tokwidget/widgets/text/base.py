"""The base of the views that have a `text` and a `selection`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeVar

import traitlets

from tokwidget.errors import TokwidgetError
from tokwidget.samples import example_text
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.widgets.markup import Element
from tokwidget.widgets.text.requests import TextRequests
from tokwidget.widgets.text.tokenized import TokenizedText, check_length
from tokwidget.widgets.view import Handlers, InvalidValue, View
from tokwidget.wording import counted

_Requests = TypeVar("_Requests", bound=TextRequests)
# A view that is displayed waits this long for its models, so that its static copy has colours.
_DISPLAY_SECONDS = 10


def requests_for(
    kind: type[_Requests],
    tokenizers: Mapping[str, Tokenizer],
    text: str | None,
    messages: Sequence[Any] | None,
    chat: Mapping[str, Any] | None,
) -> _Requests:
    """Checks the arguments that the text views share."""
    if text is not None and not isinstance(text, str):
        hint = "; pass a chat as messages=, or ids as ids=" if isinstance(text, list) else ""
        raise TypeError(f"text must be a str, not {type(text).__name__}{hint}")
    if chat is not None and not isinstance(chat, Mapping):
        raise TypeError("chat must be a dict of tok.chat's options; pass a chat as messages=")
    if messages is None:
        if chat is not None:
            raise TokwidgetError("chat= has options for a conversation. Pass that as messages=.")
        return kind(tokenizers)
    if text is not None:
        raise TokwidgetError("Pass either text or messages=, not both.")
    return kind.of_chat(tokenizers, messages, chat or {})


class TextView(View):
    text = traitlets.Unicode().tag(sync=True)
    selection: Any = traitlets.Any(None, allow_none=True).tag(sync=True)
    _special_tokens = traitlets.Bool(True).tag(sync=True)
    # The first character in sight, in the editor and in the tokens below it. None shows the
    # selection.
    _top = traitlets.Int(None, allow_none=True).tag(sync=True)
    _pane_top = traitlets.Int(None, allow_none=True).tag(sync=True)
    # The last click: the tokenizer's `name`, the `span`, and the `token` if that does not tell it.
    _clicked: Any = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)

    def __init__(
        self, texts: TextRequests, text: str | None, handlers: Handlers | None = None, **traits: Any
    ) -> None:
        if texts.source is not None:
            text = texts.source
        elif text is None:
            text = example_text(internals(next(iter(texts.tokenizers.values()))).spec)
        self._texts = texts
        self._selected_in: str | None = None
        super().__init__(handlers or texts.handlers, text=text, **traits)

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

    @traitlets.observe("text", "selection")
    def _drop_old_places(self, change: Any) -> None:
        if self._selected_in != self.text:
            self.selection = None
        is_from_page = bool(self._property_lock)
        if not is_from_page and (change.name == "text" or self.selection):
            self._top = self._pane_top = None
            self._clicked = self._clicked and {**self._clicked, "token": None}

    def _tokenized(self, name: str) -> TokenizedText:
        self._require_open()
        return self._texts.tokenized(name, self.text, self._special_tokens)

    def _snapshot(self, roomy: bool) -> dict[str, Any]:
        return self._texts.snapshot(self._state(), roomy)

    def _static_rows(self) -> list[Element]:
        return self._texts.static(self._state())

    def _ipython_display_(self, **options: object) -> None:
        self._texts.wait_for_models(self._state(), _DISPLAY_SECONDS)
        super()._ipython_display_(**options)

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict, dict] | None:
        self._texts.wait_for_models(self._state(), _DISPLAY_SECONDS)
        return super()._repr_mimebundle_(**options)

    def _release(self) -> None:
        self._texts.close()
        self._texts = TextRequests({})
