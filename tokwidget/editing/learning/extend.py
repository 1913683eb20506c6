"""`extend`: more tokens for a vocabulary, while every old one keeps its id."""

from dataclasses import replace
from typing import Any, Unpack

from tokwidget import spec
from tokwidget.corpus import Reading, ReadOptions, takes_reading_options
from tokwidget.editing.corpus_words import ModelWords, read_corpus
from tokwidget.editing.edited_tokenizer import edited, on_more_rows, require_within
from tokwidget.editing.learning import notes
from tokwidget.editing.learning.forbidden_joins import PLACEHOLDER, ForbiddenJoins
from tokwidget.editing.learning.merges import learn_bpe, learn_wordpiece
from tokwidget.editing.learning.new_tokens import (
    Request,
    encoder,
    is_spelled_in_bytes,
    missing_tokens,
    smallest_tokens,
    with_room_for,
    with_tokens,
)
from tokwidget.editing.learning.unigram import learn_unigram
from tokwidget.errors import TokwidgetError, whole_number
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.vocabulary.character_filter import find_filter
from tokwidget.wording import counted, listed

_LOWER_FLOOR = "Another pattern or pre_tokenizer in `tw.edit` lowers that floor."


@takes_reading_options
def extend(
    tok: Any,
    corpus: Any,
    tokens: int | None = None,
    *,
    min_count: int = 1,
    **reading: Unpack[Reading],
) -> Tokenizer:
    """Adds tokens for a corpus. Every old id stays, and the new ones follow.

    Args:
        tok: A tokenizer, or a source for one.
        corpus: Any corpus that `stats` takes, read with the same options.
        tokens: How many to learn. If the corpus runs out first, a note says so. By default, only
            the characters (in WordLevel, the words) without which some of the corpus is unknown.
        min_count: How often the corpus must use a token for it to be learned.
    """
    tok = load(tok)
    source, first_id = internals(tok).spec, internals(tok).pipeline.id_limit
    if source.lacks_vocabulary:
        raise TokwidgetError(
            f"{tok.name} has no vocabulary to extend. Load a folder that has its vocab.json, or "
            "build one with tw.train(corpus, like=tok)."
        )
    most, advice = spec.MAX_ID - first_id, "Give the text that it should be able to encode."
    if tokens is not None:
        require_within(tokens := whole_number(tokens, "tokens"), "tokens", 1, most)
        advice = f"With some, tokens can be from 1 to {most:,}."
    require_within(min_count := whole_number(min_count, "min_count"), "min_count", 1, 2**31)

    character_filter = find_filter(source)
    unfiltered = character_filter.opened(source) if character_filter else source
    boundaries = ForbiddenJoins(unfiltered, tok, is_extension=True)
    read = read_corpus(boundaries.splitter, corpus, ReadOptions(**reading, one_split=True), advice)
    reserved = {token.content for token in source.added_tokens}
    request = Request(
        read.words, boundaries, first_id, first_id, tokens or most, min_count, reserved
    )
    old = with_room_for(read.words, _with_all_ids(tok))
    model = _with_missing(old, request, source) if tokens is None else _with_learned(old, request)
    built = encoder(model)
    new = [token for token in built.tokens[first_id:] if token]
    if not new and isinstance(model, spec.Unigram):
        model, built = source.model, internals(tok).pipeline.model
    result = replace(source, model=model)
    if character_filter and not character_filter.kept.issuperset("".join(new)):
        letters = (token for token in new if len(token) == 1)
        result = character_filter.keeping(result, [*character_filter.kept, *letters])

    encoded, said = read.words.encode(built), [*on_more_rows(tok, len(built.tokens))]
    if isinstance(model, spec.WordPiece) and old is not source.model:
        limit = model.max_input_chars_per_word
        said.append(spec.note("history", f"max_input_chars_per_word is now {limit:,}."))
    if tokens is None and new:
        said.append(spec.note("history", f"Added {counted(len(new), 'token')}: {listed(new)}."))
    if tokens is not None:
        said += notes.changed_scripts(result, new)
        if not (boundaries.keeps_words or isinstance(model, spec.WordLevel)):
            said += notes.floor_reached(read.words, encoded, _LOWER_FLOOR)
        if len(new) < tokens:
            where = f"after {len(new):,} of the {tokens:,} new tokens"
            said.append(notes.ran_out(model, where, min_count))
    as_read = notes.corpus_arguments(reading)
    said += notes.dropped_text(result, read.dropped, as_read)
    said += notes.unknown_text(result, read.words.select(encoded.lossy), as_read)
    return edited(tok, result, f"{tok.name} +{len(new)}", said)


