"""What `stats` has to say about the groups and columns that it compares."""

import re
import unicodedata
from collections.abc import Hashable, Iterator

import numpy as np

from tokwidget.analysis.stats.pairing import Pairing
from tokwidget.corpus.reading import listed
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.tokenizer import Tokenizer, internals

_SHOWN = 5
_TARGET_ADVICE = (
    "Marian cuts its target language with another model: for that, pass the folder's target.spm "
    "as the tokenizer, and add 1 to each length for </s>."
)


def of_pairing(
    labels: list[Hashable], pairing: Pairing, *, has_reference: bool
) -> Iterator[Finding]:
    """Without a reference nobody has asked for parallel text, so the lack of it is no warning."""
    base = listed([labels[pairing.base]])
    if len(unpaired := np.flatnonzero(~pairing.is_paired)):
        first, counts = unpaired[0], pairing.counts
        name = listed([labels[first]])
        if counts[first] != counts[pairing.base]:
            why = f"{name} has {counts[first]:,} and {base} has {counts[pairing.base]:,} documents"
        else:
            why = (
                f"the lengths of {name} do not follow those of {base} "
                f"(rank correlation {pairing.correlations[first]:.2f})"
            )
        others = f" Other such groups: {len(unpaired) - 1:,}." * (len(unpaired) > 1)
        figures = "`premium` and `gini` are" if has_reference else "`gini` is"
        text = (
            f"{figures} NaN where groups are not translations of each other, in the same order: "
            f"{why}.{others} `bytes_per_token` compares any groups."
        )
        yield Finding("unpaired", "flaw" if has_reference else "remark", text)
    lone = pairing.lone_rows * pairing.is_paired
    if lone.any():
        text = (
            f"`premium` and `gini` leave out rows that have text on one side only: {lone.max():,} "
            f"for {listed([labels[lone.argmax()]])} and {base}."
        )
        yield Finding("lone rows", "remark", text)


def of_labels(labels: list[Hashable]) -> Iterator[Finding]:
    alike: dict[Hashable, list[Hashable]] = {}
    for label in labels:
        alike.setdefault(_folded(label), []).append(label)
    twins = [spellings for spellings in alike.values() if len(spellings) > 1]
    if twins:
        others = f" Other sets of such labels: {len(twins) - 1:,}." * (len(twins) > 1)
        text = (
            f"The labels {listed(twins[0], _SHOWN)} differ only in case, spaces, normal form or "
            f"the like, and are separate groups. Spell them alike to join them.{others}"
        )
        yield Finding("alike labels", "flaw", text)


def refuse_target_texts(
    tokenizers: dict[str, Tokenizer], columns: list[Hashable], others: list[Hashable]
) -> None:
    """Marian has another SentencePiece model for its target language, which is not loaded.

    Of several `columns` that the user named, one is a target unless it is named as a source. The
    `others`, which name columns or groups, are targets only if they say so.
    """
    for name, source, target in _marian_sides(tokenizers):
        found = [each for each in (*columns, *others) if _words(each) & target]
        found += [each for each in columns if len(columns) > 1 and not _words(each) & source]
        if found:
            raise TokwidgetError(
                f"{name} encodes its source language, and {listed(found[:1])} seems to be the "
                f"target. {_TARGET_ADVICE} If it is source text, name it 'source'."
            )


def of_unknown_sides(
    tokenizers: dict[str, Tokenizer], columns: list[Hashable]
) -> Iterator[Finding]:
    """For Marian, a column that the user named, and whose name does not tell its language."""
    for name, source, _ in _marian_sides(tokenizers):
        if found := [column for column in columns if not _words(column) & source]:
            text = f"{name}: {listed(found)} is taken for the source language. {_TARGET_ADVICE}"
            yield Finding("unknown side", "flaw", text)


def _marian_sides(tokenizers: dict[str, Tokenizer]) -> Iterator[tuple[str, set[str], set[str]]]:
    """The name of each Marian tokenizer, and the words for its source and its target."""
    for name, tok in tokenizers.items():
        spec = internals(tok).spec
        if spec.quirks.leading_codes:
            source, target = (
                _words(spec.config.get(f"{s}_lang", "")) for s in ("source", "target")
            )
            yield (
                name,
                source | {"source", "src", "text"},
                target - source | {"target", "tgt", "trg"},
            )


def _words(name: Hashable) -> set[str]:
    return set(re.findall(r"[^\W_]+", str(name).casefold()))


def _folded(label: Hashable) -> Hashable:
    if isinstance(label, tuple):
        return tuple(map(_folded, label))
    if label is None:
        return None
    return "".join(unicodedata.normalize("NFKC", str(label)).casefold().split()).rstrip(".")
