"""A tokenizer.model: the source's own file, with the tokenizer's pieces in place of its own."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec
from tokwidget.formats import sentencepiece as sp
from tokwidget.formats.classes.pieces import without_class
from tokwidget.formats.fields import Invalid
from tokwidget.formats.overlay import overlay, split_special
from tokwidget.formats.saving.plan import Plan, config_content, first_difference, listed_tokens
from tokwidget.formats.sentencepiece import protect_symbols
from tokwidget.formats.settings import parse_settings
from tokwidget.formats.vocab import find_ids, model_ids

_RULES = ("trainer_spec", "normalizer_spec", "denormalizer_spec")


def plan_sentencepiece(tokenizer: spec.Spec) -> Plan:
    """`Invalid` unless the file reads back to this tokenizer."""
    model = tokenizer.model
    if not isinstance(model, spec.BPE | spec.Unigram):
        raise _beyond(f"a {type(model).__name__} model")
    listed = [token for token in tokenizer.added_tokens if not token.verbatim]
    for token in listed:
        if not token.special:
            raise _beyond(
                f"the added token {token.content!r}: `sentencepiece` finds a plain one only if it "
                "has no space and no flag"
            )
    file = _with_pieces(sp.parse_sentencepiece(tokenizer.source_files[sp.MODEL_FILE]), tokenizer)
    try:
        sp.check_unused(file)
    except Invalid:
        raise _beyond("an unused piece that two others spell") from None
    split = not all(token.matched for token in listed)
    config = config_content(tokenizer) | {
        "added_tokens_decoder": listed_tokens(listed),
        "split_special_tokens": split,
    }
    read_back = without_class(sp.read_sentencepiece(file, tokenizer.name))
    read_back = split_special(overlay(read_back, parse_settings(config), sp.MODEL_FILE), split)
    if difference := first_difference(tokenizer, _as_in(tokenizer, read_back)):
        raise _beyond(difference)
    if isinstance(model, spec.BPE) and isinstance(read_back.model, spec.BPE):
        _check_merges(model, read_back.model.merges)
    if isinstance(model, spec.Unigram) and isinstance(read_back.model, spec.Unigram):
        for token_id in sorted(model.unmatched ^ read_back.model.unmatched):
            if token_id < len(model.pieces):
                raise _beyond(f"the type of the piece {model.pieces[token_id]!r}")
    return Plan(config, lambda: {sp.MODEL_FILE: file.proto.SerializeToString()})


def as_user_defined(before: spec.Spec, after: spec.Spec) -> spec.Spec:
    """A plain token that an edit adds to a Unigram model becomes a user-defined piece."""
    model, old = after.model, {token.content for token in before.added_tokens}
    if sp.MODEL_FILE not in after.source_files or not isinstance(model, spec.Unigram):
        return after
    new = [
        t
        for t in after.added_tokens
        if t == spec.AddedToken(t.id, t.content, normalized=True)
        and t.content not in old
        and " " not in t.content
    ]
    source = sp.parse_sentencepiece(after.source_files[sp.MODEL_FILE]) if new else None
    if source is None or source.proto.trainer_spec.model_type != sp.UNIGRAM:
        return after
    # The added tokens with lower ids hold their places as pieces that never match.
    later = {t.id: t.content for t in after.added_tokens}
    places = range(len(model.pieces), max(token.id for token in new) + 1)
    if not later.keys() >= set(places):
        return after
    model = replace(
        model,
        pieces=[*model.pieces, *map(later.__getitem__, places)],
        scores=np.append(model.scores, np.zeros(len(places))),
        unmatched=model.unmatched.union(places) - {token.id for token in new},
    )
    # The source's file says which pieces are user-defined.
    known = dict(zip(source.pieces, source.proto.pieces, strict=True))
    for token in new:
        piece = known.get(token.content) or source.proto.pieces.add(piece=token.content)
        piece.type = sp.USER_DEFINED
    return replace(
        after,
        model=model,
        added_tokens=tuple(token for token in after.added_tokens if token not in new),
        source_files={**after.source_files, sp.MODEL_FILE: source.proto.SerializeToString()},
    )


def follow_user_defined(tokenizer: spec.Spec) -> spec.Spec:
    """After an edit: the character map spares the user-defined pieces that there are now.

    Those of a Unigram model also keep the score that makes them win, even if it was retrained.
    """
    if sp.MODEL_FILE not in tokenizer.source_files:
        return tokenizer
    source, model = sp.parse_sentencepiece(tokenizer.source_files[sp.MODEL_FILE]), tokenizer.model
    ids = {token.content: token.id for token in tokenizer.added_tokens if token.verbatim}
    if isinstance(model, spec.Unigram) and source.proto.trainer_spec.model_type == sp.UNIGRAM:
        ids, scores = find_ids(model, source.user_defined), model.scores.copy()
        scores[list(ids.values())] = list(map(sp.user_score, ids))
        if not np.array_equal(scores, model.scores):
            model = replace(model, scores=scores)
    if isinstance(model, spec.BPE):
        # The library looks each character up among all pieces, the special ones too.
        added = (t for t in tokenizer.added_tokens if t.special and len(t.content) == 1)
        if letters := {t.content: t.id for t in added if t.content not in model.vocab}:
            model = replace(model, vocab={**model.vocab, **letters})
    normalizers = tuple(
        replace(stage, charsmap=protect_symbols(source.charsmap, sorted(ids, key=ids.__getitem__)))
        if isinstance(stage, spec.Precompiled) and not stage.by_grapheme
        else stage
        for stage in tokenizer.normalizers
    )
    return replace(tokenizer, model=model, normalizers=normalizers)


def _beyond(part: str) -> Invalid:
    return Invalid(f"tokenizer.model has no form for {part}.")


def _as_in(own: spec.Spec, read_back: spec.Spec) -> spec.Spec:
    """`read_back` without the differences that change no id."""
    match own.decoders, read_back.decoders:
        case (spec.SentencePieceDecoder(surfaces),), (spec.SentencePieceDecoder() as decoder,):
            read_back = replace(read_back, decoders=(replace(decoder, surfaces=surfaces),))
    # The reader splits into words only where that changes nothing.
    return read_back if own.pre_tokenizers else replace(read_back, pre_tokenizers=())


def _with_pieces(source: sp.PieceFile, tokenizer: spec.Spec) -> sp.PieceFile:
    # Without the source's test encodings, which the library would check when it loads the file.
    rules = {part.name: value for part, value in source.proto.ListFields() if part.name in _RULES}
    model, proto = tokenizer.model, type(source.proto)(**rules)
    pieces, types = _typed_pieces(source, tokenizer)
    if isinstance(model, spec.Unigram):
        scores = np.append(model.scores, np.zeros(len(pieces) - len(model.scores)))
        proto.trainer_spec.model_type = sp.UNIGRAM
    else:
        assert isinstance(model, spec.BPE)
        old = dict(zip(source.pieces, source.scores.tolist(), strict=True))
        scores = _merge_scores(model.merges, np.array([old.get(piece, 0.0) for piece in pieces]))
        if len(model.merges) or proto.trainer_spec.model_type == sp.UNIGRAM:
            proto.trainer_spec.model_type = sp.BPE
    for piece, score, kind in zip(pieces, scores.tolist(), types, strict=True):
        proto.pieces.add(piece=piece, score=score, type=kind)
    _name_roles(proto.trainer_spec, pieces, types, tokenizer)
    return sp.PieceFile(pieces, scores, np.array(types), source.charsmap, proto)


def _typed_pieces(source: sp.PieceFile, tokenizer: spec.Spec) -> tuple[list[str], list[int]]:
    """By id."""
    model, added = tokenizer.model, {token.content: token for token in tokenizer.added_tokens}
    by_id = {token_id: piece for piece, token_id in model_ids(model).items()}
    by_id |= {token.id: token.content for token in added.values()}
    size = 1 + max(by_id)
    if gaps := set(range(size)) - by_id.keys():
        raise _beyond(f"the id {min(gaps)}, which no token has")
    if isinstance(model, spec.Unigram):
        unknown = None if model.unk_id is None else model.pieces[model.unk_id]
        produced = {piece for i, piece in enumerate(model.pieces) if i not in model.unmatched}
    else:
        assert isinstance(model, spec.BPE)
        merged = set(model.merges.merged.tolist())
        produced = {piece for piece, i in model.vocab.items() if i in merged or len(piece) == 1}
        unknown = model.unk_token
    old = dict(zip(source.pieces, source.types.tolist(), strict=True))

    def type_of(piece: str) -> int:
        if piece == unknown:
            return sp.UNKNOWN
        if piece in added and added[piece].verbatim:
            return sp.USER_DEFINED
        kind = old.get(piece, sp.NORMAL)
        if piece in produced and (isinstance(model, spec.Unigram) or kind != sp.CONTROL):
            is_unigram = source.proto.trainer_spec.model_type == sp.UNIGRAM
            return kind if is_unigram and kind == sp.USER_DEFINED else sp.NORMAL
        # Whatever a piece was before it was removed, it comes back as an added token.
        return sp.CONTROL if piece in added and kind != sp.BYTE else kind

    pieces = [by_id[token_id] for token_id in range(size)]
    types = list(map(type_of, pieces))
    if types.count(sp.UNKNOWN) != 1:
        raise _beyond("a vocabulary without its one unknown piece")
    if types.count(sp.BYTE) != 256 * source.proto.trainer_spec.byte_fallback:
        raise _beyond("byte fallback without all 256 bytes")
    return pieces, types


def _merge_scores(merges: spec.Merges, old: NDArray[np.float64]) -> NDArray[np.float64]:
    """The best score merges first. The source's scores stay if they still give the order."""
    order = _dense(merges.rank)
    if not np.array_equal(_dense(-old[merges.merged]), order):
        old[merges.merged] = -order
    return old


