"""Finds the tokens that no text produces.

A token is accused only if the engine shows a cause. First, texts that might produce each token are
encoded in bulk, which clears nearly all. Then the model alone gets the rest, spelled as it wants
them; last, a token's text is followed through the stages, in many contexts.
"""

import codecs
import dataclasses
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

import numpy as np

from tokwidget import spec as specs
from tokwidget.analysis.obstacles import model_obstacles, stage_obstacle
from tokwidget.pipeline.batch import Batch
from tokwidget.tokenizer import Tokenizer

NEVER_IN_UTF8 = frozenset({0xC0, 0xC1, *range(0xF5, 0x100)})

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_BATCH_TEXTS = 20_000
# Control and zero-width characters, which many normalizers delete.
_DELETED = ("\x01", "\u200b")


def unreachable(tok: Tokenizer) -> dict[int, str]:
    """The cause, by id. Tokens with a role are used by their id, and need no text."""
    vocabulary, roles = tok._vocabulary, _role_ids(tok)
    probe = _forgiving(tok)
    causes, texts, partial = {}, {}, {}
    for id in vocabulary.ids:
        data = vocabulary.all_bytes[id]
        if id in roles:
            continue
        if not vocabulary.fragments[id]:
            texts[id] = data.decode()
        elif (whole := _whole_characters(data)) is None:
            causes[id] = "no text has these bytes: UTF-8 never uses them"
        else:
            partial[id] = whole

    letters = _rare_letters(tok)
    for left, right in [("", ""), *((letter, "") for letter in letters), ("", letters[0])]:
        texts = _unwitnessed(probe, texts, lambda id, text: left + text + right)  # noqa: B023
    causes |= model_obstacles(probe, [*texts, *partial])
    texts = {id: text for id, text in texts.items() if id not in causes}
    for respell in _respellings(tok):
        for left in ("", letters[0]):
            texts = _unwitnessed(probe, texts, lambda id, text: left + respell(id, text))  # noqa: B023
    for id, text in (texts | partial).items():
        if id not in causes and (cause := stage_obstacle(probe, id, text, letters[0])):
            causes[id] = cause
    return causes


def _role_ids(tok: Tokenizer) -> set[int | None]:
    spec = tok._spec
    roles = {tok.token_to_id(token) for token in spec.special_tokens.values()}
    roles |= {token.id for token in spec.added_tokens if token.special or not token.matched}
    for step in spec.post_processors:
        if isinstance(step, specs.Template):
            items = step.single + (step.pair or ())
            roles |= {item.id for item in items if isinstance(item, specs.TemplateToken)}
    return roles | {tok._pipeline.unk_id, spec.padding.pad_id if spec.padding else None}


def _forgiving(tok: Tokenizer) -> Tokenizer:
    """`tok`, or if unknown text would make it fail, a copy with an unknown token."""
    model, spare_id = tok._spec.model, len(tok._pipeline.tokens)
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
    return Tokenizer(dataclasses.replace(tok._spec, model=model))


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
        for id in reversed(tok._vocabulary.ids):
            token = tok._pipeline.tokens[id] or ""
            if len(token) == 1 and (letter := tok._vocabulary.text(id)).isalpha():
                yield letter

    # An ideograph is often made a word of its own, so a cased letter goes first.
    letters = list(usable())
    cased = (letter for letter in letters if letter.lower() != letter.upper())
    return list(dict.fromkeys([*islice(cased, 2), *letters[:1], "q"]))


def _unwitnessed(
    tok: Tokenizer, texts: dict[int, str], witness: Callable[[int, str], str]
) -> dict[int, str]:
    """Those of `texts` whose token none of the witnesses produces."""
    seen = np.zeros(len(tok._pipeline.tokens), bool)
    witnesses = [witness(id, text) for id, text in texts.items()]
    for start in range(0, len(witnesses), _BATCH_TEXTS):
        ids = tok._pipeline.tally(Batch.from_strings(witnesses[start : start + _BATCH_TEXTS])).ids
        seen[ids[ids >= 0]] = True
    produced = seen.tolist()
    return {id: text for id, text in texts.items() if not produced[id]}


def _respellings(tok: Tokenizer) -> list[Callable[[int, str], str]]:
    """Other texts that a normalizer may turn into a token's, when it would change that itself."""
    tokens = tok._pipeline.tokens
    respellings: list[Callable[[int, str], str]] = [
        lambda id, text: tokens[id] or "",
        lambda id, text: text.translate(_compatibility_forms()),
        lambda id, text: unicodedata.normalize("NFC", text),
        lambda id, text: unicodedata.normalize("NFD", text),
    ]
    for deleted in _DELETED:
        respellings.append(lambda id, text, glue=deleted: glue.join(text))  # type: ignore[misc]
    return respellings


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
