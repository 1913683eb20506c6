"""What happens to finished tokens: truncation, trimmed offsets, the template, and padding.

Truncation gives each text its ranges of tokens, and a window of the model takes one of each:

>>> _ranges(7, 4, spec.Truncation(6, stride=1))
[slice(0, 4, None), slice(3, 7, None)]
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tokwidget import spec, unicode
from tokwidget.errors import TokwidgetError
from tokwidget.kernels.memory import Ints
from tokwidget.pipeline.output.results import TextTokens

Items = tuple[spec.TemplateText | spec.TemplateToken, ...]
Counts = TypeVar("Counts", int, Ints)

_FIRST, _SECOND = spec.TemplateText("A", 0), spec.TemplateText("B", 1)
_WHOLE = [slice(None)]


class _Form(NamedTuple):
    """The template for one text or a pair, with its special tokens or without."""

    items: Items
    specials: int
    # Each with the sequences that the templates before it have put a token in front of.
    trims: list[tuple[spec.TrimOffsets, set[str]]]


class Window(NamedTuple):
    """One input of the model. It works out a column, an entry per token, when asked for it."""

    texts: Sequence[TextTokens]
    # By text: the range that this window takes, then those that overflow.
    ranges: Sequence[list[slice]]
    form: _Form
    padding: spec.Padding | None

    def column(
        self,
        of_text: Callable[[spec.TemplateText], list],
        of_token: Callable[[spec.TemplateToken], Any],
        of_padding: Callable[[spec.TemplateToken], Any] | None = None,
    ) -> list:
        """Padding is like any other special token, unless `of_padding` is given."""
        column: list = []
        for item in self.form.items:
            if isinstance(item, spec.TemplateToken):
                column.append(of_token(item))
            else:
                column += of_text(item)
        if not (padding := self.padding):
            return column
        target = len(column) if padding.length is None else padding.length
        if padding.pad_to_multiple_of:
            target += -target % padding.pad_to_multiple_of
        pad = spec.TemplateToken(padding.pad_id, padding.pad_token, padding.pad_type_id)
        pads = [(of_padding or of_token)(pad)] * (target - len(column))
        return pads + column if padding.direction == "Left" else column + pads

    def own(self, item: spec.TemplateText, column: str) -> list:
        """This window's part of a column of one text."""
        which = item.sequence == "B"
        return getattr(self.texts[which], column)[self.ranges[which][0]]

    def offsets(self, item: spec.TemplateText) -> list[tuple[int, int]]:
        offsets = self.own(item, "offsets")
        for trim, preceded in self.form.trims:
            tokens = zip(self.own(item, "tokens"), offsets, self.own(item, "prefixed"), strict=True)
            offsets = _trim_offsets(tokens, trim.add_prefix_space, item.sequence in preceded)
        return offsets

    def overflowing(self) -> list["Window"]:
        """The further windows. For a pair, every range of one text meets every one of the other.

        The order is that of `tokenizers`: the leading text's first range comes last.
        """
        leading = next(item for item in self.form.items if isinstance(item, spec.TemplateText))
        order = 1 if leading.sequence == "A" else -1
        (kept, *later), *other = self.ranges[::order]
        others = list(itertools.product(*other))
        chosen = [*itertools.product(later, others), *itertools.product([kept], others[1:])]
        if (padding := self.padding) and padding.length is None:
            first = self.column(lambda item: self.own(item, "ids"), lambda token: token.id)
            padding = dataclasses.replace(padding, length=len(first))
        return [
            Window(self.texts, [[each] for each in (own, *rest)][::order], self.form, padding)
            for own, rest in chosen
        ]


