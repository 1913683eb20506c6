"""The figures of a batch of conversations, and their sum over a corpus."""

from typing import NamedTuple

import numpy as np

from tokwidget.analysis.chats.rendering import add_row_notes
from tokwidget.analysis.stats.totals import Subtotal, Total
from tokwidget.analysis.stats.worst_documents import Documents, Worst
from tokwidget.corpus import Place
from tokwidget.corpus.sparse_counts import Counter, Counts, Integers
from tokwidget.findings import Tally

_ONE_GROUP = np.zeros(1, np.int64)
# The first three count tokens: `both` are the assistant's and overhead. The others count
# conversations: `masked` have a mask, and `dropping` lose a message, a call or a tool.
CHAT_SIZES = ("assistant", "overhead", "both", "failed", "masked", "dropping")
# A conversation's depth is the least limit that leaves it an assistant token. Without one, this.
NEVER = 2**31 - 1


class Answers(NamedTuple):
    """Where one tokenizer's assistant tokens lie, counted from the end that truncation keeps."""

    # Of each run of ones in a mask.
    starts: Counts
    ends: Counts
    depths: Counts


class ChatSubtotal(NamedTuple):
    texts: Subtotal
    # By tokenizer, then a row for each of CHAT_SIZES and a column per group.
    sizes: Integers
    answers: list[Answers]
    row_notes: list[Tally[int]]
    # To be ranked by depth: that stands in the place of each length, and the length in the place
    # of the tokens.
    deepest: Documents


class ChatTotals:
    """What a `ChatSubtotal` has beyond its texts' figures."""

    def __init__(self, tokenizers: int) -> None:
        self.sizes = np.zeros((tokenizers, len(CHAT_SIZES), 0), np.int64)
        self.row_notes = [Tally[int]() for _ in range(tokenizers)]
        self.deepest = Worst(tokenizers)
        self._counters = [[Counter() for _ in Answers._fields] for _ in range(tokenizers)]

    def add(self, subtotal: ChatSubtotal, place: Place) -> None:
        self.make_room(place.group_count)
        self.sizes[..., place.groups] += subtotal.sizes
        for counters, answers in zip(self._counters, subtotal.answers, strict=True):
            for counter, counts in zip(counters, answers, strict=True):
                counter.add(counts, _ONE_GROUP)
        for row_notes, later in zip(self.row_notes, subtotal.row_notes, strict=True):
            add_row_notes(row_notes, later, place.first_row)
        self.deepest.add(subtotal.deepest, place.first_row, np.zeros_like(place.groups))

    def make_room(self, groups: int) -> None:
        if groups > self.sizes.shape[2]:
            self.sizes = np.pad(self.sizes, ((0, 0), (0, 0), (0, groups - self.sizes.shape[2])))

    def answers(self) -> list[Answers]:
        return [Answers(*(c.counts().sorted() for c in counters)) for counters in self._counters]


class MixedTotals:
    """`chats` is None until a conversation comes. A batch of missing rows is a batch of texts."""

    def __init__(self, names: list[str], *, keep_lengths: bool) -> None:
        self.texts = Total(names, keep_lengths=keep_lengths)
        self.chats: ChatTotals | None = None

    def add(self, subtotal: Subtotal | ChatSubtotal, place: Place) -> None:
        if isinstance(subtotal, ChatSubtotal):
            self.chats = self.chats or ChatTotals(len(subtotal.answers))
            self.chats.add(subtotal, place)
            subtotal = subtotal.texts
        elif self.chats:
            self.chats.make_room(place.group_count)
        self.texts.add(subtotal, place)

    def as_subtotal(self) -> Subtotal | ChatSubtotal:
        texts, chats = self.texts.as_subtotal(), self.chats
        if chats is None:
            return texts
        deepest = chats.deepest.documents()
        return ChatSubtotal(texts, chats.sizes, chats.answers(), chats.row_notes, deepest)
