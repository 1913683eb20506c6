"""The requests that TokenView and CompareView share: read a text, explain a part of it."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokwidget.chat import layout_of
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer
from tokwidget.widgets.limits import check_length
from tokwidget.widgets.reader import Reader, window_of
from tokwidget.widgets.view import Handlers, Request


class Readers:
    """Named tokenizers on one text. With `messages`, that text is `chat_source`."""

    def __init__(
        self, tokenizers: Mapping[str, Tokenizer], messages: Sequence[Any] | None = None
    ) -> None:
        self.chat_source: str | None = None
        if messages is None:
            self.by_name = {name: Reader(tok) for name, tok in tokenizers.items()}
        else:
            self.chat_source, self.by_name = _chat_readers(tokenizers, messages)

    @property
    def handlers(self) -> Handlers:
        return {"text.read": self.read, "text.explain": self.explain, "text.ids": self.ids}

    def opening_requests(self, text: str, special: bool = True) -> list[Request]:
        return [("text.read", {"text": text, "start": 0, "special": special})]

    def read(self, text: str, start: int, special: bool) -> dict[str, Any]:
        check_length(text)
        window = window_of(text, start)
        rows = []
        for name, reader in self.by_name.items():
            try:
                rows.append({"name": name, **reader.row(text, window, special)})
            except TokwidgetError as error:
                rows.append({"name": name, "error": str(error)})
        is_chat = text == self.chat_source
        return {"rows": rows, "window": window, "characters": len(text), "chat": is_chat}

    def explain(self, name: str, text: str, selection: Sequence[int] | None) -> Mapping[str, Any]:
        check_length(text)
        return self.by_name[name].explain(text, selection)

    def ids(self, name: str, text: str, special: bool) -> list[int]:
        return self.by_name[name].encoding(text, special).ids


def _chat_readers(
    tokenizers: Mapping[str, Tokenizer], messages: Sequence[Any]
) -> tuple[str, dict[str, Reader]]:
    """The source is a lone tokenizer's whole prompt, or else what the messages say, a line each."""
    chats = {name: tok.chat(messages) for name, tok in tokenizers.items()}
    for chat in chats.values():
        check_length(chat.text)
    if len(chats) == 1:
        ((name, chat),) = chats.items()
        return chat.text, {name: Reader(tokenizers[name], chat, chat.text)}

    # Templates trim, split and leave out contents, so each part is looked for in the others.
    parts = {
        (i, chat.text[a:b]): None for chat in chats.values() for a, b, i in layout_of(chat).spans
    }
    lines: list[tuple[int, str]] = []
    for message, part in sorted(parts, key=lambda key: -len(key[1])):
        if not any(other == message and part in line for other, line in lines):
            lines.append((message, part))
    order = list(parts)
    lines.sort(key=lambda line: (line[0], order.index(line)))
    source = "\n".join(line for _, line in lines)
    starts: dict[int, int] = {}
    position = 0
    for message, line in lines:
        starts.setdefault(message, position)
        position += len(line) + 1

    readers = {}
    for name, chat in chats.items():
        links = [
            (a, b, source.index(chat.text[a:b], starts[i])) for a, b, i in layout_of(chat).spans
        ]
        readers[name] = Reader(tokenizers[name], chat, source, links)
    return source, readers
