"""Lines up one conversation, as several templates render it, by what its messages say."""

from collections.abc import Mapping
from typing import NamedTuple

from tokwidget.chat import Chat, layout_of


class Link(NamedTuple):
    """A span of a rendered chat that repeats the shared text from `source` on."""

    start: int
    end: int
    source: int


def align_chats(chats: Mapping[str, Chat]) -> tuple[str, dict[str, list[Link]]]:
    """What the messages say, a line each, and where each chat repeats it."""
    spans = {name: layout_of(chat).spans for name, chat in chats.items()}
    parts = [(i, chats[name].text[a:b]) for name in chats for a, b, i in spans[name]]
    order = {part: index for index, part in enumerate(dict.fromkeys(parts))}
    # Templates trim, split and leave out contents, so each part is looked for in the others.
    lines: list[tuple[int, str]] = []
    for message, part in sorted(order, key=lambda key: -len(key[1])):
        if not any(other == message and part in line for other, line in lines):
            lines.append((message, part))
    lines.sort(key=lambda line: (line[0], order[line]))
    source = "\n".join(line for _, line in lines)
    starts: dict[int, int] = {}
    position = 0
    for message, line in lines:
        starts.setdefault(message, position)
        position += len(line) + 1
    return source, {
        name: [Link(a, b, source.index(chat.text[a:b], starts[i])) for a, b, i in spans[name]]
        for name, chat in chats.items()
    }
