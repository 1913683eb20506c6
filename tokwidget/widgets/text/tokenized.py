"""One text under one tokenizer, as the text views show it: spans, fates, counts and findings."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import regex
from numpy.typing import NDArray

from tokwidget.analysis.explain import findings, word_findings
from tokwidget.chat import Chat, layout_of
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.pipeline.output.results import Fate, TextTokens, Trace
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.encoding import Encoding
from tokwidget.widgets.text.given import findings_on_ids

Span = tuple[int, int]

MAX_CHARACTERS = 200_000
WINDOW = 3_000

# A window starts this many characters before the first that is in sight.
_LEAD = 300
# The last window starts at a multiple of this, so that typing at the end does not move it.
_GRID = 500
# A window's end moves at most this far to reach a space.
_NEAR = 60

# Scripts without spaces have no words to find, so a longer run of letters is not taken for one.
_LONGEST_WORD = 30
_LETTERS_BEFORE = regex.compile(r"(?r)[\p{L}\p{M}\p{N}]*")
_LETTERS_AFTER = regex.compile(r"[\p{L}\p{M}\p{N}]*")


class Link(NamedTuple):
    """A span of a rendered chat that repeats the shared text from `source` on."""

    start: int
    end: int
    source: int


class TextCounts(NamedTuple):
    """`unknown`, `dropped` and `changed` count characters. The last two are None without a chat."""

    tokens: int
    characters: int
    unknown: int
    dropped: int
    changed: int
    inserted: int
    without_id: int
    line_breaks_lost: int
    assistant: int | None
    overhead: int | None


@dataclass(frozen=True, eq=False)
class TokenizedText:
    tok: Tokenizer
    text: str
    trace: Trace
    # Whether the post-processor adds its tokens.
    special: bool
    # The chat that `text` renders, and where that repeats a text which several chats share.
    chat: Chat | None = None
    links: list[Link] | None = None
    # The ids were given, and the text was made from them.
    is_given: bool = False

    @classmethod
    def of_chat(cls, tok: Tokenizer, chat: Chat, links: list[Link] | None) -> Self:
        parts = internals(tok).for_chats
        trace = parts.pipeline.trace(chat.text)
        return cls(Tokenizer(parts), chat.text, trace, layout_of(chat).special, chat, links)

    @cached_property
    def encoding(self) -> Encoding:
        return internals(self.tok).finish(self.trace, add_special_tokens=self.special)

    @cached_property
    def kept(self) -> Encoding:
        """What a model would get, so without the tokens that a chat's limit cuts."""
        if self.chat is None or len(self.chat.ids) == len(self.encoding):
            return self.encoding
        kept = layout_of(self.chat).kept
        columns = (getattr(self.trace, f.name)[kept.start : kept.stop] for f in fields(TextTokens))
        return internals(self.tok).finish(TextTokens(*columns), add_special_tokens=False)

    @cached_property
    def spans(self) -> Sequence[Span | None]:
        """By token, the characters that it came from, untrimmed; None for a template's token."""
        if len(self.encoding) == len(self.trace.offsets):
            return self.trace.offsets
        offsets = iter(self.trace.offsets)
        return [None if word is None else next(offsets, None) for word in self.encoding.word_ids]

    @cached_property
    def leading_tokens(self) -> int:
        """How many tokens the post-processor puts before the text's own."""
        return next((index for index, span in enumerate(self.spans) if span), 0)

    @cached_property
    def fates(self) -> NDArray[np.uint8]:
        """By character. Whitespace counts as kept."""
        return np.where(self.trace.is_space, Fate.KEPT, self.trace.fates).astype(np.uint8)

    @cached_property
    def overhead(self) -> NDArray[np.bool_] | None:
        """By token of a chat: the template wrote it, and the assistant is not to learn it."""
        if self.chat is None:
            return None
        layout = layout_of(self.chat)
        return layout.overhead if layout.assistant is None else layout.overhead & ~layout.assistant

    @cached_property
    def counts(self) -> TextCounts:
        totals = np.bincount(self.fates, minlength=len(Fate)).tolist()
        assistant = layout_of(self.chat).assistant if self.chat else None
        return TextCounts(
            tokens=len(self.encoding),
            characters=len(self.text),
            unknown=totals[Fate.UNKNOWN],
            dropped=totals[Fate.DROPPED],
            changed=totals[Fate.CHANGED],
            inserted=sum(self.trace.inserted) + sum(self.encoding.special_tokens_mask),
            without_id=self.trace.ids.count(-1),
            line_breaks_lost=self._line_breaks_lost(),
            assistant=None if assistant is None else int(assistant.sum()),
            overhead=None if self.overhead is None else int(self.overhead.sum()),
        )

    def _line_breaks_lost(self) -> int:
        if not (breaks := self.text.count("\n")):
            return 0
        text_of, uses = internals(self.tok).vocabulary.text, Counter(self.trace.ids)
        kept = sum(text_of(id).count("\n") * count for id, count in uses.items() if id >= 0)
        if -1 in uses:
            kept += list(zip(self.trace.ids, self.trace.tokens, strict=True)).count((-1, "\n"))
        return max(0, breaks - kept)

    @cached_property
    def staged(self) -> Trace:
        """The trace with its stages."""
        return internals(self.tok).pipeline.trace(self.text, stages=True)

    @cached_property
    def findings(self) -> list[Finding]:
        if self.is_given:
            return list(findings_on_ids(self.tok, self.text, self.trace.ids))
        found = findings(self.tok, self.text, self.staged, self.special)
        if self.chat is None or self._has_special_content(self.chat):
            return found
        # Special tokens are no surprise where the template wrote them.
        return [finding for finding in found if finding.kind != "typed_special"]

    def _has_special_content(self, chat: Chat) -> bool:
        content = set(np.array(self.encoding.ids)[~layout_of(chat).overhead].tolist())
        return "special" in map(internals(self.tok).vocabulary.kind, content - {-1})

    def findings_at(self, span: Span) -> list[Finding]:
        """The findings on the word that `span` is a part of."""
        selected = self.text[slice(*span)]
        start, end = span[1] - len(selected.lstrip()), span[0] + len(selected.rstrip())
        if start >= end:
            return []
        before = _LETTERS_BEFORE.match(self.text, max(0, start - _LONGEST_WORD), start)
        after = _LETTERS_AFTER.match(self.text, end, end + _LONGEST_WORD)
        if before and after and after.end() - before.start() <= _LONGEST_WORD:
            start, end = before.start(), after.end()
        return word_findings(self.tok, self.text[start:end], self.text)

    def own_span(self, shared: Span) -> Span | None:
        """Where `text` has a span of the shared text, unless the template leaves it out."""
        if self.links is None:
            return shared
        for start, end, source in self.links:
            first, last = (position + start - source for position in shared)
            if first < end and start < max(last, first + 1):
                return max(first, start), min(last, end)
        return None

    def own_window(self, shared: Span, length: int) -> Span:
        """The part of `text` for a window of the shared text, with the overhead at its ends."""
        if self.links is None:
            return shared

        def own(position: int) -> int:
            earlier = (link for link in self.links or () if link.source <= position)
            start, end, source = max(earlier, key=lambda link: link.source, default=(0, 0, 0))
            return min(start + position - source, end)

        start, end = shared
        return own(start) if start else 0, len(self.text) if end == length else own(end)

    def shared_span(self, own: Span) -> Span | None:
        """Where the shared text has a span of `text`, unless that is the template's."""
        if self.links is None:
            return own
        for start, end, source in self.links:
            if own[0] < end and start < own[1]:
                return max(own[0], start) - start + source, min(own[1], end) - start + source
        return None

    def shared_position(self, own: int) -> int:
        """Overhead counts as lying at the end of the content before it."""
        if self.links is None:
            return own
        before = bisect_right(self.links, own, key=lambda link: link.start)
        start, end, source = self.links[before - 1] if before else (0, 0, 0)
        return source + min(own, end) - start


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


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise TokwidgetError(
            f"The text has {len(text):,} characters, and a view takes at most "
            f"{MAX_CHARACTERS:,}. Pass a part of it, or use tw.stats."
        )


def window_of(text: str, top: int) -> Span:
    """The span of about `WINDOW` characters to draw when the character `top` is first in sight."""
    last_start = -((WINDOW - len(text)) // _GRID) * _GRID
    start = max(0, min(top - _LEAD, last_start))
    return whole_words(text, start, start + WINDOW)


def whole_words(text: str, start: int, end: int) -> Span:
    """Widens a span to the nearest spaces, if any are near."""
    before = text.rfind(" ", max(0, start - _NEAR), start + 1) if start else 0
    after = f"{text} ".find(" ", end, end + _NEAR)
    return start if before < 0 else before, min(len(text), end if after < 0 else after)
