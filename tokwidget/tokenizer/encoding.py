"""The result of encoding one text or a pair."""

from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tokwidget.errors import whole_number
from tokwidget.pipeline.lazy import lazy
from tokwidget.pipeline.output.post_processors import Window
from tokwidget.tokenizer.redirects import OF_ENCODINGS, Redirecting
from tokwidget.vocabulary import Vocabulary

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = (
    *("ids", "tokens", "offsets", "type_ids", "attention_mask", "special_tokens_mask"),
    *("word_ids", "sequence_ids"),
)
_lists = attrgetter(*_COLUMNS[:-1])
_id_of = attrgetter("id")


class Encoding(Redirecting):
    """A text's tokens. The attributes are lists with an entry per token, as in `tokenizers`.

    Attributes:
        ids: Token ids; -1 where the tokenizer's files do not say.
        tokens: Tokens as the vocabulary stores them.
        offsets: `(start, end)` in the text's code points; `(0, 0)` for a template's tokens.
        type_ids: Which text of a pair, or what the template says.
        attention_mask: 0 for padding, else 1.
        special_tokens_mask: 1 for what the template or padding added, else 0.
        word_ids: The number of the token's word, or None for what was added.
        sequence_ids: 0 in the first text, 1 in the second, and None for what was added.
        overflowing: Not by token: what truncation cut off, as further encodings.
    """

    _instead = OF_ENCODINGS
    _pickled_labels: "Labels | None" = None

    def __init__(self, window: Window, vocabulary: Vocabulary) -> None:
        self._window, self._vocabulary = window, vocabulary
        # Most callers read only these, so the other lists wait until they are asked for.
        self.ids: list[int] = window.column(lambda text: window.own(text, "ids"), _id_of)

    @lazy
    def tokens(self) -> list[str]:
        return self._copied("tokens", attrgetter("token"))

    @lazy
    def offsets(self) -> list[tuple[int, int]]:
        return self._window.column(self._window.offsets, lambda _: (0, 0))

    @lazy
    def type_ids(self) -> list[int]:
        return self._repeated(attrgetter("type_id"), attrgetter("type_id"))

    @lazy
    def attention_mask(self) -> list[int]:
        return self._repeated(lambda _: 1, lambda _: 1, lambda _: 0)

    @lazy
    def special_tokens_mask(self) -> list[int]:
        return self._repeated(lambda _: 0, lambda _: 1)

    @lazy
    def word_ids(self) -> list[int | None]:
        return self._copied("word_ids", lambda _: None)

    @lazy
    def sequence_ids(self) -> list[int | None]:
        return self._repeated(lambda text: "AB".index(text.sequence), lambda _: None)

    @lazy
    def overflowing(self) -> list["Encoding"]:
        return [Encoding(window, self._vocabulary) for window in self._window.overflowing()]

    @lazy
    def _inserted(self) -> list[bool]:
        return self._copied("inserted", lambda _: True)

    def _copied(self, column: str, of_token: Callable) -> list:
        return self._window.column(lambda text: self._window.own(text, column), of_token)

    def _repeated(self, of_text: Callable, *of_tokens: Callable) -> list:
        """A column in which all the tokens of a text are alike."""
        own = self._window.own
        return self._window.column(lambda text: [of_text(text)] * len(own(text, "ids")), *of_tokens)

    def char_to_token(self, position: int, sequence: int = 0) -> int | None:
        """The index of the first token that holds this character of a text, or None if none does.

        `sequence` is 0 for the first text, and 1 for the second of a pair.
        """
        position, sequence = whole_number(position, "position"), whole_number(sequence, "sequence")
        for index, (start, end) in enumerate(self.offsets):
            if start <= position < end and self.sequence_ids[index] == sequence:
                return index
        return None

    def __getstate__(self) -> dict[str, Any]:
        """The finished lists, so that a pickle does not hold the tokenizer."""
        lists = {name: getattr(self, name) for name in (*_COLUMNS, "overflowing")}
        return lists | {"_pickled_labels": self._labels(slice(None))}

    def __len__(self) -> int:
        return len(self.ids)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Encoding):
            return NotImplemented
        return _lists(self) == _lists(other)

    def __hash__(self) -> int:
        return hash(tuple(self.ids))

    def __repr__(self) -> str:
        shown = ", ".join([*map(repr, self.tokens[:20]), "…"][: len(self)])
        return f"Encoding({len(self)} {'token' if len(self) == 1 else 'tokens'}: [{shown}])"

    def to_frame(self) -> "pd.DataFrame":
        """A row per token: `id`, `token` (as stored), `text` (readable), `start`, `end`, `kind`.

        `kind` is the one in `Tokenizer.vocab`, or else `inserted` (no character of the text
        produced the token) or `no id`.
        """
        import pandas as pd

        texts, kinds = labels_of(self)
        starts, ends = np.array(self.offsets, np.int64).reshape(-1, 2).T
        ids = np.array(self.ids, np.int64)
        frame = pd.DataFrame(
            {
                "id": ids,
                "token": self.tokens,
                "text": texts,
                "start": starts,
                "end": ends,
                "kind": kinds,
            }
        )
        return frame if self.ids else frame.astype(dict.fromkeys(["token", "text", "kind"], "str"))

    def _labels(self, part: slice) -> "Labels":
        if self._pickled_labels:
            return Labels(*(column[part] for column in self._pickled_labels))
        vocabulary, ids = self._vocabulary, self.ids[part]
        stored = zip(ids, self.tokens[part], self.special_tokens_mask[part], strict=True)
        return Labels(
            [token if id < 0 or added else vocabulary.text(id) for id, token, added in stored],
            [
                "inserted" if inserted else "no id" if id < 0 else vocabulary.kind(id)
                for id, inserted in zip(ids, self._inserted[part], strict=True)
            ],
        )


class Labels(NamedTuple):
    """By token, the `text` and `kind` of `Encoding.to_frame`."""

    texts: list[str]
    kinds: list[str]


def labels_of(encoding: Encoding, part: slice = slice(None)) -> Labels:
    """A function, so that it stays off the public class."""
    return encoding._labels(part)  # noqa: SLF001
