"""`train`: a new vocabulary for a corpus."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack, get_args

import numpy as np

from tokwidget import spec
from tokwidget.corpus import Reading, ReadOptions, takes_reading_options
from tokwidget.editing.corpus_words import ModelWords, read_corpus
from tokwidget.editing.edit.tokens import as_roles, framed, with_roles
from tokwidget.editing.edited_tokenizer import (
    ADAPT_MODEL,
    edited,
    named_ids,
    renumbered,
    require_within,
    with_timestamps_last,
)
from tokwidget.editing.learning import notes
from tokwidget.editing.learning.forbidden_joins import ForbiddenJoins
from tokwidget.editing.learning.merges import learn_bpe, learn_wordpiece
from tokwidget.editing.learning.new_tokens import (
    Request,
    encoder,
    smallest_tokens,
    with_room_for,
    with_tokens,
)
from tokwidget.editing.learning.unigram import learn_unigram
from tokwidget.errors import TokwidgetError, whole_number
from tokwidget.formats.fields import reading as reading_of
from tokwidget.formats.vocab import model_ids
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.tokenizer.split_pattern import with_pattern
from tokwidget.vocabulary.character_filter import find_filter
from tokwidget.vocabulary.spelling import FALLBACK_BYTES, Spelling
from tokwidget.vocabulary.tables import template_tokens

_KINDS: dict[str, type[spec.Model]] = {kind.__name__: kind for kind in get_args(spec.Model)}
_UNKNOWN_PENALTY = 10
# Marks and joiners count as letters. Without that, a Tamil or Hindi word is cut at each vowel.
_LETTER = r"\p{L}\p{M}\x{200C}\x{200D}"
_WORDS_WITH_SPACES = (
    rf"'(?i:[sdmt]|ll|ve|re)|[^\r\n{_LETTER}\p{{N}}]?[{_LETTER}]+|\p{{N}}{{1,3}}"
    rf"| ?[^\s{_LETTER}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_WORDS_AND_SIGNS = rf"[{_LETTER}\p{{N}}]+|\S"


@takes_reading_options
def train(
    corpus: Any,
    vocab_size: int | None = None,
    *,
    like: Any = None,
    model: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, str | None] | None = None,
    **reading: Unpack[Reading],
) -> Tokenizer:
    """Learns a new vocabulary from a corpus.

    Args:
        corpus: Any corpus that `stats` takes, read with the same options.
        vocab_size: The number of entries, added tokens included. If the corpus runs out first, a
            note says so. By default, only its characters (in WordLevel, its words) get tokens.
        like: A tokenizer whose stages, added tokens and templates are kept. The default stages
            drop no text, and keep marks in their words.
        model: "BPE", "Unigram", "WordPiece" or "WordLevel". By default that of `like`, else BPE.
        pattern: The regular expression that cuts words, as in `edit`.
        special_tokens: Tokens by role, as in `edit`: `{"eos": "</s>"}`. With `cls` and `sep`, and
            no template from `like`, those two frame each text as in BERT.
    """
    if vocab_size is not None:
        vocab_size = whole_number(vocab_size, "vocab_size")
    if model is not None and model not in list(_KINDS):
        raise TokwidgetError(f"model is {model!r}. Choose from {', '.join(map(repr, _KINDS))}.")
    old = Tokenizer(_default_stages(_KINDS[model or "BPE"])) if like is None else load(like)
    kind = _KINDS[model] if model else type(internals(old).spec.model)
    with reading_of(old.name):
        source = _emptied(old, kind, pattern, special_tokens)
    spelling, fixed = Spelling.of(source), len(model_ids(source.model))
    all_bytes = sorted(spec.BYTE_TO_CHAR) if spelling.byte_level else []
    least = len(model_ids(_with_new(source.model, all_bytes if kind is not spec.WordLevel else [])))
    _require_size(vocab_size, least)

    character_filter = find_filter(internals(old).spec)
    unfiltered = character_filter.opened(source) if character_filter else source
    boundaries = ForbiddenJoins(unfiltered, old, is_extension=False)
    advice = f"With some, vocab_size can be from {max(least, 1):,} to {spec.MAX_ID:,}."
    read = read_corpus(boundaries.splitter, corpus, ReadOptions(**reading, one_split=True), advice)
    words, alphabet = read.words, _alphabet(source.model, read.words, all_bytes)
    if kind is spec.WordLevel and vocab_size is not None:
        alphabet = alphabet[: vocab_size - fixed]
    trained = _with_new(with_room_for(words, source.model), alphabet)
    _require_size(vocab_size, size := len(model_ids(trained)))
    reserved = {token.content for token in source.added_tokens}
    request = Request(words, boundaries, fixed, size, (vocab_size or size) - size, 0, reserved)
    result = replace(source, model=(trained := _with_learned(trained, request)))
    if character_filter:
        result = character_filter.keeping(result, (t for t in model_ids(trained) if len(t) == 1))

    as_read = notes.corpus_arguments(reading)
    said = [*notes.other_text(result), *notes.not_inserted(result, as_roles(special_tokens))]
    if like is not None and not internals(old).spec.lacks_vocabulary:
        said.append(spec.note("ids_moved", f"The ids are not those of {old.name}. {ADAPT_MODEL}"))
    if like is None and pattern is None and vocab_size and kind in (spec.BPE, spec.Unigram):
        said += notes.unsuited_pattern(result, read, vocab_size, as_read)
    said += notes.dropped_text(result, read.dropped, as_read)
    if kind is spec.WordLevel:
        lost = words.select(words.encode(encoder(trained)).lossy)
        said += notes.unknown_text(result, lost, as_read)
    if vocab_size is not None and (size := len(model_ids(trained))) < vocab_size:
        said.append(notes.ran_out(trained, f"at {size:,} of the {vocab_size:,} tokens"))
    name = kind.__name__ if like is None else f"{old.name} retrained"
    result, _ = with_timestamps_last(result)
    return edited(old, result, f"{name} {len(model_ids(trained))}", said)


def _emptied(old: Tokenizer, kind: type[spec.Model], pattern: Any, roles: Any) -> spec.Spec:
    """With a model of this kind that has only the tokens that are not learned, numbered from 0."""
    # VITS puts its token of id 0 between all others, and CTC one for each space.
    inserted = _inserted_characters(internals(old).spec) if kind is spec.WordLevel else []
    source, tokens = _with_named_tokens_only(old, inserted)
    stages = replace(source, model=spec.WordLevel(_numbered(tokens), None), remarks=spec.Remarks())
    if pattern is not None:
        stages = with_pattern(stages, pattern)
    stages, roles = with_roles(stages, roles), as_roles(roles)
    if roles.get("cls") and roles.get("sep") and not template_tokens(stages):
        stages = framed(stages, roles)
    unknown = internals(old).vocabulary.unknown_token
    if unknown not in tokens and kind is not spec.BPE:
        unknown = stages.special_tokens.get("unk") or unknown or "<unk>"
        stages = with_roles(stages, {"unk": unknown})
    tokens += [token.content for token in stages.added_tokens if token.id >= len(tokens)]

    model = _empty_model(source, kind, tokens, unknown)
    fallback = FALLBACK_BYTES if Spelling.of(replace(stages, model=model)).byte_fallback else ()
    model = _with_new(model, [*filter(None, [unknown]), *inserted, *fallback])
    if isinstance(model, spec.Unigram) and model.unmatched:
        # In a SentencePiece file, byte pieces do not match their own spelling either.
        byte_ids = range(len(tokens), len(model.pieces))
        model = replace(model, unmatched=model.unmatched.union(byte_ids))
    return replace(stages, model=model)


def _inserted_characters(source: spec.Spec) -> list[str]:
    stages = source.normalizers + source.pre_tokenizers
    return [s.content for s in stages if isinstance(s, spec.Replace) and len(s.content) == 1]


def _with_named_tokens_only(old: Tokenizer, also: list[str]) -> tuple[spec.Spec, list[str]]:
    """Keeps the tokens of `named_ids` and those of `also` that it has. Also lists them by id."""
    source, id_of = internals(old).spec, internals(old).vocabulary.id_of
    if isinstance(source.model, spec.BPE):
        source = replace(source, model=replace(source.model, merges=spec.NO_MERGES))
    kept = np.union1d(named_ids(old), [id_of[t] for t in also if t in id_of]).astype(np.int64)
    source = renumbered(source, kept)
    by_id = {token_id: token for token, token_id in model_ids(source.model).items()}
    by_id |= {token.id: token.content for token in source.added_tokens}
    # A template may name an id that no token has.
    return source, [by_id.get(i, f"<unused{i}>") for i in range(len(kept))]


def _empty_model(
    source: spec.Spec, kind: type[spec.Model], tokens: list[str], unknown: str | None
) -> spec.Model:
    """It has the options of the source's model, as far as its kind has them."""
    old, spelling, vocab = source.model, Spelling.of(source), _numbered(tokens)
    if kind is spec.BPE and isinstance(old, spec.BPE):
        return replace(old, vocab=vocab)
    if kind is spec.BPE:
        return spec.BPE(
            vocab, spec.NO_MERGES, unknown, spelling.prefix, byte_fallback=spelling.byte_fallback
        )
    affix = spelling.suffix or (spelling.prefix if kind is spec.Unigram else "")
    if affix:
        raise TokwidgetError(
            f"{source.name} marks words with {affix!r}, which {kind.__name__} cannot. "
            "Leave out like or model."
        )
    assert unknown is not None
    if kind is spec.WordLevel:
        return spec.WordLevel(vocab, unknown)
    if kind is spec.WordPiece:
        limit = old.max_input_chars_per_word if isinstance(old, spec.WordPiece) else 100
        return spec.WordPiece(vocab, unknown, spelling.prefix, limit)
    model = spec.Unigram(tokens, np.zeros(len(tokens)), vocab[unknown], spelling.byte_fallback)
    if isinstance(old, spec.Unigram):
        return replace(model, unmatched=old.unmatched, unk_score=old.unk_score)
    return model


