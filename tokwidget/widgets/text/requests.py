"""Answers the page's requests about a text: its tokens, its ids, and their explanation."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from tokwidget.chat import Chat
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.widgets.badges import badges
from tokwidget.widgets.explain.selection import explanation_of
from tokwidget.widgets.markup import Element, element
from tokwidget.widgets.text.given import Values
from tokwidget.widgets.text.rows import row_of, static_row
from tokwidget.widgets.text.tokenized import (
    WINDOW,
    TokenizedText,
    align_chats,
    check_length,
    window_of,
)
from tokwidget.widgets.view import Handlers

# A saved page holds this many windows, with and without special tokens. They overlap by half.
_SAVED_ROWS = 60
_STATIC_CHARACTERS = 1000


class TextState(NamedTuple):
    """A view's traits, under the names that the handlers take."""

    text: str
    selection: Sequence[int] | None
    special: bool
    top: int
    # The tokenizers that are switched on, and the one that is explained.
    names: list[str]
    explained: str | None
    token: int | None


class TextRequests:
    """The tokenizers of a view. They encode whatever text the page sends, except `source`.

    `source` is the text that is shown for a chat, or for given ids or values. Its tokens are fixed.
    """

    def __init__(self, tokenizers: Mapping[str, Tokenizer]) -> None:
        self.tokenizers = dict(tokenizers)
        self.source: str | None = None
        self._fixed: Mapping[str, TokenizedText | str] = {}
        self._values: Values | None = None
        self._recent: dict[str, TokenizedText] = {}

    @classmethod
    def of_chat(
        cls,
        tokenizers: Mapping[str, Tokenizer],
        messages: Sequence[Any],
        options: Mapping[str, Any],
    ) -> Self:
        texts = cls(tokenizers)
        texts.show_chat(messages, options)
        return texts

    def show_chat(self, messages: Sequence[Any], options: Mapping[str, Any]) -> str:
        """Sets and gives `source`: with one tokenizer the prompt, else the messages' contents."""
        chats: dict[str, Chat] = {}
        refusals = {}
        for name, tok in self.tokenizers.items():
            try:
                chat = tok.chat(messages, **options)
                check_length(chat.text)
                chats[name] = chat
            except TokwidgetError as error:
                advice = 'chat={"chat_template": …}'
                refusals[name] = str(error).replace("chat_template=", advice)
        if not chats:
            raise TokwidgetError(next(iter(refusals.values())))
        source, links = align_chats(chats)
        if len(self.tokenizers) == 1:
            source, links = chat.text, {}
        tokenized_texts = {
            name: TokenizedText.of_chat(self.tokenizers[name], chat, links.get(name))
            for name, chat in chats.items()
        }
        self.source, self._fixed, self._values = source, {**tokenized_texts, **refusals}, None
        return source

    def fix(self, tokenized: TokenizedText, values: Values | None) -> None:
        """Makes this text the source, with these tokens and values. For one tokenizer only."""
        self.source, self._values = tokenized.text, values
        self._fixed = dict.fromkeys(self.tokenizers, tokenized)

    def readers_of(self, text: str) -> list[str]:
        """The names of the tokenizers, without those whose template refused the chat."""
        fixed = self._fixed if text == self.source else {}
        return [name for name in self.tokenizers if not isinstance(fixed.get(name), str)]

    def tokenized(self, name: str, text: str, special: bool) -> TokenizedText:
        if text != self.source:
            return self._encoded(name, text, special)
        if isinstance(tokenized := self._fixed[name], str):
            raise TokwidgetError(tokenized)
        return tokenized

    def _encoded(self, name: str, text: str, special: bool) -> TokenizedText:
        recent = self._recent.get(name)
        if recent is None or recent.text != text:
            check_length(text)
            tok = self.tokenizers[name]
            recent = TokenizedText(tok, text, internals(tok).pipeline.trace(text), special)
        elif recent.special != special:
            recent = replace(recent, special=special)
        self._recent[name] = recent
        return recent

    @property
    def handlers(self) -> Handlers:
        return {"text.read": self.read, "text.explain": self.explain, "text.ids": self.ids}

    def read(self, text: str, top: int, special: bool) -> dict[str, Any]:
        """The rows of the window around the character `top`."""
        check_length(text)
        is_fixed = text == self.source
        values = self._values if is_fixed else None
        window = window_of(text, top)
        rows = []
        for name in self.tokenizers:
            try:
                tokenized = self.tokenized(name, text, special)
                row = row_of(tokenized, tokenized.own_window(window, len(text)), values)
            except TokwidgetError as error:
                row = {"error": str(error)}
            rows.append({"name": name, **row})
        _add_badges([row for row in rows if "error" not in row])
        return {
            "rows": rows,
            "top": top,
            "special": special,
            "window": window,
            "characters": len(text),
            "fixed": is_fixed,
            "legend": values and values.legend,
        }

    def explain(
        self,
        name: str,
        text: str,
        selection: Sequence[int] | None,
        token: int | None = None,
        special: bool = True,
    ) -> Mapping[str, Any]:
        span = None if selection is None else (selection[0], selection[1])
        return explanation_of(self.tokenized(name, text, special), span, token)

    def ids(self, name: str, text: str, special: bool) -> list[int]:
        """The ids that a model would get, so without those that a chat's limit cuts."""
        tokenized = self.tokenized(name, text, special)
        return tokenized.chat.ids if tokenized.chat else tokenized.encoding.ids

    def state_of(self, traits: Mapping[str, Any]) -> TextState:
        """Any trait but `text` may be missing."""
        selection, top = traits.get("selection"), traits.get("_top")
        clicked = traits.get("_clicked") or {}
        names = [name for name in self.tokenizers if name not in traits.get("_off", ())]
        able = [name for name in self.readers_of(traits["text"]) if name in names]
        explained = clicked["name"] if clicked.get("name") in able else next(iter(able), None)
        span = None if selection is None else [*selection]
        is_current = (clicked.get("name"), clicked.get("span")) == (explained, span)
        return TextState(
            text=traits["text"],
            selection=selection,
            special=traits.get("_special_tokens", True),
            top=(selection[0] if selection else 0) if top is None else top,
            names=names,
            explained=explained,
            token=clicked.get("token") if is_current else None,
        )

    def snapshot(self, traits: Mapping[str, Any], roomy: bool) -> dict[str, Any]:
        """The data from which `js/src/text/answers.ts` answers without a kernel."""
        state = self.state_of(traits)
        text, is_alone = state.text, len(self.tokenizers) == 1
        switches = [state.special, not state.special][: 1 + (roomy and text != self.source)]
        tops = self._tops_around(state) if roomy else [state.top]
        # The findings on a whole text show only where there is one tokenizer.
        questions: list[tuple[Sequence[int] | None, int | None, bool]]
        questions = [(state.selection, state.token, s) for s in switches if state.selection]
        if state.token is not None and not state.selection:
            questions = [(None, state.token, state.special)]
        if is_alone and (roomy or not questions):
            questions += [(None, None, special) for special in switches]
        held: dict[str, Any] = {"text": text, "explanations": [], "ids": []}
        held["readings"] = [self.read(text, top, special) for special in switches for top in tops]
        if (name := state.explained) is not None:
            # The tokenizer's row already shows the error.
            with contextlib.suppress(TokwidgetError):
                for selection, token, special in questions:
                    about = {"selection": selection, "token": token, "special": special}
                    explanation = self.explain(name, text, selection, token, special)
                    held["explanations"].append({"name": name, **about, **explanation})
                if is_alone and roomy:
                    held["ids"] = [(special, self.ids(name, text, special)) for special in switches]
        return held

    def _tops_around(self, state: TextState) -> list[int]:
        """The starts of the windows to save, the nearest to the one in sight first."""
        if len(state.text) <= WINDOW:
            return [state.top]
        tops = sorted(range(0, len(state.text), WINDOW // 2), key=lambda top: abs(top - state.top))
        return [state.top, *tops[: max(1, _SAVED_ROWS // len(self.tokenizers))]]

    def static(self, traits: Mapping[str, Any]) -> list[Element]:
        """The text from the place in sight, then each tokenizer's counts and tokens."""
        state = self.state_of(traits)
        reading = self.read(state.text, state.top, state.special)
        start = reading["window"][0]
        end = start + _STATIC_CHARACTERS
        excerpt = "…" * (start > 0) + state.text[start:end] + "…" * (end < len(state.text))
        parts = [element("div", excerpt, dir="auto", style="white-space:pre-wrap;font-size:15px")]
        for row in reading["rows"]:
            if row["name"] in state.names:
                name = element("b", row["name"]) if len(self.tokenizers) > 1 else ""
                parts.append(element("div", name, " ", *static_row(row), style="margin-top:8px"))
        return parts + [reading["legend"]] * bool(reading["legend"])


def _add_badges(rows: list[dict[str, Any]]) -> None:
    tokens = {row["name"]: row["counts"]["tokens"] for row in rows}
    earned = badges(tokens, {row["name"]: row["flags"] for row in rows})
    for row in rows:
        row["badges"] = [badge._asdict() for badge in earned[row["name"]]]
