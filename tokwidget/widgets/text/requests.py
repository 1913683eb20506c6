"""Answers the page's requests about a text: its tokens, its ids, and their explanation."""

import contextlib
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

from tokwidget.chat import Chat
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.widgets.badges import badges
from tokwidget.widgets.explain.selection import explanation_of, selected_tokens
from tokwidget.widgets.markup import Element, element
from tokwidget.widgets.text.given import NO_VALUE, Values, coloured, one_per_token
from tokwidget.widgets.text.predictions import LEGEND, Predictions
from tokwidget.widgets.text.rows import row_of, static_row, static_strip
from tokwidget.widgets.text.tokenized import (
    WINDOW,
    TokenizedText,
    align_chats,
    check_length,
    window_of,
)
from tokwidget.widgets.view import Handlers
from tokwidget.wording import counted

# A saved page holds this many windows, with and without special tokens. They overlap by half.
_SAVED_ROWS = 60
_STATIC_CHARACTERS = 1000
_CHAT_OPTIONS = 'Here a chat\'s options go in a dict, such as `chat={"chat_template": source}`.'
_POLL_SECONDS = 0.01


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
        self._values: Mapping[str, Values] = {}
        self._models: Predictions | None = None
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
                chat = _rendered(tok, messages, options)
                check_length(chat.text)
                chats[name] = chat
            except TokwidgetError as error:
                refusals[name] = str(error)
        if not chats:
            raise TokwidgetError(next(iter(refusals.values())))
        source, links = align_chats(chats)
        if len(self.tokenizers) == 1:
            source, links = chat.text, {}
        tokenized_texts = {
            name: TokenizedText.of_chat(self.tokenizers[name], chat, links.get(name))
            for name, chat in chats.items()
        }
        self.source, self._fixed, self._values = source, {**tokenized_texts, **refusals}, {}
        return source

    def show_ids(self, tokenized: TokenizedText) -> None:
        """Makes this text the source, with these tokens. For one tokenizer only."""
        self.source, self._fixed = tokenized.text, dict.fromkeys(self.tokenizers, tokenized)

    def colour_by(
        self, text: str | None, values: Mapping[str, Any], models: Mapping[str, Any]
    ) -> None:
        """Both are by the tokenizers' names. Values make their text the source."""
        if values and models:
            raise TokwidgetError("A model's bits and values= both colour the tokens. Pass one.")
        if models:
            self._models = Predictions(self.tokenizers, models)
        if not values:
            return
        if (text := text if self.source is None else self.source) is None:
            raise TokwidgetError("values= needs its tokens. Pass the text that they are for too.")
        lists = {name: one_per_token(own, "values") for name, own in values.items()}
        self._fixed = {
            **self._fixed,
            **{n: self._with_length(n, text, len(lists[n])) for n in lists},
        }
        # They are coloured together, and so on one scale.
        together, start = coloured([value for own in lists.values() for value in own]), 0
        self.source = text
        self._values = {
            name: together.part(slice(start, start := start + len(own)))
            for name, own in lists.items()
        }

    def _with_length(self, name: str, text: str, count: int) -> TokenizedText:
        """The values of a text may cover its special tokens or not; their number says which."""
        tokenized = self.tokenized(name, text, True)
        readings = {len(p.encoding): p for p in (tokenized, replace(tokenized, special=False))}
        if count not in readings:
            first, *other = readings
            without = f", or {other[0]:,} without special tokens" if other else ""
            raise TokwidgetError(
                f"{name} has {counted(count, 'value')} for {counted(first, 'token')}{without}. "
                "Give one for each token, and None where a token has no value."
            )
        return readings[count]

    def close(self) -> None:
        if self._models:
            self._models.close()

    def readers_of(self, text: str) -> list[str]:
        """The names of the tokenizers, without those whose template refused the chat."""
        fixed = self._fixed if text == self.source else {}
        return [name for name in self.tokenizers if not isinstance(fixed.get(name), str)]

    def tokenized(self, name: str, text: str, special: bool) -> TokenizedText:
        if text != self.source or name not in self._fixed:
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
        return {
            "text.read": self.read,
            "text.explain": self.explain,
            "text.ids": self.ids,
            "text.predict": self.predict,
            "text.guess": self.guess,
        }

    def read(self, text: str, top: int, special: bool) -> dict[str, Any]:
        """The rows of the window around the character `top`."""
        check_length(text)
        is_fixed = text == self.source
        values = self._values if is_fixed else {}
        window = window_of(text, top)
        rows = []
        for name in self.tokenizers:
            try:
                tokenized = self.tokenized(name, text, special)
                row = row_of(tokenized, tokenized.own_window(window, len(text)))
                if values or self._models:
                    row |= self._colours(name, tokenized, row, values.get(name))
            except TokwidgetError as error:
                row = {"error": str(error)}
            rows.append({"name": name, **row})
        legends = [LEGEND] if self._models else [own.legend for own in values.values()]
        strips = self._models and self._models.strips(self._for_models(text, special), text, window)
        _add_badges([row for row in rows if "error" not in row])
        return {
            "rows": rows,
            "top": top,
            "special": special,
            "window": window,
            "characters": len(text),
            "fixed": is_fixed,
            "legend": next(iter(legends), None),
            "strips": strips or [],
            "pending": sum(row["model"]["pending"] for row in rows if row.get("model")),
        }

    def _colours(
        self, name: str, tokenized: TokenizedText, row: Mapping[str, Any], values: Values | None
    ) -> dict[str, Any]:
        count = len(row["ids"])
        shown = slice(row["first"], row["first"] + count)
        if self._models and name in self._models:
            return self._models.of_row(name, tokenized, shown)
        # The usual tints would read as values beside the other rows.
        blank = [None] * count, [None] * count, [NO_VALUE] * count
        texts, labels, colours = values.part(shown)[:3] if values else blank
        return {"values": {"texts": texts, "labels": labels, "colours": colours}}

    def explain(
        self,
        name: str,
        text: str,
        selection: Sequence[int] | None,
        token: int | None = None,
        special: bool = True,
    ) -> Mapping[str, Any]:
        span = None if selection is None else (selection[0], selection[1])
        tokenized = self.tokenized(name, text, special)
        is_prompt = name in (self._models or ()) or tokenized.chat is not None
        explained = explanation_of(tokenized, span, token, is_prompt)
        return explained | self.guess(name, text, selection, token, special, may_start=False)

    def predict(self, text: str, top: int, special: bool, pending: int) -> dict[str, Any] | None:
        """Starts the models. The reading again, unless as many answers are still `pending`."""
        left = self._models.start(self._for_models(text, special)) if self._models else 0
        return None if left == pending else self.read(text, top, special)

    def guess(
        self,
        name: str,
        text: str,
        selection: Sequence[int] | None,
        token: int | None,
        special: bool,
        may_start: bool = True,
    ) -> dict[str, Any]:
        """What the model expected in place of the selected tokens."""
        if not self._models or name not in self._models:
            return {}
        tokenized = self.tokenized(name, text, special)
        span = None if selection is None else (selection[0], selection[1])
        return self._models.guesses(
            name, tokenized, selected_tokens(tokenized, span, token), may_start
        )

    def wait_for_models(self, traits: Mapping[str, Any], seconds: float = math.inf) -> None:
        """Until they have answered all that the traits show, or for so long."""
        if not self._models:
            return
        state, end = self.state_of(traits), time.monotonic() + seconds
        texts = self._for_models(state.text, state.special)
        asked = state.text, state.selection, state.token, state.special
        while time.monotonic() < end and (
            self._models.start(texts)
            or (state.explained in texts and self.guess(state.explained, *asked)["pending"])
        ):
            time.sleep(_POLL_SECONDS)

    def _for_models(self, text: str, special: bool) -> dict[str, TokenizedText]:
        texts = {}
        for name in self.tokenizers:
            # The tokenizer's row shows the error.
            with contextlib.suppress(TokwidgetError):
                if self._models and name in self._models:
                    texts[name] = self.tokenized(name, text, special)
        return texts

    def ids(self, name: str, text: str, special: bool) -> list[int]:
        return self.tokenized(name, text, special).kept.ids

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
        if roomy:
            self.wait_for_models(traits)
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
        strips = [strip for strip in reading["strips"] if {*strip["names"]} <= {*state.names}]
        parts += [
            element("div", *static_strip(each), style="margin-top:8px") for each in strips[:1]
        ]
        return parts + [reading["legend"]] * bool(reading["legend"])


def _rendered(tok: Tokenizer, messages: Sequence[Any], options: Mapping[str, Any]) -> Chat:
    try:
        return tok.chat(messages, **options)
    except TokwidgetError as error:
        raise TokwidgetError(f"{error} {_CHAT_OPTIONS}") from None


def _add_badges(rows: list[dict[str, Any]]) -> None:
    tokens = {row["name"]: row["counts"]["tokens"] for row in rows}
    earned = badges(tokens, {row["name"]: row["flags"] for row in rows})
    for row in rows:
        row["badges"] = [badge._asdict() for badge in earned[row["name"]]]