def _alphabet(model: spec.Model, words: ModelWords, all_bytes: list[str]) -> list[str]:
    """The tokens that the model needs before any is learned, and does not have."""
    if isinstance(model, spec.WordLevel):
        return [word for word in smallest_tokens(model, words) if word not in model.vocab]
    characters = sorted({*all_bytes, *words.characters()})
    if isinstance(model, spec.Unigram):
        return characters
    prefix = model.continuing_subword_prefix
    if isinstance(model, spec.WordPiece):
        return [*characters, *(prefix + byte for byte in all_bytes), *words.symbols(prefix)]
    return [
        p + c + s for p in ("", prefix) for s in ("", model.end_of_word_suffix) for c in characters
    ]


def _with_new(model: spec.Model, tokens: list[str]) -> spec.Model:
    known = model_ids(model)
    return with_tokens(model, len(known), dict.fromkeys(t for t in tokens if t not in known))


def _with_learned(model: spec.Model, request: Request) -> spec.Model:
    match model:
        case spec.BPE():
            return learn_bpe(model, request, {})
        case spec.WordPiece():
            return learn_wordpiece(model, request)
        case spec.Unigram():
            model = learn_unigram(model, request)
            if model.unk_score is not None:
                # As `sentencepiece` sets it.
                return replace(model, unk_score=float(model.scores.min()) - _UNKNOWN_PENALTY)
    return model


