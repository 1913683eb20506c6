"""Pre-tokens and tokens as Python lists, with the added tokens back in their places."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.memory import Ints
from tokwidget.kernels.rewrite import INSERTED
from tokwidget.kernels.tokens import Tokens
from tokwidget.pipeline.lazy import lazy
from tokwidget.pipeline.models import Model
from tokwidget.pipeline.output.results import PreToken, TextTokens
from tokwidget.pipeline.steps.stages import Stage, normalize
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.pre_tokenized import Added, PreTokenized
from tokwidget.spec import Quirks


class ListingRules(NamedTuple):
    """What a listing needs of its pipeline."""

    model: Model
    stages: list[Stage]
    added_spellings: Mapping[int, str]
    quirks: Quirks


class Listing(TextTokens):
    """The tokens of a batch. Each column but `ids` is worked out when it is first read.

    Those columns need an alignment. Offsets count from the start of each token's own document.
    """

    def __init__(
        self, batch: Batch, pre_tokens: PreTokenized, out: Tokens, rules: ListingRules
    ) -> None:
        self._batch, self._pre_tokens, self._out, self._rules = batch, pre_tokens, out, rules
        self.ids = self._with_added(rules.model.listed(out.ids).tolist(), _ids_of)

    @lazy
    def tokens(self) -> list[str]:  # type: ignore[override]
        model, _, spellings, quirks = self._rules
        ids = model.listed(self._out.ids).tolist()
        own = model.spell(self._pre_tokens, self._out, ids, quirks.unknown_keeps_text)
        if quirks.bare_added_tokens:
            return self._with_added(own, lambda added: [spellings[id] for id in _ids_of(added)])
        return self._with_added(own, lambda added: added.texts.tolist())

    @lazy
    def offsets(self) -> list[tuple[int, int]]:  # type: ignore[override]
        return list(zip(*self.spans().tolist(), strict=True))

    @lazy
    def word_ids(self) -> list[int]:  # type: ignore[override]
        """As in `tokenizers`: added tokens count, and empty pre-tokens do not."""
        pre_tokens, first = self._pre_tokens, self._out.first
        words = np.add.accumulate(pre_tokens.starts < pre_tokens.ends, dtype=np.int32) - 1
        if added := pre_tokens.added:
            words += np.searchsorted(added.positions, np.arange(len(words)), "right")
        return self._with_added(
            words.repeat(first[1:] - first[:-1]).tolist(),
            lambda added: (_filled_before(pre_tokens) + np.arange(len(added.ids))).tolist(),
        )

    @lazy
    def inserted(self) -> list[bool]:  # type: ignore[override]
        located = self._pre_tokens.locate(self._out.starts, self._out.ends)
        return self._flags(located[2])

    @lazy
    def prefixed(self) -> list[bool]:  # type: ignore[override]
        return self._flags(self._pre_tokens.source.take(self._out.starts) & INSERTED)

    def first(self) -> Ints:
        """Each document's first token."""
        first = self._out.first.take(self._pre_tokens.first)
        if self._pre_tokens.added:
            first[1:] += np.cumsum(self._pre_tokens.added_counts(), dtype=np.int32)
        return first

    def spans(self) -> Ints:
        """Two rows: the tokens' starts and ends."""
        pre_tokens, out = self._pre_tokens, self._out
        spans = pre_tokens.locate(out.starts, out.ends)[:2]
        if added := pre_tokens.added:
            spans = np.insert(spans, out.first[added.positions], added.spans.T, axis=1)
        if len(self._batch) > 1:
            spans -= pre_tokens.char_offsets[:-1].repeat(np.diff(self.first()))
        if self._rules.quirks.tiled_offsets:
            (starts, ends), first = spans, self.first()
            for d in np.flatnonzero(np.diff(first)).tolist():
                own = slice(first[d], first[d + 1])
                text, last_end = self._batch.document(d), int(ends[own][-1])
                ends[own] = _tiled_ends(text, starts[own].tolist(), last_end, self._rules.stages)
        return spans

    def _flags(self, of_model: Ints) -> list[bool]:
        own = of_model.astype(np.bool_).tolist()
        return self._with_added(own, lambda added: [False] * len(added.ids))

    def _with_added(self, own: list, column: Callable[[Added], list]) -> list:
        if not (added := self._pre_tokens.added):
            return own
        return _interleave(own, column(added), self._out.first.take(added.positions).tolist())


class WordListing(Listing):
    """For a batch in which each document is one word of a text."""

    @lazy
    def word_ids(self) -> list[int]:  # type: ignore[override]
        return np.arange(len(self._batch)).repeat(np.diff(self.first())).tolist()


def _ids_of(added: Added) -> list[int]:
    return added.ids.tolist()


def _filled_before(pre_tokens: PreTokenized) -> NDArray[np.intp]:
    """For each added token, how many pre-tokens before it are not empty."""
    assert pre_tokens.added
    return np.searchsorted(
        np.flatnonzero(pre_tokens.starts < pre_tokens.ends), pre_tokens.added.positions
    )


def list_pre_tokens(pre_tokens: PreTokenized) -> list[PreToken]:
    filled = pre_tokens.starts < pre_tokens.ends
    starts, ends = pre_tokens.starts[filled], pre_tokens.ends[filled]
    listed = list(
        map(PreToken, pre_tokens.spell(starts, ends), *pre_tokens.locate(starts, ends)[:2].tolist())
    )
    if not (added := pre_tokens.added):
        return listed
    tokens = list(map(PreToken, added.texts, *added.spans.T.tolist(), added.ids.tolist()))
    return _interleave(listed, tokens, _filled_before(pre_tokens).tolist())


def _interleave(items: list, additions: list, places: list[int]) -> list:
    """Puts each addition before the item at its place."""
    merged, done = [], 0
    for addition, place in zip(additions, places, strict=True):
        merged += items[done:place]
        merged.append(addition)
        done = place
    return merged + items[done:]


def _tiled_ends(text: str, starts: list[int], last_end: int, stages: list[Stage]) -> list[int]:
    """SentencePiece's offsets: a token ends where the next one starts, so none overlap.

    The last token takes what follows it, up to a space that was stripped.
    """
    rest = list(set(text[last_end:]))
    between_letters = normalize(stages, [f"a{char}a" for char in rest])
    spaces = {char for char, form in zip(rest, between_letters, strict=True) if "▁" in form[1:-1]}
    end = next((k for k in range(last_end, len(text)) if text[k] in spaces), len(text))
    return [*starts[1:], end]
