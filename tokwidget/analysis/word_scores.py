"""How tokenizers split a list of words, and how well they find the words' real boundaries."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tokwidget.analysis.stats.intervals import ratio
from tokwidget.corpus.reading import warn
from tokwidget.corpus.sparse_counts import Integers
from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.engine import Pipeline
from tokwidget.pipeline.text.batch import Batch, batch_bounds, checked_strings, utf8
from tokwidget.tokenizer import internals
from tokwidget.tokenizer.loading import load_several

# Each word is put after this and a space. A space alone would not do: many tokenizers treat the
# start of a text specially. Hardly any token joins this letter to what follows it.
_BEFORE = "q"


def score_words(
    tokenizers: Any, words: Iterable[str | None], *, sep: str | None = None
) -> pd.DataFrame:
    """How each tokenizer splits the words, as they stand after a space in running text.

    The columns are `words`, `single_token_rate`, `tokens_per_word` and `lost_rate`. A word that
    loses a character is not a single token.

    Args:
        tokenizers: One source, a list of sources, or a `{name: source}` dict.
        words: A list or Series of words.
        sep: Marks the right boundaries, as "|" does in "un|believ|able". The columns
            `boundary_precision` and `boundary_recall` then compare the tokenizer's with them.
    """
    plain, wanted = _words_and_boundaries(words, sep)
    sizes = np.fromiter(map(len, plain), np.int64, len(plain))
    ends = np.cumsum(sizes)
    visible = len("".join("".join(plain).split()))
    rows = {}
    for name, tok in load_several(tokenizers).items():
        counts: Counter[str] = Counter()
        for start, stop in batch_bounds(ends):
            found, boundaries = _counted(
                internals(tok).pipeline, plain[start:stop], sizes[start:stop]
            )
            right = np.isin(boundaries + ends[start] - sizes[start], wanted)
            counts.update(found, found=len(right), right=int(right.sum()))
        rates = {
            "single_token_rate": (counts["single"], len(plain)),
            "tokens_per_word": (counts["tokens"], len(plain)),
            "lost_rate": (counts["lost"], visible),
        }
        if internals(tok).spec.lacks_vocabulary:
            # What the missing vocabulary would lose cannot be told.
            rates["lost_rate"] = 0, 0
        if sep is not None:
            rates["boundary_precision"] = counts["right"], counts["found"]
            rates["boundary_recall"] = counts["right"], len(wanted)
        rows[name] = {"words": len(plain)} | {key: float(ratio(*rates[key])) for key in rates}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("tokenizer")


def _words_and_boundaries(
    words: Iterable[str | None], sep: str | None
) -> tuple[list[str], Integers]:
    """The words without `sep`, and where it stood inside them, once they are laid end to end."""
    if isinstance(words, str | bytes | Mapping | pd.DataFrame) or not isinstance(words, Iterable):
        raise TypeError(f"words must be a list or a Series of str, not {type(words).__name__}.")
    if not isinstance(sep, str | None):
        raise TypeError(f"sep= is a str, not a {type(sep).__name__}.")
    if sep == "":
        raise TokwidgetError(
            "sep= is empty. Give the mark between a word's morphemes, such as '|'."
        )
    try:
        values = words.to_pylist() if hasattr(words, "to_pylist") else list(words)
    except UnicodeError:
        raise TokwidgetError("A word is not valid UTF-8. Repair or remove it.") from None
    strings, _ = checked_strings(values, 0, "the words")
    utf8(strings, 0)
    marked = list(map(str.strip, strings))
    parts = [part for word in marked for part in word.split(sep)] if sep else marked
    plain = list(filter(None, [word.replace(sep, "") for word in marked] if sep else marked))
    part_ends, word_ends = (np.cumsum([0, *map(len, each)]) for each in (parts, plain))
    boundaries = np.setdiff1d(part_ends, word_ends) if sep else part_ends[:0]
    if skipped := len(strings) - len(plain):
        warn([f"Words skipped because they are missing or blank: {skipped:,}."])
    if sep and plain and not len(boundaries):
        raise TokwidgetError(
            f"No word is cut by sep={sep!r}. Give the mark that stands between their morphemes, "
            "or leave sep= out."
        )
    return plain, boundaries


def _counted(
    pipeline: Pipeline, words: list[str], sizes: Integers
) -> tuple[dict[str, Any], Integers]:
    """Some counts, and the tokens' boundaries inside the words, once those are laid end to end."""
    # Without an unknown token, a letter that the vocabulary lacks would be an error.
    before = words[0] if pipeline.model.can_fail else _BEFORE
    batch = Batch.from_strings([f"{before} {word}" for word in words])
    lost = np.bincount(pipeline.tokenize_batch(batch).lost_documents, minlength=len(words))
    lost = np.maximum(
        lost - len(pipeline.tokenize_batch(Batch.from_strings([before])).lost_documents), 0
    )

    starts, ends, first = pipeline.token_spans(batch)
    starts, ends = starts - (len(before) + 1), ends - (len(before) + 1)
    owners = np.repeat(np.arange(len(words)), np.diff(first))
    # The space at -1 belongs to the word, unless it is joined to what precedes it.
    is_own = (ends > 0) | ((starts >= -1) & (ends == 0))
    tokens = np.bincount(owners[is_own], minlength=len(words))

    # Tokens that share a character's bytes overlap, and so make no boundary between characters.
    is_boundary = (owners[1:] == owners[:-1]) & (ends[:-1] > 0) & (ends[:-1] <= starts[1:])
    is_boundary &= starts[1:] < sizes[owners[1:]]
    places = (np.cumsum(sizes) - sizes)[owners[1:]] + starts[1:]
    counts = {
        "single": np.sum((tokens == 1) & (lost == 0)),
        "tokens": tokens.sum(),
        "lost": lost.sum(),
    }
    return counts, np.unique(places[is_boundary])
