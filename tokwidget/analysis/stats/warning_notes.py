"""The warnings of `stats` about its documents, groups and tokenizers."""

import re
import unicodedata
from collections.abc import Hashable, Iterator

from tokwidget.corpus.options import listed
from tokwidget.corpus.sparse_counts import Integers
from tokwidget.tokenizer import Tokenizer, internals

_SHOWN = 5


def of_documents(documents: int, missing: int) -> Iterator[str]:
    if missing:
        yield f"Documents skipped because they are missing: {missing:,}."
    elif not documents:
        yield "The corpus has no documents."


def of_groups(labels: list[Hashable], documents: Integers, reference: int | None) -> Iterator[str]:
    """`documents` leaves out the blank ones, which is how a table marks a missing translation."""
    if reference is not None:
        counts = documents.tolist()
        unequal = [group for group, count in enumerate(counts) if count != counts[reference]]
        if unequal:
            others = f" Other groups of another size: {len(unequal) - 1:,}." * (len(unequal) > 1)
            yield (
                "premium compares totals, which suits only parallel texts, but the groups differ "
                f"in their number of documents with text: {listed([labels[unequal[0]]])} has "
                f"{counts[unequal[0]]:,} and {listed([labels[reference]])} has "
                f"{counts[reference]:,}.{others}"
            )
    alike: dict[Hashable, list[Hashable]] = {}
    for label in labels:
        alike.setdefault(_folded(label), []).append(label)
    twins = [spellings for spellings in alike.values() if len(spellings) > 1]
    if twins:
        others = f" Other sets of such labels: {len(twins) - 1:,}." * (len(twins) > 1)
        yield (
            f"The labels {listed(twins[0], _SHOWN)} differ only in case, spaces, normal form or "
            f"the like, and are separate groups. Spell them alike to join them.{others}"
        )


def of_tokenizers(tokenizers: dict[str, Tokenizer]) -> Iterator[str]:
    for name, tok in tokenizers.items():
        notes = internals(tok).spec.remarks.notes
        yield from (f"{name}: {note.text}" for note in notes if note.severity != "remark")


def of_target_texts(
    tokenizers: dict[str, Tokenizer], columns: list[Hashable], labels: list[Hashable]
) -> Iterator[str]:
    """Marian has another SentencePiece model for its target language, which is not loaded.

    A column that the user named counts as a target unless its name says that it is the source.
    """
    for name, tok in tokenizers.items():
        spec = internals(tok).spec
        if not spec.quirks.leading_codes:
            continue
        source = {"source", "src", "text"} | _words(spec.config.get("source_lang", ""))
        target = {"target", "tgt", "trg"} | _words(spec.config.get("target_lang", ""))
        found = [column for column in columns if not _words(column) & source]
        found += [label for label in (*columns, *labels) if _words(label) & target]
        if found:
            yield (
                f"{name}: all text is encoded as the source language. If {listed(found[:1])} is "
                "the target, text_target= of transformers gives other tokens. For those, measure "
                "it with the folder's target.spm as the tokenizer."
            )


def _words(name: Hashable) -> set[str]:
    return set(re.findall(r"[^\W_]+", str(name).casefold()))


def _folded(label: Hashable) -> Hashable:
    if isinstance(label, tuple):
        return tuple(map(_folded, label))
    if label is None:
        return None
    return "".join(unicodedata.normalize("NFKC", str(label)).casefold().split()).rstrip(".")
