"""The result of `stats`: all that the pass measured, and the tables that are made from it."""

import operator
import unicodedata
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import chain
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd

from tokwidget.analysis.chats.rendering import BatchRenderer
from tokwidget.analysis.stats import summary_columns, warning_notes
from tokwidget.analysis.stats.chats.summary_columns import ChatMeasurements
from tokwidget.analysis.stats.chats.totals import MixedTotals
from tokwidget.analysis.stats.totals import SIZES, Usage
from tokwidget.corpus import PassResult, ReadOptions
from tokwidget.corpus.options import listed
from tokwidget.display import DisplayedAsView
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer, internals


class Measurements:
    def __init__(
        self,
        tokenizers: dict[str, Tokenizer],
        passed: PassResult[MixedTotals],
        options: ReadOptions,
        reference: Hashable,
        renderers: list[BatchRenderer],
        *,
        is_grouped: bool,
        add_special_tokens: bool,
        has_chat_arguments: bool,
    ) -> None:
        totals, sums = passed.total.texts, passed.total.chats
        subtotal = totals.as_subtotal()
        # None for a corpus of texts.
        self.chats = sums and ChatMeasurements(dict(zip(tokenizers, renderers, strict=True)), sums)
        self.tokenizers = tokenizers
        self.worst = totals.worst
        self.loss_examples = totals.loss_examples
        self.is_grouped = is_grouped
        self.labels = passed.labels if self.is_grouped else []
        self.reference = _group_number(self.labels, reference)
        self.sizes = dict(zip(tokenizers, subtotal.sizes, strict=True))
        self.features = dict(zip(tokenizers, subtotal.features, strict=True))
        self.options, self.add_special_tokens = options, add_special_tokens
        self.has_chat_arguments = has_chat_arguments
        self.columns_read = options.columns or list(dict.fromkeys(chain(*passed.log.columns)))
        self.grouped = dict(zip(tokenizers, subtotal.usages, strict=True))
        self.pooled = {
            name: Usage(*(counts.pooled() for counts in usage))
            for name, usage in self.grouped.items()
        }
        self.column_groups = passed.log.column_groups or options.column_groups
        size = dict(zip(SIZES, subtotal.sizes[0], strict=True))
        documents = size["documents"]
        if self.chats:
            documents = documents + self.chats.sizes(next(iter(tokenizers)), pooled=False)["failed"]
        self.missing = int(size["missing"].sum())
        self.lacks_lengths = bool(self.missing or (self.chats and self.chats.failed))
        # The pass has warned of those that arose in reading.
        self.new_warnings = [
            *warning_notes.of_documents(documents.sum(), self.missing),
            *warning_notes.of_groups(self.labels, documents - size["blank"], self.reference),
            *(self.chats.warnings(self.row_name) if self.chats else ()),
            *warning_notes.of_tokenizers(tokenizers),
            *warning_notes.of_target_texts(
                tokenizers, options.columns, [*chain(*passed.log.columns), *self.labels]
            ),
        ]
        self.warnings = passed.log.warnings + self.new_warnings
        self.notes = passed.notes + self.new_warnings

    def commonest(self, name: str, limit: int | None = None) -> pd.DataFrame:
        """Indexed by the ids of `BatchTokens`, which tell tokens with no id apart."""
        internal, used = internals(self.tokenizers[name]), self.pooled[name].tokens
        order = np.argsort(-used.counts, kind="stable")[:limit]
        ids, id_limit = used.values[order], internal.pipeline.id_limit

        def spellings(id: int) -> tuple[str | None, str]:
            if id < id_limit:
                return internal.vocabulary.tokens[id], internal.vocabulary.text(id)
            character = chr(id - id_limit)
            return character, internal.vocabulary.spelling.token_bytes(character).decode()

        spelt = list(map(spellings, ids.tolist()))
        columns = {
            "tokenizer": name,
            "id": internal.pipeline.model.listed(ids),
            "token": [token for token, _ in spelt],
            "text": [text for _, text in spelt],
            "count": used.counts[order],
        }
        return pd.DataFrame(columns, ids).astype({"tokenizer": str, "token": str, "text": str})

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

    def row_name(self, row: int) -> str:
        """With several text columns, a row of the corpus has a document for each."""
        return f"row {row // (len(self.column_groups) or 1):,}"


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


