"""The order in which a vocabulary's tokens were learned, and which are built from which.

Any start of that order is a vocabulary of its own: each token comes after its parts.
"""

import weakref
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tokwidget import spec
from tokwidget.editing.essentials import essential_ids
from tokwidget.editing.renumbering import named_ids, renumbered
from tokwidget.kernels.memory import Flags, Ints, Longs
from tokwidget.pipeline.models.bpe import BPEModel
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.block import Block
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.vocabulary.parents import building_merges

# The rank of a token that no merge makes.
UNRANKED = 2**31

_LINEAGES: "weakref.WeakKeyDictionary[Tokenizer, Lineage]" = weakref.WeakKeyDictionary()


class Links(NamedTuple):
    """Token `wholes[k]` has the part `parts[k]`. A part that it has twice has two links."""

    wholes: Ints
    parts: Ints


def lineage_of(tok: Tokenizer) -> "Lineage":
    if tok not in _LINEAGES:
        _LINEAGES[tok] = Lineage(tok)
    return _LINEAGES[tok]


class Lineage:
    def __init__(self, tok: Tokenizer) -> None:
        self._source = source = internals(tok).spec
        self._named, model = named_ids(tok), source.model
        self.id_limit = max(internals(tok).pipeline.id_limit, self._named.max(initial=0) + 1)
        self.is_essential, is_symbol = essential_ids(tok, self._named, self.id_limit)
        self.is_whole_word = np.zeros(self.id_limit, np.bool_)
        # One for each token: the only one that encoding ever takes.
        self.merges = np.empty((0, 4), np.int32)
        links = Links(*self.merges[:, :2].T)
        if isinstance(model, spec.BPE):
            links = self._link(model, is_symbol)
        self.levels = _levels(links, self.id_limit)
        self.ranks = self._ranks(model)
        depths = np.zeros(self.id_limit, np.int64)
        for depth, level in enumerate(self.levels, 1):
            np.maximum.at(self.ranks, level.wholes, self.ranks[level.parts])
            depths[level.wholes] = depth

        # An essential token stays, but its merge comes and goes with its parts.
        is_listed = np.zeros(self.id_limit, np.bool_)
        is_listed[internals(tok).vocabulary.ids] = True
        is_listed &= ~self.is_essential
        self.least_size = tok.vocab_size - int(is_listed.sum())
        is_listed[self.merges[:, 2]] = True
        ids = np.flatnonzero(is_listed)
        self.order: Longs = ids[np.lexsort((depths[ids], self.ranks[ids]))]

    def lengths(self, order: Longs) -> Longs:
        """For each size from the least up: how long a start of `order` has that many tokens."""
        return np.append(np.flatnonzero(~self.is_essential[order]), len(order))

    def on_the_way(self, uses: Longs, *, through_whole_words: bool) -> Longs:
        """By id: `uses`, and how often the token is made as a part of others."""
        made = uses.copy()
        for wholes, parts in reversed(self.levels):
            passed = made[wholes]
            np.add.at(
                made, parts, passed if through_whole_words else passed * ~self.is_whole_word[wholes]
            )
        return made

    def keeping(self, tokens: Longs) -> spec.Spec:
        """With the essential tokens and `tokens`, which have all their parts among them."""
        source, is_kept = self._source, self.is_essential.copy()
        is_kept[tokens] = True
        if isinstance(source.model, spec.BPE):
            is_made = np.isin(self.merges[:, 2], tokens) & is_kept[self.merges[:, :2]].all(axis=1)
            source = replace(source, model=replace(source.model, merges=self.merges[is_made]))
        return renumbered(source, np.flatnonzero(is_kept))

    def _link(self, model: spec.BPE, is_symbol: Flags) -> Links:
        merges = model.merges
        merges = building_merges(
            merges[(merges[:, 0] != merges[:, 2]) & (merges[:, 1] != merges[:, 2])]
        )
        self.merges = merges[np.argsort(merges[:, 3], kind="stable")]
        links = Links(np.empty(0, np.int32), np.empty(0, np.int32))
        if model.ignore_merges and not (
            model.continuing_subword_prefix or model.end_of_word_suffix
        ):
            links = self._link_whole_words(model)
        self._nominal = self.merges
        self.merges = self.merges[~self.is_whole_word[self.merges[:, 2]]]
        merges = self.merges[~is_symbol[self.merges[:, 2]]]
        return Links(
            np.append(links.wholes, merges[:, 2].repeat(2)), np.append(links.parts, merges[:, :2])
        )

    def _link_whole_words(self, model: spec.BPE) -> Links:
        """Under `ignore_merges`, tokens that only a whole word gives, and what it gives without."""
        ids = np.fromiter(model.vocab.values(), np.int32, len(model.vocab))
        encoder = BPEModel(replace(model, ignore_merges=False, merges=model.merges))
        tokens = encoder.encode(Block(Batch.from_strings(list(model.vocab))))
        wholes = ids.repeat(np.diff(tokens.first))
        self.is_whole_word[wholes[wholes != tokens.ids]] = True
        self.is_essential[ids[tokens.lossy]] = True
        is_link = self.is_whole_word[wholes] & ~self.is_essential[wholes]
        return Links(wholes[is_link], tokens.ids[is_link])

    def _ranks(self, model: spec.Model) -> Longs:
        """A vocabulary without merges is listed, or scored, from the commonest down."""
        ranks = np.arange(self.id_limit)
        if isinstance(model, spec.Unigram):
            ranks[np.argsort(-model.scores, kind="stable")] = np.arange(len(model.scores))
        elif isinstance(model, spec.BPE):
            ranks = np.where(self.is_essential, -1, UNRANKED)
            ranks[self._nominal[:, 2]] = self._nominal[:, 3]
        return ranks


def _levels(links: Links, id_limit: int) -> list[Links]:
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
