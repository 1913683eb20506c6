"""`prune`: a smaller vocabulary that still has every token its other tokens are built from."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from tokwidget import spec
from tokwidget.corpus import Reading, ReadOptions, takes_reading_options
from tokwidget.editing.corpus_words import (
    CountedWords,
    WordTokens,
    characters_of,
    count_words,
    encode_words,
    no_spans,
    require_text,
    widen,
)
from tokwidget.editing.edited_tokenizer import (
    edited,
    on_moved_ids,
    require_within,
    with_timestamps_last,
)
from tokwidget.editing.pruning.learning_order import LearningOrder, learning_order
from tokwidget.editing.pruning.required_tokens import foreign_ids, ids_against_dead_ends, script_ids
from tokwidget.errors import TokwidgetError, whole_number
from tokwidget.findings import Finding
from tokwidget.kernels.memory import Flags, Longs
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.wording import listed, percent

_UNUSED_STAY = (
    "Of the pieces that the corpus does not use, {:,} stay, or a word with a character that has no "
    "piece of its own could become unknown."
)
# With fewer documents, one of them is too large a part of the corpus to stand for unseen text.
_LEAST_DOCUMENTS = 10


@takes_reading_options
def prune(
    tok: Any,
    corpus: Any = None,
    *,
    vocab_size: int | None = None,
    keep_alphabet: bool = True,
    scripts: Iterable[str] | None = None,
    **reading: Unpack[Reading],
) -> Tokenizer:
    """Drops tokens. Bytes, single characters and added tokens stay, and ids close up in order.

    Tokens that were added to Whisper move before its special ones, where its model needs them.

    Args:
        tok: A tokenizer, or a source for one.
        corpus: Any corpus that `stats` takes, read with the same options. Alone, it drops all that
            it neither uses nor needs on the way, so it is cut as before.
        vocab_size: The size to keep. The tokens that the corpus uses least go first, or without
            a corpus the last learned.
        keep_alphabet: If False, the characters that the corpus lacks may go too.
        scripts: Unicode's names, such as `["Latin"]`. Every token of those scripts and of none
            stays as well, so any text in them is cut as before.
    """
    tok, options = load(tok), ReadOptions(**reading)
    if internals(tok).spec.lacks_vocabulary:
        raise TokwidgetError(
            f"{tok.name} has no vocabulary. Load a folder that has its vocab.json."
        )
    order = learning_order(tok)
    sizes = f"from {order.least_size:,} to {tok.vocab_size:,}"
    if vocab_size is not None:
        vocab_size = whole_number(vocab_size, "vocab_size")
        if keep_alphabet and scripts is None:
            require_size(tok, vocab_size)
    in_scripts = [] if scripts is None else script_ids(tok, scripts)
    counted, uses = None, np.zeros(order.id_limit, np.int64)
    if corpus is not None:
        counted = count_words(tok, corpus, options, find_spans=scripts is None)
        require_text(counted, f"Leave it out, and give a vocab_size {sizes}.")
        tokens = encode_words(tok, counted.words)
        np.add.at(uses, tokens.ids, np.repeat(counted.pooled(), np.diff(tokens.first)))
    elif scripts is None and not keep_alphabet:
        raise TokwidgetError("keep_alphabet=False needs a corpus or scripts, which then stay.")
    elif scripts is None and vocab_size is None:
        raise TokwidgetError(f"prune needs a corpus, scripts or a vocab_size {sizes}.")
    elif options != ReadOptions():
        raise TokwidgetError("The reading options apply to a corpus. Give one, or leave them out.")
    foreign: set[int] = set()
    if not keep_alphabet:
        characters = characters_of(tok, counted.words) if counted else set()
        foreign = foreign_ids(tok, characters).difference(in_scripts)
        order = LearningOrder(tok, foreign)

    is_promised = order.needs(np.bincount(in_scripts, minlength=order.id_limit)) > 0
    kept, notes = _chosen(tok, order, order.needs(uses), is_promised, foreign, vocab_size)
    stays = order.is_required.copy()
    stays[kept] = True
    result, new_order = with_timestamps_last(order.keeping(kept))
    found = [*on_moved_ids(tok, np.flatnonzero(stays)[new_order])]
    if counted and scripts is None:
        found += _on_unseen_text(order, counted, tokens, uses, stays)
    found += [*notes, *_on_lost_text(tok, stays, foreign)]
    return edited(tok, result, f"{tok.name} pruned", found)


def _chosen(
    tok: Tokenizer,
    order: LearningOrder,
    needs: Longs,
    is_promised: Flags,
    foreign: set[int],
    vocab_size: int | None,
) -> tuple[Longs, list[Finding]]:
    """The learned ids that stay: the promised ones, and then those that the corpus needs most."""
    model, is_first = internals(tok).spec.model, is_promised.copy()
    is_foreign = np.isin(order.ids, list(foreign))
    while True:
        # The sort is stable, so a part still comes before its whole.
        ids = order.ids[np.lexsort((is_foreign, -needs[order.ids], ~is_first[order.ids]))]
        if vocab_size is None:
            kept = ids[is_first[ids] | (needs[ids] > 0)]
        else:
            least = order.least_size + int((is_first & ~order.is_required)[ids].sum())
            reason = "Bytes, added tokens and the characters that are kept come first."
            if is_promised.any():
                reason = "The tokens of those scripts all stay."
            elif least > order.least_size:
                reason = "With fewer, a word whose character has no piece could become unknown."
            require_within(vocab_size, "vocab_size", least, tok.vocab_size, reason)
            kept = ids[: order.lengths(ids)[vocab_size - order.least_size]]
        if not isinstance(model, spec.WordPiece):
            return kept, []
        own = replace(model, vocab={t: i for t, i in model.vocab.items() if i not in foreign})
        staying = set(np.append(np.flatnonzero(order.is_required), kept).tolist())
        if not (needed := ids_against_dead_ends(own, staying)):
            return kept, []
        is_first[needed] = True
        if vocab_size is None:
            return np.append(kept, needed), [spec.note("history", _UNUSED_STAY.format(len(needed)))]


def require_size(tok: Tokenizer, vocab_size: int) -> None:
    reason = "Bytes, single characters and added tokens stay."
    if not internals(tok).vocabulary.spelling.byte_level:
        reason += " With a corpus, keep_alphabet=False drops the characters that it lacks."
    if vocab_size > tok.vocab_size:
        reason = "`extend` makes a vocabulary larger."
    require_within(vocab_size, "vocab_size", learning_order(tok).least_size, tok.vocab_size, reason)


def _on_unseen_text(
    order: LearningOrder,
    counted: CountedWords,
    tokens: WordTokens,
    uses: Longs,
    stays: Flags,
) -> Iterator[Finding]:
    """Each stretch of the corpus stands in for unseen text: the tokens only it needs would go.

    A stretch is a hundredth of the documents, since neighbours share their rare words.
    """
    if stays[order.ids].all():
        return
    assert counted.spans is not None
    spans, needs = no_spans(order.id_limit), order.needs(uses)
    widen(spans, tokens.ids, *np.repeat(counted.spans, np.diff(tokens.first), axis=1))
    for wholes, parts in reversed(order.levels):
        widen(spans, parts, *spans[:, wholes])
    is_enough = counted.documents >= _LEAST_DOCUMENTS
    widths = np.where(needs > 0, spans[1] - spans[0], 0)
    is_local = widths <= counted.documents // 100 if is_enough else needs == 1
    would_go = is_local & (uses > 0) & ~order.is_required
    # Room that the corpus leaves goes to the tokens that were learned first.
    spare = np.flatnonzero((stays & (needs == 0) & ~order.is_required)[order.ids])
    would_go[order.ids[: spare.max(initial=0)]] = False
    share = percent(uses[would_go | ~stays].sum() / max(uses.sum(), 1))
    text = f"In unseen text like the corpus, {'about' if is_enough else 'at least'} {share} of the "
    text += "tokens will be cut otherwise"
    if is_enough and stays[needs > 0].all():
        # Of a token's documents only the first and the last are known. The others fall by chance.
        ends = len(np.unique(spans[:, would_go])) / counted.documents
        documents = np.minimum(uses, widths + 1)[would_go]
        ratio = documents.sum() / max(np.minimum(documents, 2).sum(), 1)
        text += f", in {percent(1 - (1 - ends) ** ratio)} of the documents"
    advice = 'With scripts=, such as ["Latin"], all text in those scripts is cut as before.'
    yield spec.note("coverage", f"{text}. {advice}")


def _on_lost_text(tok: Tokenizer, stays: Flags, foreign: set[int]) -> Iterator[Finding]:
    vocabulary = internals(tok).vocabulary
    if isinstance(internals(tok).spec.model, spec.WordLevel) and not stays[vocabulary.ids].all():
        text = "A WordLevel model has no smaller pieces: the dropped words are unknown."
        yield spec.note("loss", text)
    dropped = [token_id for token_id in foreign if not stays[token_id]]
    spelling = vocabulary.spelling
    stems = (spelling.affixes(vocabulary.tokens[i] or "")[1] for i in sorted(dropped))
    if gone := [stem for stem in stems if len(stem) == 1]:
        text = f"The characters that were dropped ({listed(gone)})"
        if spelling.byte_fallback:
            yield spec.note("history", f"{text} are now spelled in bytes.")
        elif vocabulary.unknown_token is None and isinstance(internals(tok).spec.model, spec.BPE):
            yield spec.note("loss", f"{text} are now unknown, and so left out of a text.")
        else:
            yield spec.note("loss", f"{text} now become unknown.")
