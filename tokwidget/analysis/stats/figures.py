"""All that a pass measured, and each figure that is worked out from it."""

import unicodedata
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget.analysis import input_notes
from tokwidget.analysis.stats import formulas, group_notes
from tokwidget.analysis.stats.batch_counter import NO_COUNTS
from tokwidget.analysis.stats.document_rows import DocumentRows
from tokwidget.analysis.stats.intervals import (
    RATIOS,
    Column,
    Floats,
    RatioSums,
    product_rows,
    ratio,
)
from tokwidget.analysis.stats.kept_documents import Examples
from tokwidget.analysis.stats.pairing import Pairing, paired_counts
from tokwidget.analysis.stats.totals import Total
from tokwidget.corpus import PassResult, ReadOptions
from tokwidget.corpus.reading import listed
from tokwidget.corpus.sparse_counts import Counts, Integers
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.vocabulary.spelling import readable

if TYPE_CHECKING:
    from tokwidget.analysis.chats.rendering import BatchRenderer
    from tokwidget.analysis.stats.chats import ChatMeasurements

_TEXT_SIZES = ("documents", "missing", "bytes", "characters", "words")


class Usage(NamedTuple):
    """One tokenizer's counts, sorted. `lost` counts `lost_values`."""

    tokens: Counts
    lost: Counts
    lengths: Counts


