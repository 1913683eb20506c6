"""`tw.audit`: what is wrong with a vocabulary, and which tokens a corpus does not use."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget import spec as specs
from tokwidget.analysis.audit.config_conflicts import config_conflicts
from tokwidget.analysis.audit.stage_proofs import NEVER_IN_UTF8
from tokwidget.analysis.audit.unreachable import unreachable
from tokwidget.analysis.repairs import Repair
from tokwidget.analysis.stats import token_counts
from tokwidget.corpus import Reading, takes_reading_options
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.models.embeddings import Embeddings, embeddings_of
from tokwidget.models.untrained import untrained
from tokwidget.pipeline.alphabet import BYTE_TO_CHAR
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.vocabulary import FALLBACK_BYTES
from tokwidget.vocabulary.building_merges import building_merges
from tokwidget.wording import counted, listed, literal, quoted

FINDINGS = (
    "config_conflict",
    "missing_unknown",
    "missing_byte",
    "duplicate",
    "id_gap",
    "untrained",
    "unreachable",
    "unused",
    "rare",
)
_RARE_ONCE_IN = 1_000_000


@takes_reading_options
def audit(
    tok: Any, corpus: Any = None, *, model: Any = None, **reading: Unpack[Reading]
) -> pd.DataFrame:
    """Find what is wrong with the vocabulary of a tokenizer, or of anything that `load` takes.

    Args:
        corpus: Anything that `stats` takes. It adds the findings "unused" and "rare".
        model: The tokenizer's PyTorch model. It adds the finding "untrained", least trained first.

    Returns:
        A row per finding, with the columns `id`, `token`, `finding` and `detail`. `finding` is
        "config_conflict", "missing_unknown", "missing_byte", "duplicate", "id_gap", "untrained",
        "unreachable", "unused" or "rare", and the rows are in that order.
    """
    tok = load(tok)
    embeddings = None if model is None else embeddings_of(model, tok)
    if corpus is not None:
        return audit_with_counts(tok, token_counts(tok, corpus, **reading), embeddings)
    if given := [name for name, value in reading.items() if value is not None]:
        raise TokwidgetError(f"{given[0]}= says how to read a corpus. Pass a corpus too.")
    return audit_with_counts(tok, None, embeddings)


def audit_with_counts(
    tok: Tokenizer, counts: NDArray[np.int64] | None, embeddings: Embeddings | None = None
) -> pd.DataFrame:
    """`counts` says by id how often a corpus has each token."""
    duplicates = list(_duplicate_entries(tok))
    explained = {found.id for found in duplicates}
    # A token that occurs in the corpus is reachable, whatever the proofs say.
    causes = {id: why for id, why in unreachable(tok).items() if counts is None or not counts[id]}
    found = [*config_conflicts(tok), *_missing_unknown(tok), *_missing_bytes(tok), *duplicates]
    found += [*_shared_ids(tok), *_duplicate_merges(tok), *_id_gaps(tok)]
    if embeddings is not None:
        found += _with_uses(tok, untrained(tok, embeddings, causes), counts)
    found += [_unreachable(tok, id, causes[id]) for id in sorted(causes.keys() - explained)]
    if counts is not None:
        found += _unused_and_rare(tok, counts, explained | causes.keys())
    found.sort(key=lambda each: FINDINGS.index(each.kind))
    source, text = internals(tok).source, pd.Series([""]).dtype
    rows = [(each.id, each.token or "", each.kind, str(each.about(source))) for each in found]
    dtypes = {"id": "Int64", "token": text, "finding": text, "detail": text}
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)


def _flaw(
    kind: str, id: int | None, token: str | None, text: str, call: str | None = None
) -> Finding:
    return Finding(kind, "flaw", text, call, id, token)


def _with_uses(
    tok: Tokenizer, findings: Iterable[Finding], counts: NDArray[np.int64] | None
) -> Iterator[Finding]:
    """An untrained token does harm only where the model meets it."""
    parts = internals(tok)
    templates, added = "".join(parts.spec.chat_templates.values()), parts.vocabulary.added
    for found in findings:
        text = found.text
        if found.id in added and added[found.id].content in templates:
            text += "; the chat template uses it"
        if counts is not None and found.id is not None and counts[found.id]:
            text += f"; the corpus uses it {counted(int(counts[found.id]), 'time')}"
        yield replace(found, text=text)


def _unreachable(tok: Tokenizer, id: int, cause: str) -> Finding:
    """As an added token, its text is found before any stage runs, and keeps its id."""
    vocabulary = internals(tok).vocabulary
    token = vocabulary.added[id].content if id in vocabulary.added else vocabulary.tokens[id]
    # A vocabulary has all 256 bytes by design, whether or not a text needs them.
    if not token or (vocabulary.kind(id) == "byte" and len(vocabulary.token_bytes(id)) == 1):
        call = None
    elif vocabulary.text(id) == token:
        call = Repair({"add": [{"content": token, "normalized": False}]}).call()
    else:
        call = Repair({"remove": [token]}).call()
    return _flaw("unreachable", id, vocabulary.tokens[id], cause, call)


def _missing_unknown(tok: Tokenizer) -> Iterator[Finding]:
    parts = internals(tok)
    model, token = parts.spec.model, parts.vocabulary.unknown_token
    if token is not None and not isinstance(model, specs.Unigram) and token not in model.vocab:
        if not parts.spec.lacks_vocabulary:
            detail = "the model's unknown token is not in its vocabulary; text that needs it fails"
            yield _lacking_unknown(tok, token, detail)
    elif (token := parts.spec.special_tokens.get("unk")) and tok.token_to_id(token) is None:
        yield _lacking_unknown(tok, token, "the config's unknown token is not in the vocabulary")


def _lacking_unknown(tok: Tokenizer, token: str, detail: str) -> Finding:
    call = Repair({"special_tokens": {"unk": token}}).call()
    return _flaw("missing_unknown", tok.token_to_id(token), token, detail, call)


def _missing_bytes(tok: Tokenizer) -> Iterator[Finding]:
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
            call = Repair({}, "extend").call(literal([_character_with(byte)]))
            detail = f"byte 0x{byte:02X} has no token and {fate}"
            can_extend = spelling.byte_level or byte < 0x80
            yield Finding("missing_byte", "loss", detail, call if can_extend else None, None, token)


def _character_with(byte: int) -> str:
    """A character whose UTF-8 has this byte."""
    if byte < 0xC0:
        return chr(byte)
    second = b"\xa0" if byte in (0xE0, 0xF0) else b"\x80"
    return (bytes([byte]) + second + b"\x80\x80").decode(errors="ignore")


def _duplicate_entries(tok: Tokenizer) -> Iterator[Finding]:
    """Tokens that are listed twice, at the id that encoding does not use."""
    parts = internals(tok)
    model, ids = parts.spec.model, parts.vocabulary.id_of
    entries = list(parts.spec.remarks.shadowed)
    if isinstance(model, specs.Unigram):
        entries += [(token, id) for id, token in enumerate(model.pieces)]
    for token, id in entries:
        if ids.get(token, id) != id:
            yield _flaw("duplicate", id, token, f"listed again at id {ids[token]}, which is used")


def _shared_ids(tok: Tokenizer) -> Iterator[Finding]:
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
            yield _flaw("duplicate", id, token, f"id {id} is shared by {listed(sharers)}")


def _duplicate_merges(tok: Tokenizer) -> Iterator[Finding]:
    parts = internals(tok)
    model, tokens = parts.spec.model, parts.vocabulary.tokens
    if isinstance(model, specs.BPE):
        merges = pd.DataFrame(model.merges.ids)
        for left, right, id in merges[merges.duplicated()].drop_duplicates().to_numpy().tolist():
            pair = f"{quoted(tokens[left])} + {quoted(tokens[right])}"
            detail = f"the merge {pair} is listed more than once; its last rank counts"
            yield _flaw("duplicate", id, tokens[id], detail)


def _id_gaps(tok: Tokenizer) -> Iterator[Finding]:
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
        yield _flaw("id_gap", first, None, f"no token has {which}")


def _unused_and_rare(
    tok: Tokenizer, counts: NDArray[np.int64], explained: Set[int | None]
) -> Iterator[Finding]:
    """Special and unknown tokens are not meant to be in text."""
    parts = internals(tok)
    vocabulary, total = parts.vocabulary, int(counts.sum())
    corpus = f"the corpus's {counted(total, 'token')}"
    seldom = np.flatnonzero(counts <= max(total // _RARE_ONCE_IN, 1))
    products = _commonest_products(parts.spec.model, counts)[seldom].tolist()
    for id, count, product in zip(seldom.tolist(), counts[seldom].tolist(), products, strict=True):
        token = vocabulary.tokens[id]
        if token is None or id in explained or vocabulary.kind(id) in ("special", "unknown"):
            continue
        occurrence = f"occurs {counted(count, 'time')}" if count else "does not occur"
        detail = f"{occurrence} in {corpus}"
        if product >= 0:
            built = quoted(vocabulary.tokens[product] or "")
            detail += f", but merges need it to build {built}, which the corpus uses"
        yield Finding("rare" if count else "unused", "remark", detail, None, id, token)


def _commonest_products(model: specs.Model, counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """By id: the commonest token that is merged from it, or -1. For `th` that may be `the`."""
    if not isinstance(model, specs.BPE):
        return np.full(len(counts), -1)
    left, right, merged = building_merges(model.merges).ids.T
    # One number for each token, count * size + id, so that the maximum is the commonest.
    own = np.where(counts > 0, counts * len(counts) + np.arange(len(counts)), -1)
    best = np.full(len(counts), -1)
    while True:
        of_product, before = np.maximum(own, best)[merged], best.copy()
        np.maximum.at(best, left, of_product)
        np.maximum.at(best, right, of_product)
        if np.array_equal(best, before):
            return np.where(best < 0, -1, best % len(counts))
