"""`id_map`: which old tokens stand for each token of a new vocabulary.

>>> import tokwidget as tw
>>> old = tw.load("numbers-bpe")
>>> rows = id_map(old, tw.edit(old, rename={"[PAD]": "<pad>"}, add="sixsix"))
>>> [[old.id_to_token(i) for i in rows[new_id]] for new_id in (1, len(old))]
[['[PAD]'], ['six', 'six']]
"""

import codecs
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import compress, count, filterfalse, groupby, islice, pairwise, takewhile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.models import Model, build_model
from tokwidget.pipeline.steps.stages import build_stages, normalize
from tokwidget.tokenizer.loading import load
from tokwidget.tokenizer.public import Tokenizer, internals
from tokwidget.vocabulary.spelling import Spelling

# These treat the ends of a text specially, or spell it for the model, and a token is no whole text.
_FOR_WHOLE_TEXTS = (spec.Prepend, spec.Strip, spec.Replace, spec.ByteLevel)
# "surrogateescape" gives each byte of a partial character as one of these.
_STRAY_BYTE = re.compile("([\udc80-\udcff])")
# Two vocabularies that were learned apart do not have this many tokens in the same order, unless
# those are ByteLevel's alphabet, which both then spell alike.
_IN_ORDER = 256
_STAND_INS = 256
# Where in a word a token stands, as the bits of one byte. Put before its bytes, that is its key.
_CONTINUES, _ENDS = 1, 2


def id_map(old: Any, new: Any) -> pd.Series:
    """By each id of `new`, the list of ids of `old` that stand for it. No list is empty.

    A token that survives, renamed or under other stages, has its own id. Any other has the old
    pieces of its bytes. The mean of their embeddings is the usual start for the new token's.
    """
    old, new = load(old), load(new)
    known, wanted = internals(old).vocabulary, internals(new).vocabulary
    found = _survivors(old, new)
    keys = _keys(new, [new_id for new_id in wanted.ids if new_id not in found])
    by_key = _ids_by_key(old) if keys and known.spelling != wanted.spelling else {}
    pieces: list[list[int] | None] = [None] * len(wanted.tokens)
    for new_id, old_id in found.items():
        pieces[new_id] = [old_id]
    missing: dict[int, list[int]] = defaultdict(list)
    for new_id, key in keys.items():
        if key in by_key:
            pieces[new_id] = [by_key[key]]
        else:
            missing[key[0]].append(new_id)
    for place, ids in missing.items():
        encoded = _encode(old, place, [keys[new_id][1:] for new_id in ids])
        for new_id, old_ids in zip(ids, encoded, strict=True):
            pieces[new_id] = old_ids
    index, stand_ins = pd.Index(wanted.ids, name="id", dtype="int64"), _stand_ins(old)
    return pd.Series([pieces[i] or list(stand_ins) for i in wanted.ids], index, object, old.name)


def _survivors(old: Tokenizer, new: Tokenizer) -> dict[int, int]:
    """By new id, the old id of each token that is the same one, whatever its bytes are now."""
    known, wanted = internals(old).vocabulary, internals(new).vocabulary
    is_edit = _shares_order(old, new)
    names = wanted.tokens if is_edit or known.spelling == wanted.spelling else []
    found = {i: known.id_of[name] for i, name in enumerate(names) if name in known.id_of}
    # A spelling may stand twice in a vocabulary.
    found |= {i: i for i in found if found[i] != i and known.tokens[i : i + 1] == [names[i]]}
    by_first_content = {t.first_content: t.id for t in known.added.values() if t.first_content}
    for token in wanted.added.values():
        first, namesake = token.first_content or token.content, known.id_of.get(token.content)
        origin = by_first_content.get(first, known.id_of.get(first, namesake))
        found.pop(token.id, None)
        if origin is not None:
            found[token.id] = token.id if namesake == token.id else origin
    if is_edit:
        found |= _renamed_in_files(old, new, found)
    unknown = internals(new).pipeline.unk_id
    if unknown is not None and known.unknown_token in known.id_of:
        found.setdefault(unknown, known.id_of[known.unknown_token])
    return found


