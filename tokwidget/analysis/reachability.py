"""Finds the tokens that no text produces.

A token is accused only if the engine shows a cause. First, texts that might produce each token are
encoded in bulk, which clears nearly all. Then the model alone gets the rest, spelled as it wants
them; last, a token's text is followed through the stages, in many contexts.
"""

import codecs
import dataclasses
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np

from tokwidget import spec as specs
from tokwidget.analysis.obstacles import character_obstacle, model_obstacles, stage_obstacle
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import Tokenizer, internals

NEVER_IN_UTF8 = frozenset({0xC0, 0xC1, *range(0xF5, 0x100)})

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_BATCH_TEXTS = 20_000
# Control and zero-width characters, which many normalizers delete.
_DELETED = ("\x01", "\u200b")


def unreachable(tok: Tokenizer) -> dict[int, str]:
    """The cause, by id. Tokens with a role are used by their id, and need no text."""
    vocabulary, roles = internals(tok).vocabulary, _role_ids(tok)
    probe = _forgiving(tok)
    causes, texts, partial = {}, {}, {}
    for id in vocabulary.ids:
        data = vocabulary.all_bytes[id]
        if id in roles:
            continue
        if not vocabulary.fragments[id]:
            texts[id] = data.decode()
        elif (whole := _whole_characters(data)) is None:
            causes[id] = "no text has these bytes: they are invalid in UTF-8"
        else:
            partial[id] = whole

    suspects, letters = texts, _rare_letters(tok)
    for left, right in [("", ""), *((letter, "") for letter in letters), ("", letters[0])]:
        suspects = _unwitnessed(
            probe, suspects, [left + text + right for text in suspects.values()]
        )
    causes |= model_obstacles(probe, [*suspects, *partial])
    cleared = texts.keys() - suspects.keys()
    suspects = {id: text for id, text in suspects.items() if id not in causes}
    respelled = (
        left + respelling
        for id, text in suspects.items()
        for respelling in _respellings(text, internals(tok).vocabulary.tokens[id] or "")
        for left in ("", letters[0])
    )
    suspects = _unwitnessed(probe, suspects, list(respelled))
    suspects |= {id: text for id, text in partial.items() if id not in causes}
    # The stages care only for a neighbour's class, and a common letter reads better in a cause.
    letter = "a" if "a" in internals(tok).vocabulary.id_of else letters[0]
    removed = {
        character: cause
        for character in set("".join(suspects.values()))
        - set("".join(map(texts.__getitem__, cleared)))
        if (cause := character_obstacle(probe, character, letter))
    }
    for id in _not_within(tok, list(suspects), cleared):
        text = suspects[id]
        cause = next(filter(None, map(removed.get, text)), None)
        if cause := cause or stage_obstacle(probe, id, text, letter):
            causes[id] = cause
    return causes


def _role_ids(tok: Tokenizer) -> set[int | None]:
    spec = internals(tok).spec
    roles = {tok.token_to_id(token) for token in spec.special_tokens.values()}
    roles |= {token.id for token in spec.added_tokens if token.special or not token.matched}
    for step in spec.post_processors:
        if isinstance(step, specs.Template):
            items = step.single + (step.pair or ())
            roles |= {item.id for item in items if isinstance(item, specs.TemplateToken)}
    return roles | {internals(tok).pipeline.unk_id, spec.padding.pad_id if spec.padding else None}


def _forgiving(tok: Tokenizer) -> Tokenizer:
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


def _whole_characters(fragment: bytes) -> str | None:
    """The characters between a fragment's partial ends, or None if no UTF-8 text contains it."""
    body = fragment.lstrip(_CONTINUATION_BYTES)
    if len(fragment) - len(body) > 3 or not NEVER_IN_UTF8.isdisjoint(body):
        return None
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(body)
    except UnicodeDecodeError:
        return None


def _rare_letters(tok: Tokenizer) -> list[str]:
    """Letters that the tokenizer knows but is unlikely to merge: neutral neighbours for a token."""

    def usable() -> Iterator[str]:
        for id in reversed(internals(tok).vocabulary.ids):
            token = internals(tok).vocabulary.tokens[id] or ""
            if len(token) == 1 and (letter := internals(tok).vocabulary.text(id)).isalpha():
                yield letter

    # An ideograph is often made a word of its own, so a cased letter goes first.
    letters = list(usable())
    cased = (letter for letter in letters if letter.lower() != letter.upper())
    return list(dict.fromkeys([*islice(cased, 2), *letters[:1], "q"]))


def _unwitnessed(tok: Tokenizer, suspects: dict[int, str], texts: list[str]) -> dict[int, str]:
    """The suspects that none of `texts` produces."""
    seen = np.zeros(len(internals(tok).vocabulary.tokens), bool)
    for start in range(0, len(texts), _BATCH_TEXTS):
        ids, _, _ = internals(tok).pipeline.bulk.encode(
            Batch.from_strings(texts[start : start + _BATCH_TEXTS])
        )
        seen[ids[ids >= 0]] = True
    produced = seen.tolist()
    return {id: text for id, text in suspects.items() if not produced[id]}


def _not_within(tok: Tokenizer, suspects: list[int], cleared: set[int]) -> list[int]:
    """The suspects that start or end no cleared token, whose text would show a way to the model.

    A pattern that keeps ` I'm` whole cuts ` I'` in nearly every other context.
    """
    if not suspects:
        return []
    tokens, added = internals(tok).vocabulary.tokens, internals(tok).vocabulary.added
    spelling = internals(tok).vocabulary.spelling
    hosts = [tokens[id] or "" for id in cleared - added.keys()]
    hosts = [host for host in hosts if not spelling.is_fallback(host)]
    forwards = sorted(host.removesuffix(spelling.suffix) for host in hosts)
    backwards = sorted(host[::-1] for host in hosts)

    def starts_longer(token: str, ordered: list[str]) -> bool:
        at = bisect_right(ordered, token)
        return at < len(ordered) and ordered[at].startswith(token)

    def is_within(token: str) -> bool:
        return starts_longer(token, forwards) or starts_longer(token[::-1], backwards)

    return [
        id for id in suspects if id in added or not tokens[id] or not is_within(tokens[id] or "")
    ]


def _respellings(text: str, token: str) -> set[str]:
    """Other texts that a normalizer may turn into a token's, when it would change that itself."""
    return {
        token,
        text.translate(_compatibility_forms()),
        unicodedata.normalize("NFC", text),
        unicodedata.normalize("NFD", text),
        *(deleted.join(text) for deleted in _DELETED),
    }


@cache
def _compatibility_forms() -> dict[int, str]:
    """For a character, another that NFKC turns into it; one without a lower case if there is."""
    forms = {}
    for code in range(0xA0, 0x20000):
        character = chr(code)
        if unicodedata.decomposition(character).startswith("<"):
            plain = unicodedata.normalize("NFKC", character)
            if len(plain) == 1 and (ord(plain) not in forms or character == character.lower()):
                forms[ord(plain)] = character
    return forms