class Measurements:
    """What differs between tokenizers goes by their names."""

    def __init__(
        self,
        tokenizers: dict[str, Tokenizer],
        passed: PassResult[Total],
        options: ReadOptions,
        document_rows: DocumentRows,
        reference: Hashable,
        renderers: "list[BatchRenderer] | None",
        *,
        add_special_tokens: bool,
    ) -> None:
        total = self.total = passed.total
        self.tokenizers, self.options, self.document_rows = tokenizers, options, document_rows
        self.add_special_tokens = add_special_tokens
        self.worst, self.loss_examples = total.worst, total.loss_examples
        self.is_grouped, self.labels = document_rows.is_grouped, document_rows.labels
        self.reference = _group_number(self.labels, reference)
        self.column_groups = passed.log.column_groups or options.column_groups
        self._row_labels = total.row_labels()

        self._numbers = {name: number for number, name in enumerate(tokenizers)}
        # The sums of the columns of `totals.py`, by group.
        self.sizes = {name: total.sums(number) for name, number in self._numbers.items()}
        self.features = dict(zip(tokenizers, total.features, strict=True))
        self._counts = dict(zip(tokenizers, total.take_counts(), strict=True))
        self.chats: ChatMeasurements | None = None
        if renderers:
            from tokwidget.analysis.stats import chats

            by_name = dict(zip(tokenizers, renderers, strict=True))
            self.chats = chats.ChatMeasurements(by_name, self.sizes, self._counts)

        size = next(iter(self.sizes.values()))
        documents, missing = np.sum(size["documents"] + size["failed"]), size["missing"].sum()
        self._of_reading = passed.log.findings
        # The pass has warned of what arose in reading.
        self.findings = [
            *input_notes.of_documents(documents, missing),
            *(self._of_pairing() if self.reference is not None else ()),
            *group_notes.of_labels(self.labels),
            *(self.chats.findings(total.findings, self.row_name) if self.chats else ()),
            *input_notes.of_tokenizers(tokenizers, remarks=True),
            *group_notes.of_unknown_sides(tokenizers, options.columns),
        ]

    @property
    def warnings(self) -> list[str]:
        return [str(f) for f in (*self._of_reading, *self.findings) if f.severity != "remark"]

    @property
    def notes(self) -> list[str]:
        # Without a reference these are remarks, so the pairing waits until it is needed.
        later = self._of_pairing() if self.reference is None else []
        return list(map(str, [*self._of_reading, *self.findings, *later]))

    def _of_pairing(self) -> list[Finding]:
        if not self.pairing:
            return []
        has_reference = self.reference is not None
        return [*group_notes.of_pairing(self.labels, self.pairing, has_reference=has_reference)]

    @cached_property
    def pairing(self) -> Pairing | None:
        if not self.labels:
            return None
        counts, by_row = paired_counts(next(iter(self.sizes.values())), self.reference or 0)
        # `gini` needs every group, so without a reference one other count settles it.
        is_settled = self.reference is None and np.any(counts != counts[0])
        table = None if is_settled else self.total.documents
        return Pairing(table, counts, self.reference or 0, by_row=by_row)

    @cached_property
    def grouped(self) -> dict[str, Usage]:
        for counts in self._counts.values():
            # In place, so that they are held once.
            counts |= {field: counts.get(field, NO_COUNTS).sorted() for field in Usage._fields}
        return {n: Usage(*map(own.__getitem__, Usage._fields)) for n, own in self._counts.items()}

    @cached_property
    def pooled(self) -> dict[str, Usage]:
        """With all groups as one."""
        if len(self.labels) <= 1:
            return self.grouped
        return {
            name: Usage(*(counts.get(field, NO_COUNTS).pooled() for field in Usage._fields))
            for name, counts in self._counts.items()
        }

    def row_name(self, position: int) -> str:
        """For a document that was kept. A row has a document for each of several text columns."""
        label = self._row_labels.get(position, position // (len(self.column_groups) or 1))
        if isinstance(label, int):
            return f"row {label}"
        return f"row {listed([label if isinstance(label, tuple) else str(label)])}"

    def examples(self) -> Examples:
        pipelines = [internals(tok).pipeline for tok in self.tokenizers.values()]
        renderers = [each.render for each in self.chats.renderers.values()] if self.chats else None
        return Examples(pipelines, self.worst, self.loss_examples, self.row_name, renderers)

    def columns(self, name: str, *, pooled: bool) -> dict[str, NDArray]:
        """Those of `summary`, or with a value per group those of `groups`."""
        tokenizer, usage = self.tokenizers[name], (self.pooled if pooled else self.grouped)[name]

        def size(column: str) -> Integers:
            return (
                self.sizes[name][column].sum(keepdims=True) if pooled else self.sizes[name][column]
            )

        tokens, documents = size("tokens"), size("documents")
        groups = len(tokens)
        internal, ids = internals(tokenizer), usage.tokens.values
        listed_ids = internal.pipeline.model.listed(ids)
        is_fragment = np.isin(listed_ids, internal.vocabulary.fragments_among(listed_ids))
        unknown = usage.tokens.sums(groups, ids == internal.pipeline.unk_id)
        told = self._told(name)
        vocab_size = tokenizer.vocab_size * told
        ratios = {measure: ratio(size(y), size(x)) for measure, (y, x) in RATIOS.items()}
        return {
            **{column: size(column) for column in _TEXT_SIZES},
            "tokens": tokens,
            **{measure: ratios[measure] for measure in ratios if measure != "lost_rate"},
            "fragment_rate": ratio(usage.tokens.sums(groups, is_fragment), tokens),
            "unknown_rate": ratio(unknown, tokens) * told,
            "lost_rate": ratios["lost_rate"] * told,
            "vocab_used": ratio(np.bincount(usage.tokens.groups, minlength=groups), vocab_size),
            "renyi_efficiency": ratio(
                formulas.renyi_entropy(usage.tokens, tokens), np.log2(vocab_size or 1)
            ),
            **{
                f"length_p{p}": formulas.quantile(usage.lengths, documents, p) for p in (50, 95, 99)
            },
            "length_max": np.nan_to_num(formulas.quantile(usage.lengths, documents, 100)).astype(
                int
            ),
            **(self._gini(name) if pooled else {"premium": self._premiums(name, 0.95)[0]}),
            "vocab_size": np.full(groups, tokenizer.vocab_size),
            "pieces": size("pieces"),
            "newline_lost_rate": ratio(size("lost_newlines"), size("newlines")),
            **(self.chats.columns(name, pooled=pooled) if self.chats else {}),
        }

    def _told(self, name: str) -> float:
        """NaN without its vocabulary file: what it would make unknown cannot be told."""
        return 1 if internals(self.tokenizers[name]).pipeline.model.is_complete else np.nan

    def _gini(self, name: str) -> dict[str, Floats]:
        if not (self.pairing and self.pairing.is_paired.all()):
            return {"gini": np.full(1, np.nan)} if self.is_grouped else {}
        return {"gini": formulas.gini(self.pairing.premiums(self._numbers[name])[0])}

    def _premiums(self, name: str, level: float) -> Floats:
        if self.reference is None or not self.pairing:
            return np.full((3, len(self.sizes[name]["tokens"])), np.nan)
        return self.pairing.premiums(self._numbers[name], level)

    def intervals(self, name: str, level: float) -> dict[str, Floats]:
        """By measure: rows of values, lows and highs. A column for all, then one for each group."""
        number = self._numbers[name]
        found = {
            measure: self._interval((y, number), (x, number), level)
            for measure, (y, x) in RATIOS.items()
        }
        found["lost_rate"] = np.minimum(found["lost_rate"], 1) * self._told(name)
        if self.reference is not None:
            found["premium"] = np.insert(self._premiums(name, level), 0, np.nan, axis=1)
        return found | {"relative_tokens": self._interval(("tokens", number), ("tokens", 0), level)}

    def relative_tokens(self, name: str, other: str) -> tuple[float, float, float]:
        """One tokenizer's tokens over another's in the whole corpus, with paired bounds at 95%."""
        columns = ("tokens", self._numbers[name]), ("tokens", self._numbers[other])
        return tuple(self._interval(*columns, 0.95)[:, 0].tolist())

    def _interval(self, y: Column, x: Column, level: float) -> Floats:
        sizes, rows = list(self.sizes.values()), product_rows(len(self.sizes))
        products = [self.total.products()[rows[min(p), max(p)]] for p in ((y, y), (x, y), (x, x))]
        # Two templates that refuse some conversations have not counted the same ones.
        failed = (sizes[y[1]]["failed"] + sizes[x[1]]["failed"]) * (y[1] != x[1])
        sums = [failed, sizes[y[1]]["documents"], sizes[y[1]][y[0]], sizes[x[1]][x[0]], *products]
        failed, *sums = (np.append(each.sum(), each[: len(self.labels)]) for each in sums)
        return np.where(failed, np.nan, RatioSums(*sums).interval(level))

    def cut(self, name: str, limit: int) -> dict[str, tuple[int, int]]:
        """By rate, how many the limit cuts, and of how many."""
        lengths, counts = self.pooled[name].lengths.values, self.pooled[name].lengths.counts
        beyond = lengths - np.minimum(lengths, min(limit, lengths.max(initial=0)))
        return {
            "cut_rate": (int(counts[beyond > 0].sum()), int(counts.sum())),
            "cut_token_rate": (int(counts @ beyond), int(counts @ lengths)),
            **(self.chats.cut(name, limit) if self.chats else {}),
        }

    def padding_rates(self, name: str, limits: list[int], batch_size: int | None) -> list[float]:
        lengths, counts = self.pooled[name].lengths.values, self.pooled[name].lengths.counts
        widths = None if batch_size is None else formulas.padded_widths(counts, batch_size)
        rates = []
        for limit in limits:
            kept = np.minimum(lengths, min(limit, lengths.max(initial=0)))
            places = counts.sum() * float(limit) if widths is None else widths @ kept
            rates.append(float(np.maximum(1 - ratio(counts @ kept, places), 0)))
        return rates

    def token_counts(self, name: str) -> Integers:
        """How often each id occurs."""
        internal, used = internals(self.tokenizers[name]), self.pooled[name].tokens
        is_listed = internal.pipeline.model.listed(used.values) >= 0
        counts = np.zeros(len(internal.vocabulary.tokens), np.int64)
        counts[used.values[is_listed]] = used.counts[is_listed]
        return counts

    def commonest(self, name: str, limit: int | None = None) -> pd.DataFrame:
        """Indexed by the ids of `BatchTokens`, which tell tokens with no id apart."""
        used = self.pooled[name].tokens
        order = np.argsort(-used.counts, kind="stable")[:limit]
        return self._spelled(name, used.values[order]).assign(count=used.counts[order])

    def typical(self, name: str, group: int | None, most: int) -> pd.DataFrame:
        """As `commonest`, for the tokens that most mark a group, or each group, by its `number`."""
        own, whole = self.grouped[name].tokens, self.pooled[name].tokens
        if group is not None:
            start, end = np.searchsorted(own.keys, [group << 32, (group + 1) << 32])
            own = Counts(own.keys[start:end], own.counts[start:end])
        groups, ids, sizes = own.groups, own.values, self.sizes[name]["tokens"]
        prior = np.zeros(whole.values.max(initial=0) + 1)
        prior[whole.values] = whole.counts
        prior = prior[ids]
        z = formulas.log_odds_scores(own.counts, sizes[groups], prior, sizes.sum())
        best = formulas.highest(z, groups, most)
        counts, size = own.counts[best], sizes[groups[best]]
        return self._spelled(name, ids[best]).assign(
            count=counts,
            rate=ratio(counts, size),
            other_rate=ratio(prior[best] - counts, sizes.sum() - size),
            z=z[best],
            number=groups[best],
        )

    def _spelled(self, name: str, ids: NDArray) -> pd.DataFrame:
        internal = internals(self.tokenizers[name])
        vocabulary, id_limit = internal.vocabulary, internal.pipeline.id_limit

        # Many groups may list one token.
        distinct, places = np.unique(ids, return_inverse=True)
        with_id = distinct[distinct < id_limit].tolist()
        characters = list(map(chr, (distinct[len(with_id) :] - id_limit).tolist()))
        tokens = [*map(vocabulary.tokens.__getitem__, with_id), *characters]
        data = [
            *map(vocabulary.token_bytes, with_id),
            *map(vocabulary.spelling.token_bytes, characters),
        ]
        columns = {
            "tokenizer": pd.Index([name], dtype=str).repeat(len(ids)),
            "id": internal.pipeline.model.listed(ids),
            "token": pd.Index(tokens, dtype=str).take(places),
            "text": pd.Index(list(map(readable, data)), dtype=str).take(places),
        }
        return pd.DataFrame(columns, ids)

    def lost_characters(self, name: str) -> pd.DataFrame:
        lost = self.pooled[name].lost
        order = np.argsort(-lost.counts, kind="stable")
        codes, is_unknown = np.divmod(lost.values[order], 2)
        characters = list(map(chr, codes.tolist()))
        columns = {
            "tokenizer": name,
            "character": characters,
            "name": [unicodedata.name(c, f"U+{ord(c):04X}") for c in characters],
            "fate": np.where(is_unknown, "unknown", "dropped"),
        }
        return pd.DataFrame(columns).astype(str).assign(count=lost.counts[order])


def _group_number(labels: list[Hashable], reference: Hashable) -> int | None:
    if reference is None or not labels:
        return None
    if reference in labels:
        return labels.index(reference)
    # The labels of a CSV file are text, even where they look like numbers.
    spelt = tuple(map(str, reference)) if isinstance(reference, tuple) else str(reference)
    if spelt in labels:
        return labels.index(spelt)
    raise TokwidgetError(f"reference={reference!r} is not one of the groups: {listed(labels)}.")
