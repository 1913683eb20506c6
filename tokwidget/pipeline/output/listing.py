"""Pre-tokens and tokens as Python lists, with the added tokens back in their places."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.memory import Ints
from tokwidget.kernels.rewrite import INSERTED
from tokwidget.kernels.tokens import Tokens
from tokwidget.pipeline.output.results import PreToken, TextTokens
from tokwidget.pipeline.steps.stages import Stage, normalize
from tokwidget.pipeline.text.pre_tokenized import PreTokenized


def list_tokens(
    pre_tokens: PreTokenized, out: Tokens, tokens: list[str], bare_added: Mapping[int, str] | None
) -> TextTokens:
    """Joins the model's tokens and the added ones, which `bare_added`, if given, spells by id."""
    starts, ends, inserted = pre_tokens.locate(out.starts, out.ends)
    # Words are numbered as in `tokenizers`: added tokens count, and empty pre-tokens do not.
    words = np.add.accumulate(pre_tokens.starts < pre_tokens.ends, dtype=np.int32) - 1
    added = pre_tokens.added
    if added:
        words += np.searchsorted(added.positions, np.arange(len(words)), "right")
    from_model = TextTokens(
        out.ids.tolist(),
        tokens,
        list(zip(starts.tolist(), ends.tolist(), strict=True)),
        words.repeat(out.first[1:] - out.first[:-1]).tolist(),
        inserted.astype(np.bool_).tolist(),
        (pre_tokens.source[out.starts] & INSERTED).astype(np.bool_).tolist(),
    )
    if not added:
        return from_model
    added_ids = added.ids.tolist()
    additions = TextTokens(
        added_ids,
        [bare_added[i] for i in added_ids] if bare_added else added.texts.tolist(),
        [(start, end) for start, end in added.spans.tolist()],
        (_filled_before(pre_tokens) + np.arange(len(added_ids))).tolist(),
        [False] * len(added_ids),
        [False] * len(added_ids),
    )
    places = out.first[added.positions].tolist()
    columns = zip(vars(from_model).values(), vars(additions).values(), strict=True)
    return TextTokens(*(_interleave(own, other, places) for own, other in columns))


def list_spans(pre_tokens: PreTokenized, out: Tokens) -> tuple[Ints, Ints, Ints]:
    """Each token's start and end within its document, and each document's first token."""
    spans, first = pre_tokens.locate(out.starts, out.ends)[:2], out.first[pre_tokens.first]
    if added := pre_tokens.added:
        spans = np.insert(spans, out.first[added.positions], added.spans.T, axis=1)
        first[1:] += np.cumsum(pre_tokens.added_counts(), dtype=np.int32)
    starts, ends = spans - np.repeat(pre_tokens.char_offsets[:-1], np.diff(first))
    return starts, ends, first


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


def tiled_ends(text: str, starts: list[int], last_end: int, stages: list[Stage]) -> list[int]:
    """SentencePiece's offsets: a token ends where the next one starts, so none overlap.

    The last token takes what follows it, up to a space that was stripped.
    """
    rest = list(set(text[last_end:]))
    between_letters = normalize(stages, [f"a{char}a" for char in rest])
    spaces = {char for char, form in zip(rest, between_letters, strict=True) if "▁" in form[1:-1]}
    end = next((k for k in range(last_end, len(text)) if text[k] in spaces), len(text))
    return [*starts[1:], end]
