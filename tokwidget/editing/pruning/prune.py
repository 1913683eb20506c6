"""`prune`: a smaller vocabulary that still has every token its other tokens are built from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from tokwidget import spec
from tokwidget.corpus import Reading, ReadOptions, takes_reading_options
from tokwidget.editing.corpus_words import (
    characters_of,
    count_words,
    encode_words,
    require_text,
)
from tokwidget.editing.edited_tokenizer import edited, require_within
from tokwidget.editing.pruning.learning_order import LearningOrder, learning_order
from tokwidget.editing.pruning.required_tokens import foreign_ids, ids_against_dead_ends
from tokwidget.errors import TokwidgetError, whole_number
from tokwidget.findings import Finding
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.wording import listed

_UNUSED_STAY = (
    "Of the pieces that the corpus does not use, {:,} stay, or a word with a character that has no "
    "piece of its own could become unknown. A vocab_size drops them all the same."
)
_MAY_BE_UNKNOWN = (
    "At this size, a word with a character that has no piece of its own may have become unknown, "
    "since WordPiece never backtracks. Pruning by a corpus alone loses no word."
)


@takes_reading_options
def prune(
    tok: Any,
    corpus: Any = None,
    *,
    vocab_size: int | None = None,
    keep_alphabet: bool = True,
    **reading: Unpack[Reading],
) -> Tokenizer:
    """Drops tokens. Bytes, single characters and added tokens stay, and ids close up in order.

    Args:
        tok: A tokenizer, or a source for one.
        corpus: Any corpus that `stats` takes, read with the same options. Alone, it drops all that
            it neither uses nor needs on the way, so it is cut as before.
        vocab_size: The size to keep. The tokens that the corpus uses least go first, or without
            a corpus the last learned.
        keep_alphabet: If False, the characters that the corpus lacks may go too.
    """
    tok, options = load(tok), ReadOptions(**reading)
    if internals(tok).spec.lacks_vocabulary:
        raise TokwidgetError(
            f"{tok.name} has no vocabulary. Load a folder that has its vocab.json."
        )
    order, foreign = learning_order(tok), set()
    sizes = f"from {order.least_size:,} to {tok.vocab_size:,}"
    if vocab_size is not None:
        vocab_size = whole_number(vocab_size, "vocab_size")
        if keep_alphabet:
            require_size(tok, vocab_size)
    if corpus is not None:
        counted = count_words(tok, corpus, options)
        require_text(counted, f"Leave it out, and give a vocab_size {sizes}.")
        if not keep_alphabet:
            foreign = foreign_ids(tok, characters_of(tok, counted.words))
            order = LearningOrder(tok, foreign)
        tokens = encode_words(tok, counted.words)
        counts = np.repeat(counted.pooled(), np.diff(tokens.first))
        needs = order.needs(np.bincount(tokens.ids, counts, order.id_limit).astype(np.int64))[
            order.ids
        ]
        # The sort is stable, so a part still comes before its whole.
        ids = order.ids[np.lexsort((np.isin(order.ids, list(foreign)), -needs))]
        length = np.count_nonzero(needs)
    elif not keep_alphabet:
        raise TokwidgetError("keep_alphabet=False needs a corpus, whose characters then stay.")
    elif vocab_size is None:
        raise TokwidgetError(f"prune needs a corpus, a vocab_size {sizes}, or both.")
    elif options != ReadOptions():
        raise TokwidgetError("The reading options apply to a corpus. Give one, or leave them out.")
    else:
        ids = order.ids
    if vocab_size is not None:
        reason = "Bytes, the corpus's characters and added tokens stay."
        require_within(vocab_size, "vocab_size", order.least_size, tok.vocab_size, reason)
        length = order.lengths(ids)[vocab_size - order.least_size]
    kept, model, notes = ids[:length], internals(tok).spec.model, []
    staying = set(np.append(np.flatnonzero(order.is_required), kept).tolist())
    if isinstance(model, spec.WordLevel) and length < len(ids):
        text = "A WordLevel model has no smaller pieces: the dropped words are unknown."
        notes.append(spec.note("loss", text))
    if isinstance(model, spec.WordPiece):
        own = {token: i for token, i in model.vocab.items() if i not in foreign}
        needed = ids_against_dead_ends(replace(model, vocab=own), staying)
        if needed and vocab_size is None:
            kept = np.append(kept, needed)
            notes.append(spec.note("history", _UNUSED_STAY.format(len(needed))))
        elif needed:
            notes.append(spec.note("loss", _MAY_BE_UNKNOWN))
    notes += _characters_gone(tok, foreign - staying)
    return edited(tok, order.keeping(kept), f"{tok.name} pruned", notes)


def require_size(tok: Tokenizer, vocab_size: int) -> None:
    reason = "Bytes, single characters and added tokens stay."
    if not internals(tok).vocabulary.spelling.byte_level:
        reason += " With a corpus, keep_alphabet=False drops the characters that it lacks."
    if vocab_size > tok.vocab_size:
        reason = "`extend` makes a vocabulary larger."
    require_within(vocab_size, "vocab_size", learning_order(tok).least_size, tok.vocab_size, reason)


def _characters_gone(tok: Tokenizer, dropped: set[int]) -> Iterator[Finding]:
    vocabulary = internals(tok).vocabulary
    spelling = vocabulary.spelling
    stems = (spelling.affixes(vocabulary.tokens[i] or "")[1] for i in sorted(dropped))
    if gone := [stem for stem in stems if len(stem) == 1]:
        text = f"Characters that the corpus lacks ({listed(gone)})"
        if spelling.byte_fallback:
            yield spec.note("history", f"{text} are now spelled in bytes.")
        elif vocabulary.unknown_token is None and isinstance(internals(tok).spec.model, spec.BPE):
            yield spec.note("loss", f"{text} are now unknown, and so left out of a text.")
        else:
            yield spec.note("loss", f"{text} now become unknown.")