class Stats(DisplayedAsView):
    """What tokenizers cost and lose on a corpus. `tw.stats` makes it; it displays as a CorpusView.

    Ratios are of totals, without the tokens that a template adds; lengths include those. A ratio
    with nothing to divide by is NaN.
    """

    def __init__(self, measured: Measurements, lengths: Any) -> None:
        self._measured = measured
        self._lengths = lengths

    @property
    def notes(self) -> list[str]:
        """Which column was read, and what makes a figure doubtful."""
        return list(self._measured.notes)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per tokenizer. With `by`, `gini` says how unequal the groups' token totals are.

        `renyi_efficiency` is the Rényi entropy of order 2.5 over log2 of the whole vocabulary's
        size; some tools divide by the number of tokens that occur instead.
        """
        measured = self._measured
        rows = []
        for name, tokenizer in measured.tokenizers.items():
            sizes = measured.sizes[name].sum(axis=1, keepdims=True)
            row: dict[str, Any] = summary_columns.columns(tokenizer, sizes, measured.pooled[name])
            if measured.is_grouped:
                row["gini"] = summary_columns.gini(
                    measured.grouped[name].tokens.sums(len(measured.labels))
                )
            row |= summary_columns.later_columns(tokenizer, sizes)
            rows.append(pd.DataFrame(row | self._chat_columns(name, pooled=True)))
        return pd.concat(rows).set_axis(pd.Index(list(measured.tokenizers), name="tokenizer"))

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The summary's columns and `premium`, by (group, tokenizer). Empty without `by`."""
        measured = self._measured
        tables = []
        for name, tokenizer in measured.tokenizers.items():
            usage = Usage(*(counts.sorted() for counts in measured.grouped[name]))
            table = summary_columns.columns(tokenizer, measured.sizes[name], usage)
            base = 0 if measured.reference is None else table["tokens"][measured.reference]
            table["premium"] = summary_columns.ratio(table["tokens"], base)
            table |= summary_columns.later_columns(tokenizer, measured.sizes[name])
            tables.append(table | self._chat_columns(name, pooled=False))
        labels = pd.Index(measured.labels, tupleize_cols=False)
        if labels.hasnans and labels.dtype.kind == "f":
            labels = pd.Index(measured.labels, dtype=object)
        index = pd.MultiIndex.from_product(
            [labels, list(measured.tokenizers)], names=["group", "tokenizer"]
        )
        columns = {
            column: np.column_stack([table[column] for table in tables]).ravel()[: len(index)]
            for column in tables[0]
        }
        return pd.DataFrame(columns, index)

    @property
    def lengths(self) -> pd.DataFrame:
        """`tok.count` of each document, a column per tokenizer; lazy for a Dask corpus."""
        return self._lengths

    @cached_property
    def tokens(self) -> pd.DataFrame:
        """Each token that occurs, commonest first: tokenizer, id, token, text, count."""
        measured = self._measured
        return pd.concat(map(measured.commonest, measured.tokenizers), ignore_index=True)

    @cached_property
    def lost(self) -> pd.DataFrame:
        """Each lost character, commonest first: tokenizer, character, name, fate, count.

        `fate` is "unknown" or "dropped". `name` is Unicode's, or the code point if there is none.
        """
        measured = self._measured
        return pd.concat(map(measured.lost_characters, measured.tokenizers), ignore_index=True)

    def length_limits(self, limits: Iterable[int] | int) -> pd.DataFrame:
        """What each `max_length` would cut and pad, indexed by (tokenizer, limit).

        `cut_rate` is the share of documents longer than the limit, `cut_token_rate` the share of
        tokens beyond it, and `padding_rate` the share of padding in rows of that length. For
        conversations, `assistant_cut_rate` is the share of assistant tokens that are cut, and
        `no_assistant_rate` the share of conversations that are left with none.
        """
        measured = self._measured
        given = limits if isinstance(limits, Iterable) else [limits]
        checked = list(dict.fromkeys(map(_as_limit, given)))
        if any(limit < 1 for limit in checked):
            raise TokwidgetError(f"A length limit is at least 1, not {min(checked)}.")
        chats = measured.chats
        rows = [
            summary_columns.limit_rates(usage.lengths, limit)
            | (chats.limit_rates(name, limit) if chats else {})
            for name, usage in measured.pooled.items()
            for limit in checked
        ]
        index = pd.MultiIndex.from_product(
            [list(measured.tokenizers), checked], names=["tokenizer", "limit"]
        )
        columns = ["cut_rate", "cut_token_rate", "padding_rate"]
        columns += ["assistant_cut_rate", "no_assistant_rate"] if chats else []
        return pd.DataFrame(rows, index, columns, float)

    def _chat_columns(self, name: str, *, pooled: bool) -> dict[str, Any]:
        chats = self._measured.chats
        return chats.columns(name, pooled=pooled) if chats else {}

    def __repr__(self) -> str:
        shown = ["documents", "tokens", "fertility", "chars_per_token", "lost_rate", "length_p95"]
        if self._measured.chats:
            shown[2:4] = ["assistant_tokens", "overhead_tokens", "failed"]
        return "\n".join([*self.notes, self.summary[shown].to_string()])


def _as_limit(value: object) -> int:
    if not isinstance(value, SupportsIndex):
        raise TypeError(
            f"A length limit is an int, not a {type(value).__name__}. "
            "Round a percentile such as length_p95 up with math.ceil."
        )
    return operator.index(value)


def measurements(stats: Stats) -> Measurements:
    """A function, so that the data behind the tables stays off the public class."""
    return stats._measured  # noqa: SLF001
