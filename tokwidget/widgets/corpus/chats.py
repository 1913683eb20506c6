"""What a corpus view adds for conversations: the split of tokens, and answers beyond the limit."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tokwidget.analysis.stats.chats import ChatMeasurements
from tokwidget.analysis.stats.figures import Measurements
from tokwidget.analysis.stats.kept_documents import NEVER, Example
from tokwidget.corpus import Conversation
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer
from tokwidget.widgets import markup
from tokwidget.widgets.compare.requests import Comparison
from tokwidget.widgets.corpus.documents import About, DocumentLists, Listing
from tokwidget.widgets.corpus.selections import LIMIT
from tokwidget.widgets.corpus.summary import share
from tokwidget.widgets.text.requests import TextState
from tokwidget.widgets.view import Handlers
from tokwidget.wording import counted

_PARTS = {
    "assistant": ("Assistant", "The mask: what the model learns to write, end-of-turn included"),
    "content": ("Other content", "What the system, the user and the tools say"),
    "overhead": ("Template", "What the template adds outside the assistant's turns"),
}
_FAILED = ("Failed", "Conversations that the template refuses. They are in no other figure")
# As in `js/src/corpus/chats.ts`.
_UNANSWERED = 8
_KEPT_COLUMNS = ("lost_rate", "fitting", "length_max")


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

    def static(self, traits: Mapping[str, Any]) -> list[markup.Element]:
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


class ChatLists(DocumentLists):
    comparison: ChatComparison

    def __init__(
        self, measured: Measurements, overview: Mapping[str, Any], chats: ChatMeasurements
    ) -> None:
        arguments = next(iter(chats.renderers.values())).arguments
        comparison = ChatComparison(measured.tokenizers, arguments)
        super().__init__(measured, overview, measured.examples(), comparison)

    def shown(self, listing: Listing, limit: int) -> tuple[str, list[Mapping[str, Any]]]:
        title, entries = super().shown(listing, limit)
        if listing.kind != "unanswered":
            return title, entries
        chat = self._tokenizers[listing.tokenizer]["chat"]
        total = np.dot(chat["conversations"], np.array(chat["depths"]) > limit)
        entries = [entry for entry in entries if entry["depth"] > limit][:_UNANSWERED]
        return f"{title.replace(LIMIT, f'{limit:,}')} ({len(entries)} of {total:,})", entries

    def _about(self, listing: Listing) -> About:
        if listing.kind != "unanswered":
            return super()._about(listing)
        name = self._tokenizers[listing.tokenizer]["name"]
        title = f"{name}: left with no answer by a limit of {LIMIT}"
        return About(title, None, self.selections.unanswered(name))

    def _entry(self, listing: Listing, example: Example) -> dict[str, Any]:
        entry = super()._entry(listing, example)
        if example.depth is not None and example.figures:
            ahead = f"no answer below a limit of {example.depth:,}"
            where = "no answer at all" if example.depth == NEVER else ahead
            entry["figures"] = f"{counted(example.figures.tokens, 'token')} · {where}"
            entry["depth"] = example.depth
        elif example.figures and listing.kind != "fertility":
            entry["figures"] = counted(example.figures.length, "token")
        return entry

    def opened(self, listing: Listing, example: Example) -> dict[str, Any]:
        if example.figures is None:
            return super().opened(listing, example)
        problem = "It is too large to have been kept."
        if example.conversation:
            try:
                state = self.comparison.show(example.conversation)
                opened = super().opened(listing, example._replace(text=state["text"]))
                # The page goes to the cut of the tokenizer that is named.
                name = list(self.comparison.tokenizers)[listing.tokenizer]
                named = {"_clicked": {"name": name, "span": None, "token": None}}
                opened["state"] = {**named, **opened["state"], **state}
                return opened
            except TokwidgetError as error:
                problem = str(error)
        note = f"This conversation cannot be opened. {problem}"
        return {"state": {"text": example.text[:1000]}, "note": note}


def add_chats(overview: dict[str, Any], chats: ChatMeasurements) -> None:
    """Turns the overview of some texts into that of the conversations that they render."""
    columns = {column["key"]: column for column in overview["columns"]}
    added = {**_PARTS, **({"failed": _FAILED} if chats.failed else {})}
    overview["columns"] = [
        {**columns["tokens"], "meaning": "All that the template writes"},
        *(
            {"key": key, "label": label, "meaning": meaning, "lists": None, "minor": False}
            for key, (label, meaning) in added.items()
        ),
        *(columns[key] for key in _KEPT_COLUMNS),
    ]
    for tokenizer in overview["tokenizers"]:
        _add_split(tokenizer, chats)
        tokenizer["cells"] = {c["key"]: tokenizer["cells"][c["key"]] for c in overview["columns"]}
    counts = [sum(tokenizer["documents"]) for tokenizer in overview["tokenizers"]]
    conversations = counts[0] + overview["tokenizers"][0]["chat"]["failed"]
    overview["documents"] = max(counts)
    overview["title"] = counted(conversations, "conversation")
    overview["facts"] = counted(overview["groups"]["total"], "group") if overview["groups"] else ""
    overview["remarks"] = [
        "The three parts add up to all tokens. An answer's end-of-turn token and other syntax are "
        "the assistant's here; `overhead_tokens` in `stats.summary` adds them to the template's."
    ]


def _add_split(tokenizer: dict[str, Any], chats: ChatMeasurements) -> None:
    name, tokens = tokenizer["name"], tokenizer["tokens"]
    size = {key: int(value[0]) for key, value in chats.sizes(name, pooled=True).items()}
    overhead = size["overhead"] - size["both"]
    content = tokens - size["assistant"] - overhead
    split = {"assistant": size["assistant"], "content": content, "overhead": overhead}
    starts, ends, depths = chats.answers[name]
    edges, places = np.unique(np.concatenate([starts.values, ends.values]), return_inverse=True)
    tokenizer["chat"] = {
        "split": split,
        "failed": size["failed"],
        "depths": depths.values.tolist(),
        "conversations": depths.counts.tolist(),
        "edges": edges.tolist(),
        "steps": np.bincount(places, np.append(-starts.counts, ends.counts)).astype(int).tolist(),
    }
    tokenizer["cells"] |= {
        **{part: share(n / tokens) if size["masked"] else "–" for part, n in split.items()},
        "failed": f"{size['failed']:,}",
    }
