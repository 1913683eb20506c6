"""`id_map`: which old tokens stand for each token of a new vocabulary."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import groupby, islice, pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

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


class _Place(NamedTuple):
    """Where in a word a token stands."""

    continues: bool
    ends: bool


def id_map(old: Any, new: Any) -> pd.Series:
    """By each id of `new`, the list of ids of `old` that stand for it. No list is empty.

    A token that survives, renamed or under other stages, has its own id. Any other has the old
    pieces of its bytes. The mean of their embeddings is the usual start for the new token's.
    """
    old, new = load(old), load(new)
    known, wanted = internals(old).vocabulary, internals(new).vocabulary
    pieces = {new_id: [old_id] for new_id, old_id in _survivors(old, new).items()}
    by_bytes = {} if known.spelling == wanted.spelling else _ids_by_bytes(old)
    missing: dict[_Place, dict[int, bytes]] = defaultdict(dict)
    for new_id in wanted.ids:
        if new_id in pieces:
            continue
        if (key := _place_and_bytes(new, new_id)) in by_bytes:
            pieces[new_id] = [by_bytes[key]]
        else:
            missing[key[0]][new_id] = key[1]
    for place, stems in missing.items():
        pieces.update(zip(stems, _encode(old, place, list(stems.values())), strict=True))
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
    if wanted.unknown_token in wanted.id_of and known.unknown_token in known.id_of:
        found.setdefault(wanted.id_of[wanted.unknown_token], known.id_of[known.unknown_token])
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
    taken = set(found.values())
    for is_found, group in groupby(wanted.ids, found.__contains__):
        if is_found:
            continue
        run = list(group)
        after, before = found.get(run[0] - 1, -1), found.get(run[-1] + 1, len(known.tokens))
        between = takewhile(lambda i: i not in taken, range(after + 1, before))
        gone = [i for i in between if i in known.added or known.is_spare(i)]
        if not before - after - 1 == len(run) == len(gone):
            # Tokens came or went here too, so only the added ones can be told apart.
            run = [i for i in run if i in wanted.added]
            gone = [i for i in gone if i in known.added or i in run]
        run = [i for i in run if i in untold]
        if len(gone) == len(run) or (gone and run[: len(gone)] == gone):
            renamed |= zip(run, gone, strict=False)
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


def _place_and_bytes(tok: Tokenizer, token_id: int) -> tuple[_Place, bytes]:
    """A token's place, and its bytes without the space or affix that marks that place."""
    vocabulary = internals(tok).vocabulary
    spelling, data = vocabulary.spelling, vocabulary.token_bytes(token_id)
    continues, _, ends = spelling.affixes(vocabulary.tokens[token_id] or "")
    if token_id in vocabulary.added:
        return _Place(_marks_spaces(spelling), bool(spelling.suffix)), data
    if _marks_spaces(spelling):
        return _Place(not data.startswith(b" "), False), data.removeprefix(b" ")
    return _Place(continues, ends), data.removesuffix(b" ") if ends else data


def _marks_spaces(spelling: Spelling) -> bool:
    """Whether a word's first token starts with its space."""
    return (spelling.byte_level or bool(spelling.space)) and not (
        spelling.prefix or spelling.suffix
    )


def _ids_by_bytes(tok: Tokenizer) -> dict[tuple[_Place, bytes], int]:
    """A character's own token wins over the fallback byte that spells it too."""
    vocabulary = internals(tok).vocabulary
    ids = sorted(vocabulary.ids, key=lambda i: vocabulary.kind(i) == "normal")
    return {_place_and_bytes(tok, token_id): token_id for token_id in ids}


def _encode(old: Tokenizer, place: _Place, stems: list[bytes]) -> list[list[int]]:
    source, spelling = internals(old).spec, internals(old).vocabulary.spelling
    normalizers = tuple(n for n in source.normalizers if not isinstance(n, _FOR_WHOLE_TEXTS))
    bare = spec.Spec(old.name, _model_at(source.model, place), (), normalizers)
    model, space = build_model(bare), b" " * (_marks_spaces(spelling) and not place.continues)
    # Text and stray bytes take turns in each list.
    runs = [_STRAY_BYTE.split((space + stem).decode(errors="surrogateescape")) for stem in stems]
    texts = iter(normalize(build_stages(bare, None)[0], [t for some in runs for t in some[::2]]))
    for some in runs:
        some[::2] = islice(texts, len(some[::2]))
    parts = [_parts(some, spelling, model) for some in runs]
    words = model.encode_words([part for some in parts for part in some if isinstance(part, str)])
    ids = words.ids.tolist()
    encoded = (ids[start:end] for start, end in pairwise(words.first.tolist()))
    return [
        [i for part in some for i in (next(encoded) if isinstance(part, str) else [part]) if i >= 0]
        for some in parts
    ]


def _parts(runs: list[str], spelling: Spelling, model: Model) -> list[str | int]:
    """Words for the model, and ids for the bytes of a partial character."""
    if spelling.byte_level:
        data = "".join(runs).encode(errors="surrogateescape")
        words = data.split() if spelling.suffix else [data]
        return ["".join(spec.BYTE_TO_CHAR[byte] for byte in word) for word in words]
    parts: list[str | int] = []
    unknown = -1 if model.unk_id is None else model.unk_id
    for position, run in enumerate(runs):
        if position % 2:
            parts.append(model.vocab.get(f"<0x{ord(run) - 0xDC00:02X}>", unknown))
        elif spelling.space:
            parts.append(run.replace(" ", spelling.space))
        else:
            parts += [run] if " " in model.vocab else run.split()
    return parts


def _model_at(model: spec.Model, place: _Place) -> spec.Model:
    """The model, changed to encode the middle of a word: `ab` gives `##a ##b`, not `a ##b`."""
    if isinstance(model, spec.BPE) and not place.ends:
        model = replace(model, end_of_word_suffix="")
    prefix = getattr(model, "continuing_subword_prefix", "")
    if not (isinstance(model, spec.BPE | spec.WordPiece) and prefix and place.continues):
        return model
    # Tokens that continue a word may now also open it, and no others may.
    kept = {t: i for t, i in model.vocab.items() if t.startswith(prefix) or t == model.unk_token}
    vocab = {token.removeprefix(prefix): token_id for token, token_id in kept.items()} | kept
    if isinstance(model, spec.BPE):
        is_kept = np.isin(model.merges.ids, list(vocab.values())).all(axis=1)
        model = replace(model, merges=model.merges[is_kept])
    return replace(model, vocab=vocab)
