"""Finds the tokens that no text produces.

A token is reported only with a proof: that the model never chooses it, or that a stage keeps its
text from the model. Nearly all tokens come out when their own text is encoded, and need no proof.
"""

import dataclasses
from collections import Counter

import numpy as np

from tokwidget import spec as specs
from tokwidget.analysis.audit.stage_proofs import (
    INVALID_BYTES,
    NEVER_IN_UTF8,
    Form,
    StageProofs,
)
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.vocabulary import FALLBACK_BYTES
from tokwidget.vocabulary.tables import ids_in_use
from tokwidget.wording import quoted, sequence

_BATCH_TEXTS = 20_000
# Put before a token's text, so that a token that only continues a word can occur.
_NEIGHBOUR = "q"
# In no vocabulary, so that nothing merges with it.
_INERT = "\U0010fffe"


def unreachable(tok: Tokenizer) -> dict[int, str]:
    """The cause, by id."""
    return proven_causes(tok, suspect_ids(tok))


def suspect_ids(tok: Tokenizer) -> list[int]:
    """The tokens that their own text does not give. One with a role is used by its id alone."""
    vocabulary, probe = internals(tok).vocabulary, _with_unknown_token(tok)
    exempt = _role_ids(tok) | _shared_ids(tok) | _spelled_fallbacks(probe)
    judged = [id for id in vocabulary.ids if id not in exempt]
    texts = {id: vocabulary.all_bytes[id].decode() for id in judged if not vocabulary.fragments[id]}
    partial = [id for id in judged if id not in texts]
    for left in ("", _NEIGHBOUR):
        texts = _not_produced(probe, texts, [left + text for text in texts.values()])
    return [*texts, *partial]


def proven_causes(tok: Tokenizer, suspects: list[int]) -> dict[int, str]:
    by_model, stages = _never_chosen(_with_unknown_token(tok), suspects), StageProofs(tok)
    causes = {id: by_model.get(id) or _stage_cause(tok, id, stages) for id in suspects}
    return {id: cause for id, cause in causes.items() if cause}


def _never_chosen(tok: Tokenizer, ids: list[int]) -> dict[int, str]:
    """The tokens that the model does not choose even for their own text, with the reason.

    That holds in every context: no merge crosses the edges of a BPE token, and Unigram's best
    path is also the best between any two of its cuts.
    """
    parts = internals(tok)
    model, spelling, tokens = parts.spec.model, parts.vocabulary.spelling, parts.vocabulary.tokens
    if not isinstance(model, specs.BPE | specs.Unigram):
        return {}
    suspects, words = [], []
    for id in ids:
        token = tokens[id] or ""
        if token and id not in parts.vocabulary.added and not spelling.is_fallback(token):
            continues, stem, ends = spelling.affixes(token)
            suspects.append(id)
            # With `ignore_merges`, a word that is spelled as the stored form gives it at once.
            words += [
                _INERT * continues + stem + _INERT * (bool(spelling.suffix) and not ends),
                token,
            ]
    if not suspects:
        return {}
    encoded = parts.pipeline.model.encode_words(words)
    produced, first = encoded.ids.tolist(), encoded.first.tolist()
    built = set(model.merges.merged.tolist()) if isinstance(model, specs.BPE) else set()
    causes = {}
    for index, id in enumerate(suspects):
        start, middle, end = first[2 * index : 2 * index + 3]
        if id in produced[start:end]:
            continue
        if isinstance(model, specs.Unigram):
            cause = (
                "it is marked as unused" if id in model.unmatched else "other pieces score higher"
            )
        else:
            cause = "an earlier merge wins" if id in built else "no merge builds it"
        instead = [
            tokens[other] or ""
            for other in produced[start:middle]
            if other >= 0 and not (_INERT in words[2 * index] and other == parts.pipeline.unk_id)
        ]
        causes[id] = f"{cause}: it comes out as {sequence(instead)}"
    return causes