def _dense(values: NDArray[Any]) -> NDArray[np.intp]:
    return np.unique(values, return_inverse=True)[1]


def _name_roles(trainer: Any, pieces: list[str], types: list[int], tokenizer: spec.Spec) -> None:
    trainer.vocab_size, trainer.unk_id = len(pieces), types.index(sp.UNKNOWN)
    trainer.unk_piece = pieces[trainer.unk_id]
    controls = {piece: i for i, piece in enumerate(pieces) if types[i] == sp.CONTROL}
    for role in ("bos", "eos", "pad"):
        token = tokenizer.special_tokens.get(role)
        setattr(trainer, f"{role}_id", controls.get(token or "", -1))
        if token in controls:
            setattr(trainer, f"{role}_piece", token)


def _check_merges(model: spec.BPE, implied: spec.Merges) -> None:
    """SentencePiece lists no merges: it joins any two neighbours that spell a piece.

    Such a further merge, say `a bc` where the model has only `ab c`, can apply only if the model's
    own merges leave the text `abc` as those two tokens.
    """
    pieces = {token_id: piece for piece, token_id in model.vocab.items()}
    own = model.merges
    _, in_own, in_implied = np.intersect1d(_keys(own), _keys(implied), return_indices=True)
    if not np.array_equal(_dense(own.rank[in_own]), _dense(implied.rank[in_implied])):
        raise _beyond("two merges of different rank that make one token")
    for merged in own.merged[~np.isin(_keys(own), _keys(implied))].tolist():
        raise _beyond(f"the merge of {pieces[merged]!r}")
    pairs = zip(own.left.tolist(), own.right.tolist(), strict=True)
    ranks = dict(zip(pairs, own.rank.tolist(), strict=True))
    for merged in np.unique(np.delete(implied.merged, in_implied)).tolist():
        parts = list(pieces[merged])
        while True:
            ids = [model.vocab.get(part, -1) for part in parts]
            if not (found := [(ranks[p], i) for i, p in enumerate(pairwise(ids)) if p in ranks]):
                break
            _, i = min(found)
            parts[i : i + 2] = [parts[i] + parts[i + 1]]
        if len(parts) == 2 and -1 not in ids:
            raise _beyond(f"the token {pieces[merged]!r}, which its merges never make")


def _keys(merges: spec.Merges) -> NDArray[np.int64]:
    return merges.left.astype(np.int64) << 32 | merges.right