def _with_all_ids(tok: Tokenizer) -> spec.Model:
    """A Unigram id is a position in the list of pieces, so later added tokens must be listed."""
    model = internals(tok).spec.model
    if not isinstance(model, spec.Unigram):
        return model
    later = list(enumerate(internals(tok).vocabulary.tokens))[len(model.pieces) :]
    added = internals(tok).vocabulary.added
    return with_tokens(model, 0, (added[i].content if t else f"<unused{i}>" for i, t in later))


def _with_missing(model: spec.Model, request: Request, source: spec.Spec) -> spec.Model:
    counts = missing_tokens(model, request.words, frozenset())
    # Text that an added token did not match, as under `single_word`, gets that token's id.
    ids = {t.content: t.id for t in source.added_tokens if t.content in counts and not t.special}
    if ids and not isinstance(model, spec.Unigram):
        model = replace(model, vocab={**model.vocab, **ids})
    counts = {token: count for token, count in counts.items() if token not in request.reserved}
    return with_tokens(model, request.next_id, _commonest(counts, request))


def _with_learned(model: spec.Model, request: Request) -> spec.Model:
    if isinstance(model, spec.BPE):
        return learn_bpe(model, request, _savings(model, request))
    counts = missing_tokens(model, request.words, request.reserved)
    if isinstance(model, spec.Unigram):
        # A piece is made of characters that are pieces, also where bytes could stand in.
        counts = _unlisted(model, request.words, {*model.pieces, *request.reserved})
    missing = _commonest(counts, request)
    if isinstance(model, spec.WordPiece):
        missing = list(dict.fromkeys([*_ways_on(model, request), *missing]))[: request.wanted]
    model = with_tokens(model, request.next_id, missing)
    size = len(missing)
    request = request._replace(next_id=request.next_id + size, wanted=request.wanted - size)
    if isinstance(model, spec.Unigram):
        return learn_unigram(model, request)
    return learn_wordpiece(model, request) if isinstance(model, spec.WordPiece) else model


def _ways_on(model: spec.WordPiece, request: Request) -> list[str]:
    """The pieces for the characters that can follow in a word, but only inside a longer token.

    WordPiece never backtracks. `abcx` is `ab ##cx`, and a new `abc` makes it unknown without `##x`.
    """
    prefix = model.continuing_subword_prefix
    learned = (t for t in model.vocab if t not in request.reserved and not PLACEHOLDER.fullmatch(t))
    following = "".join(t[len(prefix) if t.startswith(prefix) else 1 :] for t in learned)
    return sorted({prefix + char for char in set(following)} - {*model.vocab, *request.reserved})


def _unlisted(model: spec.Model, words: ModelWords, listed: set[str]) -> dict[str, int]:
    return {token: n for token, n in smallest_tokens(model, words).items() if token not in listed}


def _commonest(counts: dict[str, int], request: Request) -> list[str]:
    common = [token for token, count in counts.items() if count >= request.min_count]
    return sorted(common, key=counts.__getitem__, reverse=True)[: request.wanted]


def _savings(model: spec.BPE, request: Request) -> dict[str, int]:
    """For each character that BPE lacks: how many tokens its own would save, if any."""
    # A character that is left out, or fused with other unknown ones, costs less than a token.
    if_unknown = int(model.unk_token is not None and not model.fuse_unk)
    savings = {}
    for token, count in _unlisted(model, request.words, {*model.vocab, *request.reserved}).items():
        in_bytes = is_spelled_in_bytes(token, model, model.vocab)
        each = len(token.encode()) - 1 if in_bytes else if_unknown
        if each and count >= request.min_count:
            savings[token] = each * count
    return savings
