"""The frame of findings, and the checks that need only the vocabulary's own tables."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget import spec as specs
from tokwidget.analysis.audit.config_conflicts import settings_conflicts
from tokwidget.analysis.audit.unreachable import unreachable
from tokwidget.analysis.audit.unreachable.stage_proofs import NEVER_IN_UTF8
from tokwidget.analysis.audit.unused_tokens import unused_and_rare
from tokwidget.analysis.repairs import Repair, stages_argument, with_repair
from tokwidget.analysis.stats import token_counts
from tokwidget.corpus import Reading, takes_reading_options
from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.alphabet import BYTE_TO_CHAR
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.vocabulary import FALLBACK_BYTES
from tokwidget.wording import listed, literal, quoted

FINDINGS = (
    "config_conflict",
    "missing_unknown",
    "missing_byte",
    "duplicate",
    "id_gap",
    "unreachable",
    "unused",
    "rare",
)


class _Row(NamedTuple):
    id: int | None
    token: str | None
    finding: str
    detail: str


@takes_reading_options
def audit(
    tok: Any,
    corpus: Any = None,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """Find what is wrong with the vocabulary of a tokenizer, or of anything that `load` takes.

    Args:
        corpus: Anything that `stats` takes. It adds the findings "unused" and "rare".

    Returns:
        A row per finding, with the columns `id`, `token`, `finding` and `detail`. `finding` is
        "config_conflict", "missing_unknown", "missing_byte", "duplicate", "id_gap",
        "unreachable", "unused" or "rare", and the rows are in that order.
    """
    tok = load(tok)
    if corpus is not None:
        return audit_with_counts(tok, token_counts(tok, corpus, **reading))
    if given := [name for name, value in reading.items() if value is not None]:
        raise TokwidgetError(f"{given[0]}= says how to read a corpus. Pass a corpus too.")
    return audit_with_counts(tok, None)


def audit_with_counts(tok: Tokenizer, counts: NDArray[np.int64] | None) -> pd.DataFrame:
    """`counts` says by id how often a corpus has each token."""
    duplicates = list(_duplicate_entries(tok))
    causes = unreachable(tok)
    explained = {row.id for row in duplicates}
    rows = [*_conflicts(tok), *_wrong_template_ids(tok), *_missing_unknown(tok)]
    rows += [*_missing_bytes(tok), *duplicates]
    rows += [*_shared_ids(tok), *_duplicate_merges(tok), *_id_gaps(tok)]
    rows += [
        _Row(id, internals(tok).vocabulary.tokens[id], "unreachable", _with_way_in(tok, id, cause))
        for id, cause in sorted(causes.items())
        # A token that occurs in the corpus is reachable, whatever the proofs say.
        if id not in explained and (counts is None or not counts[id])
    ]
    if counts is not None:
        rows += map(_Row._make, unused_and_rare(tok, counts, explained | causes.keys()))
    rows.sort(key=lambda row: FINDINGS.index(row.finding))
    text = pd.Series([""]).dtype
    return pd.DataFrame(rows, columns=list(_Row._fields)).astype(
        {"id": "Int64", "token": text, "finding": text, "detail": text}
    )


def _conflicts(tok: Tokenizer) -> Iterator[_Row]:
    for found in settings_conflicts(tok):
        yield _Row(found.id, found.token, found.kind, str(found))


def _wrong_template_ids(tok: Tokenizer) -> Iterator[_Row]:
    """A post-processor stores each token with its id, and nothing checks the two together."""
    source, vocabulary = internals(tok).spec, internals(tok).vocabulary
    templates = [step for step in source.post_processors if isinstance(step, specs.Template)]
    items = (item for each in templates for item in (*each.single, *(each.pair or ())))
    wrong = {
        item.token: item.id
        for item in items
        if isinstance(item, specs.TemplateToken)
        and item.id != tok.token_to_id(item.token)
        and item.token != tok.id_to_token(item.id)
    }
    if not wrong or source.lacks_vocabulary:
        return
    absent = [token for token in wrong if token not in vocabulary.id_of]
    ids = vocabulary.id_of | dict(zip(absent, count(len(vocabulary.tokens))))

    def corrected(items: tuple[Any, ...] | None) -> Any:
        return items and tuple(
            replace(item, id=ids[item.token]) if getattr(item, "token", None) in wrong else item
            for item in items
        )

    stages = tuple(
        specs.Template(corrected(step.single), corrected(step.pair)) if step in templates else step
        for step in source.post_processors
    )
    added = {"add": [{"content": token, "special": True} for token in absent]} if absent else {}
    stated = stages_argument(replace(source, post_processors=stages), "post_processor")
    for token, id in wrong.items():
        holder = tok.id_to_token(id)
        detail = f"the post-processor inserts it as id {id}, which " + (
            "no token has" if holder is None else f"belongs to {quoted(holder)}"
        )
        repair = Repair({**added, "post_processor": stated})
        yield _Row(id, token, "config_conflict", with_repair(detail, repair))


def _with_way_in(tok: Tokenizer, id: int, cause: str) -> str:
    """Why a token is unreachable, and the edit. As an added token it is found first, at its id."""
    vocabulary = internals(tok).vocabulary
    token = vocabulary.added[id].content if id in vocabulary.added else vocabulary.tokens[id]
    # A vocabulary has all 256 bytes by design, whether or not a text needs them.
    if not token or (vocabulary.kind(id) == "byte" and len(vocabulary.token_bytes(id)) == 1):
        return cause
    if vocabulary.text(id) == token:
        return with_repair(cause, Repair({"add": [{"content": token, "normalized": False}]}))
    return with_repair(cause, Repair({"remove": [token]}))


def _missing_unknown(tok: Tokenizer) -> Iterator[_Row]:
    parts = internals(tok)
    model, token = parts.spec.model, parts.vocabulary.unknown_token
    if token is not None and not isinstance(model, specs.Unigram) and token not in model.vocab:
        if not parts.spec.lacks_vocabulary:
            detail = "the model's unknown token is not in its vocabulary; text that needs it fails"
            yield _Row(
                tok.token_to_id(token), token, "missing_unknown", _with_unknown(detail, token)
            )
    elif (token := parts.spec.special_tokens.get("unk")) and tok.token_to_id(token) is None:
        detail = "the config's unknown token is not in the vocabulary"
        yield _Row(None, token, "missing_unknown", _with_unknown(detail, token))


def _with_unknown(detail: str, token: str) -> str:
    return with_repair(detail, Repair({"special_tokens": {"unk": token}}))


def _missing_bytes(tok: Tokenizer) -> Iterator[_Row]:
    parts = internals(tok)
    spelling, model = parts.vocabulary.spelling, parts.spec.model
    if isinstance(model, specs.WordLevel) or not (spelling.byte_level or spelling.byte_fallback):
        return
    entries = set(model.pieces) if isinstance(model, specs.Unigram) else model.vocab
    fate = "is silently dropped" if parts.vocabulary.unknown_token is None else "becomes unknown"
    for byte, fallback in enumerate(FALLBACK_BYTES):
        token = BYTE_TO_CHAR[byte] if spelling.byte_level else fallback
        forms = [token, spelling.prefix + token, token + spelling.suffix]
        if not spelling.byte_level and byte < 0x80:
            forms.append(chr(byte))
        if byte not in NEVER_IN_UTF8 and not any(form in entries for form in forms):
            # Under byte fallback, `tw.extend` would add a character, and not its bytes.
            repair = Repair({}, "extend") if spelling.byte_level or byte < 0x80 else None
            detail = f"byte 0x{byte:02X} has no token and {fate}"
            corpus = literal([_character_with(byte)])
            yield _Row(None, token, "missing_byte", with_repair(detail, repair, corpus))


def _character_with(byte: int) -> str:
    """A character whose UTF-8 has this byte."""
    if byte < 0xC0:
        return chr(byte)
    second = b"\xa0" if byte in (0xE0, 0xF0) else b"\x80"
    return (bytes([byte]) + second + b"\x80\x80").decode(errors="ignore")


def _duplicate_entries(tok: Tokenizer) -> Iterator[_Row]:
    """Tokens that are listed twice, at the id that encoding does not use."""
    parts = internals(tok)
    model, ids = parts.spec.model, parts.vocabulary.id_of
    entries = list(parts.spec.remarks.shadowed)
    if isinstance(model, specs.Unigram):
        entries += [(token, id) for id, token in enumerate(model.pieces)]
    for token, id in entries:
        if ids.get(token, id) != id:
            yield _Row(id, token, "duplicate", f"listed again at id {ids[token]}, which is used")


def _shared_ids(tok: Tokenizer) -> Iterator[_Row]:
    parts = internals(tok)
    tokens, model = parts.vocabulary.tokens, parts.spec.model
    others = defaultdict(list)
    entries = {} if isinstance(model, specs.Unigram) else model.vocab
    added = {token.content: token.id for token in parts.spec.added_tokens}
    for token, id in {**entries, **added}.items():
        if token != tokens[id]:
            others[id].append(token)
    for id, hidden in sorted(others.items()):
        sharers = [tokens[id] or "", *hidden]
        for token in sharers:
            yield _Row(id, token, "duplicate", f"id {id} is shared by {listed(sharers)}")


def _duplicate_merges(tok: Tokenizer) -> Iterator[_Row]:
    parts = internals(tok)
    model, tokens = parts.spec.model, parts.vocabulary.tokens
    if isinstance(model, specs.BPE):
        merges = pd.DataFrame(model.merges.ids)
        for left, right, id in merges[merges.duplicated()].drop_duplicates().to_numpy().tolist():
            pair = f"{quoted(tokens[left])} + {quoted(tokens[right])}"
            detail = f"the merge {pair} is listed more than once; its last rank counts"
            yield _Row(id, tokens[id], "duplicate", detail)


def _id_gaps(tok: Tokenizer) -> Iterator[_Row]:
    parts = internals(tok)
    # Without its vocabulary file a tokenizer has few ids, and its notes say why.
    if parts.spec.lacks_vocabulary:
        return
    ids = np.union1d(
        parts.vocabulary.ids, [-1, *(id for _, id in parts.spec.remarks.shadowed)]
    ).astype(int)
    for at in np.flatnonzero(np.diff(ids) > 1):
        first, last = int(ids[at] + 1), int(ids[at + 1] - 1)
        which = f"id {first}" if first == last else f"the ids {first} to {last}"
        yield _Row(first, None, "id_gap", f"no token has {which}")