class PostProcessor:
    def __init__(self, components: Sequence[spec.PostProcessor]) -> None:
        trims = []
        preceded: set[str] = set()
        for component in components:
            if isinstance(component, spec.TrimOffsets):
                trims.append((component, preceded))
            else:
                items = component.pair or component.single
                texts = [item for item in items if isinstance(item, spec.TemplateText)]
                preceded = preceded | {text.sequence for text in texts if text.follows_token}
        single: Items = (_FIRST,)
        pair: Items | None = (_FIRST, _SECOND)
        templates = [c for c in components if isinstance(c, spec.Template)]
        if templates:
            single, pair = templates[0].single, templates[0].pair
        for outer in templates[1:]:
            single, pair = _wrap(single, outer.single), pair and _wrap(pair, outer.single)
        # By the number of texts, and whether special tokens are added.
        self._forms: dict[tuple[int, bool], _Form] = {}
        for count, form in enumerate([single] if pair is None else [single, pair], 1):
            bare = tuple(item for item in form if isinstance(item, spec.TemplateText))
            self._forms[count, True] = _Form(form, len(form) - len(bare), trims)
            self._forms[count, False] = _Form(bare, 0, [(trim, set()) for trim, _ in trims])

    def finish(
        self,
        texts: Sequence[TextTokens],
        add_special_tokens: bool,
        truncation: spec.Truncation | None = None,
        padding: spec.Padding | None = None,
    ) -> Window:
        """Joins one text or a pair into the model's input."""
        if (form := self._forms.get((len(texts), bool(add_special_tokens)))) is None:
            raise TokwidgetError("The template has no form for pairs. Encode the texts one by one.")
        if not truncation:
            return Window(texts, [_WHOLE] * len(texts), form, padding)
        sizes = [len(text.ids) for text in texts]
        return Window(texts, _truncate(sizes, truncation, form.specials), form, padding)

    def lengths(self, token_counts: Counts, add_special_tokens: bool) -> Counts:
        items, specials, _ = self._forms[1, bool(add_special_tokens)]
        return token_counts * (len(items) - specials) + specials

    def wrap_ids(self, ids: Ints, first: Ints, add_special_tokens: bool) -> tuple[Ints, Ints]:
        """Applies the template to each document of a batch."""
        items, specials, _ = self._forms[1, bool(add_special_tokens)]
        if len(items) == 1 and not specials:
            return ids, first
        counts = np.diff(first)
        new_first = np.append(0, np.cumsum(self.lengths(counts, add_special_tokens)))
        wrapped, at = np.empty(new_first[-1], np.int32), new_first[:-1].copy()
        for item in items:
            if isinstance(item, spec.TemplateToken):
                wrapped[at] = item.id
                at += 1
            else:
                wrapped[np.arange(len(ids)) + np.repeat(at - first[:-1], counts)] = ids
                at += counts
        return wrapped, new_first


def _wrap(inner: Items, outer: Items) -> Items:
    groups = [inner if isinstance(item, spec.TemplateText) else (item,) for item in outer]
    return tuple(item for group in groups for item in group)


def _truncate(sizes: list[int], truncation: spec.Truncation, specials: int) -> list[list[slice]]:
    """The ranges of each text."""
    budget, stride = truncation.max_length - specials, truncation.stride
    kept = _kept_sizes(sizes, truncation, budget)
    # A stride that no text could take is refused at once, and not at the first long text.
    room = min([budget, *(part for part, size in zip(kept, sizes, strict=True) if part < size)])
    if stride and stride >= room:
        raise TokwidgetError(
            f"stride is {stride}, but max_length={truncation.max_length} leaves room for "
            f"{max(room, 0)} tokens of the text that is cut. Give a stride from 0 to "
            f"{max(room - 1, 0)}, or a larger max_length."
        )
    return [_ranges(size, part, truncation) for size, part in zip(sizes, kept, strict=True)]


def _kept_sizes(sizes: list[int], truncation: spec.Truncation, budget: int) -> list[int]:
    excess = sum(sizes) - budget
    # As in `tokenizers`, a limit that the template alone exceeds cuts nothing.
    if excess <= 0 or budget < 0:
        return sizes
    if budget == 0:
        return [0] * len(sizes)
    if truncation.strategy != "LongestFirst":
        chosen = int(truncation.strategy == "OnlySecond")
        if chosen == len(sizes) or sizes[chosen] <= excess:
            raise TokwidgetError(
                f"Truncating only the {('first', 'second')[chosen]} text cannot reach "
                f"{truncation.max_length} tokens. Raise max_length, or use 'longest_first'."
            )
        return [size - excess * (which == chosen) for which, size in enumerate(sizes)]
    if len(sizes) == 1:
        return [budget]
    shorter = min(*sizes, budget // 2)
    return [budget - shorter, shorter] if sizes[0] > sizes[1] else [shorter, budget - shorter]


def _ranges(size: int, kept: int, truncation: spec.Truncation) -> list[slice]:
    if kept >= size:
        return _WHOLE
    if kept == 0:
        return [slice(0), *_WHOLE]
    starts = range(0, size - truncation.stride, kept - truncation.stride)
    if truncation.direction == "Left":
        return [slice(max(size - start - kept, 0), size - start) for start in starts]
    return [slice(start, start + kept) for start in starts]


_BLANKS = spec.BYTE_TO_CHAR[ord(" ")] + "".join(
    chr(char)
    for low, high in unicode.ranges("white_space").tolist()
    for char in range(low, high + 1)
)


def _trim_offsets(
    tokens: Iterable[tuple[str, tuple[int, int], bool]], add_prefix_space: bool, follows_token: bool
) -> list[tuple[int, int]]:
    offsets: list[tuple[int, int]] = []
    for token, (start, end), prefixed in tokens:
        if len(token.strip(_BLANKS)) < len(token):
            leading = len(token) - len(token.lstrip(_BLANKS))
            trailing = len(token) - len(token.rstrip(_BLANKS))
            is_first = start == 0 or not (offsets or follows_token)
            if not (add_prefix_space and leading == 1 and is_first):
                # An inserted space stands for no character, so there is none to trim for it.
                start = min(start + max(leading - prefixed, 0), end)
            if end >= trailing:
                end = max(end - trailing, start)
        offsets.append((start, end))
    return offsets
