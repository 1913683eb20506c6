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


def refuse_target_texts(tokenizers: dict[str, Tokenizer], names: list[Hashable]) -> None:
    """Marian has another SentencePiece model for its target language, which is not loaded.

    `names` are those of the columns and the groups.
    """
    for name, tok in tokenizers.items():
        spec = internals(tok).spec
        if not spec.quirks.leading_codes:
            continue
        target = {"target", "tgt", "trg"} | _words(spec.config.get("target_lang", ""))
        target -= _words(spec.config.get("source_lang", ""))
        if found := [each for each in names if _words(each) & target]:
            raise TokwidgetError(
                f"{name} encodes its source language, and {listed(found[:1])} names its target, "
                f"which Marian cuts with another model. {_TARGET_ADVICE} If it is source text, "
                "rename it."
            )


def of_unknown_sides(
    tokenizers: dict[str, Tokenizer], columns: list[Hashable]
) -> Iterator[Finding]:
    """For Marian, the columns that the user named, and whose names do not tell their language."""
    for name, tok in tokenizers.items():
        spec = internals(tok).spec
        if not spec.quirks.leading_codes:
            continue
        source = {"source", "src", "text"} | _words(spec.config.get("source_lang", ""))
        if found := [column for column in columns if not _words(column) & source]:
            text = (
                f"{name}: {listed(found[:1])} is encoded as the source language. Marian cuts its "
                f"target language with another model. {_TARGET_ADVICE}"
            )
            yield Finding("unknown side", "flaw", text)


_TARGET_ADVICE = (
    "To count that text, pass the folder's target.spm as the tokenizer, and add 1 to each length "
    "for </s>."
)


def _words(name: Hashable) -> set[str]:
    return set(re.findall(r"[^\W_]+", str(name).casefold()))


def _folded(label: Hashable) -> Hashable:
    if isinstance(label, tuple):
        return tuple(map(_folded, label))
    if label is None:
        return None
    return "".join(unicodedata.normalize("NFKC", str(label)).casefold().split()).rstrip(".")
