"""The comparison that opens a corpus's conversations, each under its tokenizer's template."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from tokwidget.corpus import Conversation
from tokwidget.tokenizer import Tokenizer
from tokwidget.widgets.compare.requests import Comparison
from tokwidget.widgets.markup import Element
from tokwidget.widgets.text.requests import TextState
from tokwidget.widgets.view import Handlers


class ChatComparison(Comparison):
    """Knows each conversation that it has shown by a key: `_chat` in a state, `chat` in a request.

    The text is no key, as conversations that say the same may differ in roles or tools.
    """

    def __init__(self, tokenizers: Mapping[str, Tokenizer], arguments: Mapping[str, Any]) -> None:
        super().__init__(tokenizers)
        self._arguments = arguments
        self._shown: dict[str, tuple[Sequence[Any], dict[str, Any]]] = {}
        self._sources: dict[str, str | None] = {}
        self._current: str | None = None

    def show(self, conversation: Conversation) -> dict[str, Any]:
        """Gives the state of a comparison of it."""
        chat = conversation.messages, {**self._arguments, **conversation.arguments}
        key = hashlib.sha256(ascii(chat).encode()).hexdigest()[:16]
        if key not in self._sources:
            self._shown[key] = chat
            self._recall(key)
            self._sources[key] = self.source
        return {"text": self._sources[key], "_chat": key}

    @property
    def handlers(self) -> Handlers:
        def answer(handler: Callable[..., Any], chat: str | None = None, **params: Any) -> Any:
            self._recall(chat)
            return handler(**params)

        return {method: partial(answer, handler) for method, handler in super().handlers.items()}

    def state_of(self, traits: Mapping[str, Any]) -> TextState:
        self._recall(traits.get("_chat"))
        return super().state_of(traits)

    def snapshot(self, traits: Mapping[str, Any], roomy: bool) -> dict[str, Any]:
        return {**super().snapshot(traits, roomy), "chat": traits.get("_chat")}

    def static(self, traits: Mapping[str, Any]) -> list[Element]:
        if "_chat" not in traits or not traits.get("_limit"):
            return super().static(traits)
        messages, options = self._shown[traits["_chat"]]
        cut = {**options, "truncation": True, "max_length": traits["_limit"]}
        return Comparison.of_chat(self.tokenizers, messages, cut).static(traits)

    def _recall(self, key: str | None) -> None:
        if key is None:
            self.source = None
        elif key != self._current:
            self.show_chat(*self._shown[key])
        self._current = key
