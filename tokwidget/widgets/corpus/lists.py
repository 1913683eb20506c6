"""The lists of documents that a click on a corpus view's figures opens."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import regex

from tokwidget.analysis.stats.figures import Measurements
from tokwidget.analysis.stats.kept_documents import MEASURES, NEVER, Example, length_bin_ends
from tokwidget.corpus import Conversation
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer
from tokwidget.widgets.compare.requests import Comparison
from tokwidget.widgets.corpus.charts import TokenTables
from tokwidget.widgets.corpus.summary import NEGLIGIBLE_LOSS, decimal, label_of, share
from tokwidget.widgets.markup import Element
from tokwidget.widgets.tables import Table
from tokwidget.widgets.text.requests import TextState
from tokwidget.widgets.view import Handlers
from tokwidget.wording import counted, named

# A list shows all of these, so that a saved one holds no more than was on screen.
_PREVIEW_CHARACTERS = 100
_BEFORE_A_LOSS = 30
_WORST = {"fertility": "most tokens per word", "loss": "most text lost", "length": "the longest"}
# As in `js/src/corpus/chats.ts`.
_UNANSWERED = 8
# In a title it stands for the length limit, which the page fills in.
_LIMIT = "\0"

Entry = dict[str, Any]


class CorpusListing(NamedTuple):
    """The arguments of `Examples.listed`."""

    tokenizer: int
    kind: str
    key: int | None
    # For a token that is typical of one.
    group: int | None = None

    def __str__(self) -> str:
        """`keyOf`, in `js/src/corpus/data.ts`."""
        group = "" if self.group is None else f" {self.group}"
        return f"{self.tokenizer} {self.kind} {'' if self.key is None else self.key}{group}"

    @property
    def is_counted(self) -> bool:
        """The pass does not note which documents have a token or lose a character."""
        return self.kind not in ("token", "character")


class DocumentLists:
    def __init__(self, measured: Measurements) -> None:
        self._measured, self._examples = measured, measured.examples()
        self.tokens = TokenTables(measured)
        self._names, self._labels = list(measured.tokenizers), list(map(label_of, measured.labels))
        self.comparison = Comparison(measured.tokenizers)
        if measured.chats:
            arguments = next(iter(measured.chats.renderers.values())).arguments
            self.comparison = ChatComparison(measured.tokenizers, arguments)

    def examples(self, listing: CorpusListing) -> list[Example]:
        return self._examples.listed(*listing)

    def list_of(self, listing: CorpusListing) -> dict[str, Any]:
        """`DocumentList`, in `js/src/corpus/data.ts`."""
        entries = [self.entry(listing, *each) for each in enumerate(self.examples(listing))]
        return {**self.heading(listing), "entries": entries}

    def heading(self, listing: CorpusListing) -> dict[str, Any]:
        """Its title, and how many documents its entries are some of."""
        number, kind, key, group = listing
        name, measured = self._names[number], self._measured
        if kind == "unanswered":
            return {"title": f"{name}: left with no answer by a limit of {_LIMIT}", "total": None}
        if kind in MEASURES or key is None:
            size = measured.sizes[name]
            counts = {"loss": size["lossy"], "fertility": size["documents"] - size["blank"]}
            total = int(counts.get(kind, size["documents"])[... if key is None else key].sum())
            where = "" if key is None else f"{self._labels[key]}, "
            return {"title": f"{where}{name}: {_WORST[kind]}", "total": total}
        if kind == "bin":
            before, most = [-1, *length_bin_ends()][key : key + 2]
            lengths = measured.pooled[name].lengths
            total = int(lengths.counts @ ((before < lengths.values) & (lengths.values <= most)))
            span = f"{before + 1:,} to " * (before + 1 < most) + counted(most, "token")
            return {"title": f"{name}: {span}", "total": total}
        if kind == "character":
            lost = measured.pooled[name].lost
            times = counted(int(lost.counts @ (lost.values == key)), "time")
            return {"title": f"{name} loses {named(chr(key >> 1))} {times}", "total": None}
        bar = next(bar for bar in self.tokens.bars(name, group) if bar["key"] == key)
        where = "" if group is None else f" in {self._labels[group]}"
        times = counted(bar["count"], "time")
        return {"title": f"{name} uses {named(bar['text'])} {times}{where}", "total": None}

    def places_shown(self, listing: CorpusListing, limit: int) -> list[int]:
        """Of the entries that the page has in a list at this length limit."""
        examples = self.examples(listing)
        if listing.kind != "unanswered":
            return list(range(len(examples)))
        return [at for at, each in enumerate(examples) if (each.depth or 0) > limit][:_UNANSWERED]

    def table(self, listing: CorpusListing, limit: int) -> Table:
        found = self.list_of(listing)
        entries = [found["entries"][place] for place in self.places_shown(listing, limit)]
        title, total = found["title"], found["total"]
        if listing.kind == "unanswered":
            title = title.replace(_LIMIT, f"{limit:,}")
            total, _ = self._measured.cut(self._names[listing.tokenizer], limit)[
                "no_assistant_rate"
            ]
        part = f"{len(entries)} that were kept" if total is None else f"{len(entries)} of {total:,}"
        rows = [[each["source"], each["preview"], each["figures"]] for each in entries]
        return {"title": f"{title} ({part})", "rows": rows}

    def entry(self, listing: CorpusListing, place: int, example: Example) -> Entry:
        group = f"{self._labels[example.group]}, " if self._labels else ""
        loss = self._loss(listing, example) if listing.kind == "character" else None
        start = max(0, (loss or 0) - _BEFORE_A_LOSS)
        end = start + _PREVIEW_CHARACTERS
        return {
            "place": place,
            "source": {"text": group + example.row_name, "style": "muted"},
            "preview": "…" * (start > 0)
            + example.text[start:end]
            + "…" * (end < len(example.text)),
            "figures": self._figures(listing, example),
            "depth": example.depth,
        }

    def _figures(self, listing: CorpusListing, example: Example) -> Mapping[str, Any]:
        found = example.figures
        if found is None:
            return {"text": "the first to lose it"}
        parts = [counted(found.length, "token"), counted(found.words, "word")]
        if listing.kind == "fertility" and found.words:
            parts[0] = f"{decimal(found.tokens / found.words)} per word"
        elif example.depth is not None:
            ahead = f"no answer below a limit of {example.depth:,}"
            where = "no answer at all" if example.depth == NEVER else ahead
            parts = [counted(found.tokens, "token"), where]
        elif self._measured.chats:
            del parts[1]
        cell: dict[str, Any] = {"text": " · ".join(parts)}
        if found.lost:
            lost = found.lost / found.visible
            cell |= {"note": f"{share(lost)} lost", "isLoss": lost >= NEGLIGIBLE_LOSS}
        return cell

    def _loss(self, listing: CorpusListing, example: Example) -> int | None:
        if listing.kind not in ("loss", "character"):
            return None
        value = listing.key if listing.kind == "character" else None
        return self._examples.first_loss(listing.tokenizer, example.text, value)

    def opened(self, listing: CorpusListing, example: Example) -> dict[str, Any]:
        """`Opened`, in `js/src/corpus/data.ts`."""
        if example.figures is None or not isinstance(self.comparison, ChatComparison):
            return self._opened_text(listing, example)
        problem = "It is too large to have been kept."
        if example.conversation:
            try:
                state = self.comparison.show(example.conversation)
                opened = self._opened_text(listing, example._replace(text=state["text"]))
                # The page goes to the cut of the tokenizer that is named.
                clicked = {"name": self._names[listing.tokenizer], "span": None, "token": None}
                return {**opened, "state": {"_clicked": clicked, **opened["state"], **state}}
            except TokwidgetError as error:
                problem = str(error)
        note = f"This conversation cannot be opened. {problem}"
        return {"state": {"text": example.text[:1000]}, "note": note}

    def _opened_text(self, listing: CorpusListing, example: Example) -> dict[str, Any]:
        loss, note = self._loss(listing, example), None
        if not example.is_whole:
            part = "its start" if example.figures else "this passage"
            note = f"The document is longer: only {part} was kept."
            if listing.kind == "loss" and loss is None:
                note += " It loses text further on. The Lost tab has a passage for each character."
        special = self._measured.add_special_tokens
        state: dict[str, Any] = {"text": example.text, "_special_tokens": special}
        if loss is not None:
            # A mark alone has no width to be seen by.
            graphemes = regex.finditer(r"\X", example.text)
            span = next(list(found.span()) for found in graphemes if found.end() > loss)
            clicked = {"name": self._names[listing.tokenizer], "span": span, "token": None}
            state |= {"selection": span, "_clicked": clicked}
        return {"state": state, "note": note}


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