def _shares_order(old: Tokenizer, new: Tokenizer) -> bool:
    """Whether one vocabulary was made from the other: edits keep the order of what they keep."""
    if type(internals(old).spec.model) is not type(internals(new).spec.model):
        return False
    known, wanted = internals(old).vocabulary, internals(new).vocabulary
    smaller = min(len(each.ids) - len(each.added) for each in (known, wanted))
    enough = min(_IN_ORDER, smaller * 3 // 4)
    names = (name for i, name in enumerate(wanted.tokens) if i not in wanted.added)
    shared = list(islice((known.id_of[name] for name in names if name in known.id_of), enough))
    return len(shared) == enough and shared == sorted(shared)


def _renamed_in_files(old: Tokenizer, new: Tokenizer, found: dict[int, int]) -> dict[int, int]:
    """Files do not say what a token was called. Its role tells, or its place among the others."""
    known, wanted = internals(old).vocabulary, internals(new).vocabulary
    untold = {i for i in wanted.ids if i not in wanted.added or not wanted.added[i].first_content}
    roles = {(role, known.id_of.get(token)) for role, token in old.special_tokens.items()}
    roles &= {(role, wanted.id_of.get(token)) for role, token in new.special_tokens.items()}
    renamed = {i: i for _, i in roles if i is not None and i in untold}
    found = found | renamed
    for i in sorted(untold.difference(found, found.values())):
        has_stayed = i < len(known.tokens) and found.get(i - 1, -1) == i - 1
        if has_stayed and (known.is_spare(i) or (i in known.added and i in wanted.added)):
            found[i] = renamed[i] = i
    # Pruning moves the added tokens, but keeps them all, in order.
    taken, added = set(found.values()), sorted(known.added)
    after = -1
    for is_found, group in groupby(sorted(wanted.added), found.__contains__):
        run = list(group)
        if is_found:
            after = found[run[-1]]
            continue
        between = list(takewhile(lambda i: i not in taken, added[bisect(added, after) :]))
        if len(run := [i for i in run if i in untold]) == len(between):
            renamed |= zip(run, between, strict=True)
    return renamed


def _stand_ins(old: Tokenizer) -> list[int]:
    """For text that `old` leaves out: its unknown token, or else an even sample of all."""
    known = internals(old).vocabulary
    for unknown in (known.unknown_token, old.special_tokens.get("unk")):
        if unknown in known.id_of:
            return [known.id_of[unknown]]
    if not known.ids:
        raise TokwidgetError(f"{old.name} has no tokens to start from.")
    return known.ids[:: len(known.ids) // _STAND_INS + 1]


def _keys(tok: Tokenizer, ids: list[int]) -> dict[int, bytes]:
    """By id: the token's place, and its bytes without the space or affix that marks that place."""
    if not ids:
        return {}
    vocabulary = internals(tok).vocabulary
    spelling, data, places = (
        vocabulary.spelling,
        vocabulary.all_bytes,
        [bytes([n]) for n in range(4)],
    )
    if _marks_spaces(spelling):
        opens, continues = places[0], places[_CONTINUES]
        keys = {i: opens + data[i][1:] if data[i][:1] == b" " else continues + data[i] for i in ids}
    else:
        keys = {}
        for i in ids:
            is_inner, _, ends = spelling.affixes(vocabulary.tokens[i] or "")
            stem = data[i].removesuffix(b" ") if ends else data[i]
            keys[i] = places[_CONTINUES * is_inner + _ENDS * ends] + stem
    anywhere = places[_CONTINUES * _marks_spaces(spelling) + _ENDS * bool(spelling.suffix)]
    keys.update({i: anywhere + data[i] for i in vocabulary.added if i in keys})
    return keys


def _marks_spaces(spelling: Spelling) -> bool:
    """Whether a word's first token starts with its space."""
    return (spelling.byte_level or bool(spelling.space)) and not (
        spelling.prefix or spelling.suffix
    )


def _ids_by_key(tok: Tokenizer) -> dict[bytes, int]:
    """A character's own token wins over the fallback byte that spells it too."""
    vocabulary = internals(tok).vocabulary
    unusual = vocabulary.unusual_ids().intersection(vocabulary.ids)
    keys = _keys(tok, [*sorted(unusual), *filterfalse(unusual.__contains__, vocabulary.ids)])
    return dict(zip(keys.values(), keys, strict=True))


def _encode(old: Tokenizer, place: int, stems: list[bytes]) -> list[list[int]]:
    parts = internals(old)
    spelling, placed = parts.vocabulary.spelling, _model_at(parts.spec.model, place)
    normalizers = tuple(n for n in parts.spec.normalizers if not isinstance(n, _FOR_WHOLE_TEXTS))
    bare = spec.Spec(old.name, placed, (), normalizers)
    model = parts.pipeline.model if placed is parts.spec.model else build_model(bare)
    space = b" " * (_marks_spaces(spelling) and not place & _CONTINUES)
    texts = [(space + stem).decode(errors="surrogateescape") for stem in stems]
    # No normalizer takes a part of a character.
    whole = [k for k, text in enumerate(texts) if not _STRAY_BYTE.search(text)]
    forms = normalize(build_stages(bare, None)[0], [texts[k] for k in whole])
    for k, form in zip(whole, forms, strict=True):
        texts[k] = form
    words: list[str] = []
    ends, cut = [0], _word_cutter(spelling, model)
    for text in texts:
        words += cut(text)
        ends.append(len(words))
    ids, first = _ids_of_words(model, words)
    bounds = np.append(0, np.cumsum(ids >= 0))[first[ends]].tolist()
    listed = ids[ids >= 0].tolist()
    return [listed[start:end] for start, end in pairwise(bounds)]


def _word_cutter(spelling: Spelling, model: Model) -> Callable[[str], list[str]]:
    """From a text to words for the model. Outside ByteLevel, each stray byte is one too."""

    def in_bytes(text: str) -> list[str]:
        data = text.encode(errors="surrogateescape")
        words = data.split() if spelling.suffix else [data]
        return [codecs.charmap_decode(word, "strict", spec.BYTE_TO_CHAR)[0] for word in words]

    if spelling.byte_level:
        return in_bytes
    if spelling.space or " " in model.vocab:
        return lambda text: _STRAY_BYTE.split(text.replace(" ", spelling.space or " "))
    return lambda text: " ".join(_STRAY_BYTE.split(text)).split()


def _ids_of_words(model: Model, words: list[str]) -> tuple[NDArray, NDArray]:
    """The ids end to end, and where each word's start. A stray byte gets its fallback token."""
    strays = list(compress(count(), map(_STRAY_BYTE.match, words)))
    unknown = -1 if model.unk_id is None else model.unk_id
    fallbacks = [model.vocab.get(f"<0x{ord(words[k]) - 0xDC00:02X}>", unknown) for k in strays]
    for k in strays:
        words[k] = ""
    ids, first = model.encode_words(words)
    before = np.searchsorted(strays, np.arange(len(first)))
    return np.insert(ids, first[strays], fallbacks), first + before


def _model_at(model: spec.Model, place: int) -> spec.Model:
    """The model, changed to encode the middle of a word: `ab` gives `##a ##b`, not `a ##b`."""
    if isinstance(model, spec.BPE) and model.end_of_word_suffix and not place & _ENDS:
        model = replace(model, end_of_word_suffix="")
    prefix = getattr(model, "continuing_subword_prefix", "")
    if not (isinstance(model, spec.BPE | spec.WordPiece) and prefix and place & _CONTINUES):
        return model
    # Tokens that continue a word may now also open it, and no others may.
    kept = {t: i for t, i in model.vocab.items() if t.startswith(prefix) or t == model.unk_token}
    vocab = {token.removeprefix(prefix): token_id for token, token_id in kept.items()} | kept
    if isinstance(model, spec.BPE):
        is_kept = np.isin(model.merges.ids, list(vocab.values())).all(axis=1)
        model = replace(model, merges=model.merges[is_kept])
    return replace(model, vocab=vocab)
