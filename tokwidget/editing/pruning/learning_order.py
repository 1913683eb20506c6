"""The order in which a vocabulary's tokens were learned. Pruning drops them from the end.

Each token comes after its parts, so the first n, with the required tokens, are a vocabulary too.

>>> import tokwidget as tw
>>> tok = tw.train(["abc abc ab"], 258)
>>> order = learning_order(tok)
>>> order.least_size, [tok.id_to_token(i) for i in order.ids]
(256, ['ab', 'Ġab'])
"""

import weakref
from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tokwidget import spec
from tokwidget.editing.edited_tokenizer import named_ids, renumbered
from tokwidget.editing.pruning.required_tokens import required_ids
from tokwidget.kernels.memory import Flags, Ints, Longs
from tokwidget.pipeline.models.bpe import BPEModel
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.pre_tokenized import PreTokenized
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.vocabulary.building_merges import building_merges

# The rank of a token that no merge makes.
UNRANKED = 2**31

_ORDERS: "weakref.WeakKeyDictionary[Tokenizer, LearningOrder]" = weakref.WeakKeyDictionary()
_NO_IDS = np.empty(0, np.int32)


class Links(NamedTuple):
    """Token `wholes[k]` has the part `parts[k]`. A part that it has twice has two links."""

    wholes: Ints = _NO_IDS
    parts: Ints = _NO_IDS


class MergeGraph(NamedTuple):
    # The merge that builds each token, by rank. Encoding uses no others, except `affix_merges`.
    merges: spec.Merges = spec.NO_MERGES
    # Merges of text that looks like an affix or a fallback byte, as `##` and `##a` make `##a`.
    affix_merges: spec.Merges = spec.NO_MERGES
    # Under `ignore_merges`: the tokens that no merges build, linked to what merges make instead.
    whole_words: Links = Links()
    # The whole words with a character that has no token, which merges would lose.
    irreplaceable: Ints = _NO_IDS

    def links(self) -> Links:
        merges = self.merges[~np.isin(self.merges.merged, self.whole_words.wholes)]
        return Links(
            np.append(self.whole_words.wholes, merges.merged.repeat(2)),
            np.append(self.whole_words.parts, merges.pairs),
        )


def has_affix(model: spec.BPE) -> bool:
    return bool(model.continuing_subword_prefix or model.end_of_word_suffix)


def merge_graph(model: spec.BPE, is_symbol: Flags) -> MergeGraph:
    rows = model.merges
    is_affix_merge = is_symbol[rows.merged] | (rows.pairs == rows.merged[:, None]).any(axis=1)
    merges = building_merges(rows[~is_affix_merge])
    merges = merges.by_rank()
    if has_affix(model):
        return MergeGraph(merges, rows[~np.isin(rows.rank, merges.rank)])
    whole_words = _whole_words(model) if model.ignore_merges else ()
    return MergeGraph(merges, rows[is_affix_merge], *whole_words)


def _whole_words(model: spec.BPE) -> tuple[Links, Ints]:
    ids = np.fromiter(model.vocab.values(), np.int32, len(model.vocab))
    encoder = BPEModel(replace(model, ignore_merges=False))
    tokens = encoder.encode(PreTokenized(Batch.from_strings(list(model.vocab))))
    sizes = np.diff(tokens.first)
    is_link = np.repeat((sizes > 1) & ~tokens.lossy, sizes)
    return Links(ids.repeat(sizes)[is_link], tokens.ids[is_link]), ids[tokens.lossy]


def in_levels(links: Links, id_limit: int) -> list[Links]:
    """The links, grouped so that a token's parts are complete at an earlier level."""
    levels = []
    while len(links.wholes):
        is_open, must_wait = np.zeros((2, id_limit), np.bool_)
        is_open[links.wholes] = True
        must_wait[links.wholes[is_open[links.parts]]] = True
        waits = must_wait[links.wholes]
        if waits.all():
            break
        levels.append(Links(links.wholes[~waits], links.parts[~waits]))
        links = Links(links.wholes[waits], links.parts[waits])
    return levels


def learning_order(tok: Tokenizer) -> "LearningOrder":
    if tok not in _ORDERS:
        _ORDERS[tok] = LearningOrder(tok)
    return _ORDERS[tok]