def _stage_cause(tok: Tokenizer, id: int, stages: StageProofs) -> str | None:
    parts = internals(tok)
    vocabulary, model = parts.vocabulary, parts.spec.model
    token, spelling = vocabulary.tokens[id], vocabulary.spelling
    if not token:
        return "it is empty"
    if added := vocabulary.added.get(id):
        is_only_added = added.normalized and token not in parts.pipeline.model.vocab
        return stages.before_matching(token) if is_only_added else None
    if spelling.is_fallback(token):
        if FALLBACK_BYTES[token][0] in NEVER_IN_UTF8:
            return INVALID_BYTES
        # An affix is turned into fallback bytes too.
        if vocabulary.fragments[id] or spelling.prefix or spelling.suffix:
            return None
        character = chr(int(token[1:-1], 16))
        if character in parts.pipeline.model.vocab and not _is_unmatched(model, character):
            return f"no fallback is needed: {quoted(character)} has a token of its own"
        return stages.before_model(Form(character))
    continues, stem, ends = spelling.affixes(token)
    if isinstance(model, specs.WordPiece) and len(stem) > model.max_input_chars_per_word:
        return f"it is longer than WordPiece's limit of {model.max_input_chars_per_word} characters"
    cause = stages.before_model(Form(stem, continues, bool(spelling.suffix) and not ends))
    # A word may also be spelled as the stored form is, affixes and all.
    is_looked_up = stem != token or (isinstance(model, specs.BPE) and model.ignore_merges)
    return None if cause and is_looked_up and not stages.before_model(Form(token)) else cause


def _is_unmatched(model: specs.Model, piece: str) -> bool:
    return isinstance(model, specs.Unigram) and piece in {model.pieces[i] for i in model.unmatched}


def _role_ids(tok: Tokenizer) -> set[int]:
    spec = internals(tok).spec
    return {*ids_in_use(spec), *(t.id for t in spec.added_tokens if t.special or not t.matched)}


def _shared_ids(tok: Tokenizer) -> set[int]:
    """A text may give such an id by its other spelling. The audit lists them as duplicates."""
    parts = internals(tok)
    tokens, added = parts.vocabulary.tokens, Counter(t.id for t in parts.spec.added_tokens)
    hidden = {id for token, id in parts.pipeline.model.vocab.items() if tokens[id] != token}
    return hidden | {id for id, count in added.items() if count > 1}


def _spelled_fallbacks(tok: Tokenizer) -> set[int]:
    """The fallback bytes that the model also finds in a text that spells them, as `<0x41>`."""
    parts = internals(tok)
    if not parts.vocabulary.spelling.byte_fallback:
        return set()
    ids, first = parts.pipeline.model.encode_words(list(FALLBACK_BYTES))
    return set(ids[first[:-1][np.diff(first) == 1]].tolist())


def _with_unknown_token(tok: Tokenizer) -> Tokenizer:
    """`tok`, or if unknown text would make it fail, a copy with an unknown token."""
    model, spare_id = internals(tok).spec.model, len(internals(tok).vocabulary.tokens)
    spare = "\U0010fffd"
    if isinstance(model, specs.Unigram):
        if model.unk_id is not None:
            return tok
        # Added tokens may hold the ids after the last piece.
        pieces = model.pieces + [spare] * (spare_id + 1 - len(model.pieces))
        scores = np.pad(model.scores, (0, len(pieces) - len(model.pieces)), "minimum")
        model = dataclasses.replace(model, pieces=pieces, scores=scores, unk_id=spare_id)
    else:
        drops = isinstance(model, specs.BPE) and model.unk_token is None
        if drops or model.unk_token in model.vocab:
            return tok
        model = dataclasses.replace(model, vocab={**model.vocab, spare: spare_id}, unk_token=spare)
    return Tokenizer(dataclasses.replace(internals(tok).spec, model=model))


def _not_produced(tok: Tokenizer, suspects: dict[int, str], texts: list[str]) -> dict[int, str]:
    """The suspects that none of `texts` produces."""
    seen = np.zeros(len(internals(tok).vocabulary.tokens), bool)
    for start in range(0, len(texts), _BATCH_TEXTS):
        ids, _ = internals(tok).pipeline.bulk.encode(
            Batch.from_strings(texts[start : start + _BATCH_TEXTS])
        )
        seen[ids[ids >= 0]] = True
    produced = seen.tolist()
    return {id: text for id, text in suspects.items() if not produced[id]}