def _numbered(tokens: list[str]) -> dict[str, int]:
    return {token: token_id for token_id, token in enumerate(tokens)}


def _require_size(vocab_size: int | None, least: int) -> None:
    if vocab_size is not None:
        reason = "The bytes or characters and the added tokens come first."
        require_within(vocab_size, "vocab_size", max(least, 1), spec.MAX_ID, reason)


def _default_stages(kind: type[spec.Model]) -> spec.Spec:
    """None of them drops text. The empty model only says how its tokens are spelled."""
    no_tokens = spec.BPE({}, spec.NO_MERGES)
    with_spaces = spec.Split(spec.Pattern(_WORDS_WITH_SPACES, "oniguruma"))
    without_spaces = spec.WhitespaceSplit(), spec.Split(spec.Pattern(_WORDS_AND_SIGNS, "oniguruma"))
    if kind is spec.BPE:
        spelling: spec.ByteLevel | spec.Metaspace = spec.ByteLevel()
    elif kind is spec.Unigram:
        # Without a marker before the first word, decoding gives back a text's leading space too.
        spelling = spec.Metaspace("▁", "never", split=False)
    elif kind is spec.WordPiece:
        model, decoder = spec.WordPiece({}, "[UNK]"), spec.WordPieceDecoder("##", cleanup=True)
        return spec.Spec("trained", model, pre_tokenizers=without_spaces, decoders=(decoder,))
    else:
        return spec.Spec("trained", no_tokens, pre_tokenizers=without_spaces)
    return spec.Spec(
        "trained", no_tokens, pre_tokenizers=(with_spaces, spelling), decoders=(spelling,)
    )