class LearningOrder:
    def __init__(self, tok: Tokenizer, foreign: Set[int] = frozenset()) -> None:
        """`foreign` are ids that may go although a character then has no token."""
        parts, named = internals(tok), named_ids(tok)
        self._source, model = parts.spec, parts.spec.model
        self.id_limit = max(parts.pipeline.id_limit, named.max(initial=0) + 1)
        self.is_required, is_symbol = required_ids(tok, named, self.id_limit, foreign)
        self.graph = merge_graph(model, is_symbol) if isinstance(model, spec.BPE) else MergeGraph()
        self.is_required[[i for i in self.graph.irreplaceable.tolist() if i not in foreign]] = True
        self._is_whole_word = self._flags(self.graph.whole_words.wholes)
        self.levels = in_levels(self.graph.links(), self.id_limit)

        # A token counts as learned when the last of its parts was.
        self.ranks, depths = self._own_ranks(model), np.zeros(self.id_limit, np.int64)
        for depth, level in enumerate(self.levels, 1):
            np.maximum.at(self.ranks, level.wholes, self.ranks[level.parts])
            depths[level.wholes] = depth

        is_droppable = self._flags(parts.vocabulary.ids) & ~self.is_required
        self.least_size = tok.vocab_size - int(is_droppable.sum())
        # A required token stays, but its merge comes and goes with its parts.
        ids = np.flatnonzero(is_droppable | (depths > 0))
        self.ids: Longs = ids[np.lexsort((depths[ids], self.ranks[ids]))]

    def lengths(self, order: Longs) -> Longs:
        """For each vocabulary size from the least up: how many of `order` to keep."""
        return np.append(np.flatnonzero(~self.is_required[order]), len(order))

    def made(self, uses: Longs) -> Longs:
        """By id: how often merges alone would make the token, in the end or on the way."""
        made = uses.copy()
        for wholes, parts in reversed(self.levels):
            np.add.at(made, parts, made[wholes])
        return made

    def needs(self, uses: Longs) -> Longs:
        """By id: how much text depends on the token. A part has at least as much as its whole."""
        # A whole word is looked up, not built.
        whole, built = uses * self._is_whole_word, uses * ~self._is_whole_word
        affix_merges = self.graph.affix_merges
        while True:
            needs = self.made(built) + whole
            parts = affix_merges.pairs[needs[affix_merges.merged] > 0]
            if needs[parts].all():
                return needs
            built[parts] = np.maximum(built[parts], 1)

    def keeping(self, tokens: Longs) -> spec.Spec:
        """The tokenizer with only `tokens` and the required ones. No part may be missing."""
        source, is_learned = self._source, self._flags(tokens)
        is_kept = is_learned | self.is_required
        if isinstance(source.model, spec.BPE):
            model = replace(source.model, merges=self.merges_among(is_kept, is_learned))
            source = replace(source, model=model)
        return renumbered(source, np.flatnonzero(is_kept))

    def merges_among(self, is_kept: Flags, is_learned: Flags) -> spec.Merges:
        """The merges of the learned tokens, as far as their parts are kept."""
        merges = self.graph.merges
        is_made = (is_learned & ~self._is_whole_word)[merges.merged]
        merges = merges[is_made] + self.graph.affix_merges
        merges = merges[is_kept[merges.ids].all(axis=1)]
        return merges.by_rank()

    def _flags(self, ids: Longs | Ints | list[int]) -> Flags:
        flags = np.zeros(self.id_limit, np.bool_)
        flags[ids] = True
        return flags

    def _own_ranks(self, model: spec.Model) -> Longs:
        """By id: the merge's rank in BPE, the score's rank in Unigram, and otherwise the id."""
        ranks = np.arange(self.id_limit)
        if isinstance(model, spec.Unigram):
            ranks[np.argsort(-model.scores, kind="stable")] = np.arange(len(model.scores))
        elif isinstance(model, spec.BPE):
            ranks = np.where(self.is_required, -1, UNRANKED)
            ranks[self.graph.merges.merged] = self.graph.merges.rank
        return ranks
