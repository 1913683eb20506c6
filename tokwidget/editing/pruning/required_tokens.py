"""The tokens that pruning keeps: the alphabet, those that a stage names, and whole scripts."""

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from itertools import combinations, filterfalse, groupby
from typing import Any

import numpy as np

from tokwidget import spec, unicode
from tokwidget.errors import TokwidgetError
from tokwidget.kernels.memory import Flags, Longs
from tokwidget.pipeline.steps.stages import build_stages, normalize
from tokwidget.pipeline.tables import code_points, lengths
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.vocabulary.spelling import Spelling, begun_characters
from tokwidget.vocabulary.tables import NEUTRAL_SCRIPTS

_FALLBACK_LENGTH = len("<0x00>")
_LISTED_SCRIPTS = 8


def required_ids(
    tok: Tokenizer, named: Longs, id_limit: int, foreign: Set[int]
) -> tuple[Flags, Flags]:
    """Two flags by id: it is required; it is a single character, a byte or the unknown token.

    `foreign` are the ids that need not stay for the sake of their characters.
    """
    model, spelling = internals(tok).spec.model, internals(tok).vocabulary.spelling
    vocab, unk_id = internals(tok).pipeline.model.vocab, internals(tok).pipeline.unk_id
    longest = max(
        len(spelling.prefix + spelling.suffix) + 1, _FALLBACK_LENGTH * spelling.byte_fallback
    )
    symbols = {t: i for t, i in vocab.items() if len(t) <= longest and _is_symbol(t, spelling)}
    is_symbol = np.zeros(id_limit, np.bool_)
    is_symbol[[*symbols.values(), *([] if unk_id is None else [unk_id])]] = True

    is_required = is_symbol.copy()
    if isinstance(model, spec.Unigram | spec.WordPiece):
        is_required[_with_rare_characters(vocab, spelling)] = True
    is_required[list(foreign)] = False
    is_required[named] = True
    if isinstance(model, spec.Unigram):
        # The lowest score sets that of an unknown character.
        is_required[model.scores.argmin()] = True
        repeated = {piece for piece, count in Counter(model.pieces).items() if count > 1}
        is_required[[i for i, piece in enumerate(model.pieces) if piece in repeated]] = True
    else:
        is_required |= np.bincount(list(vocab.values()), minlength=id_limit) > 1
    return is_required, is_symbol


def foreign_ids(tok: Tokenizer, characters: Set[str]) -> set[int]:
    """The tokens with a character other than these. Bytes and the space marker are not foreign."""
    spelling = internals(tok).vocabulary.spelling
    own = {*characters, *spelling.space, *(spec.BYTE_TO_CHAR if spelling.byte_level else "")}
    return {
        token_id
        for token, token_id in internals(tok).pipeline.model.vocab.items()
        if not (own.issuperset(spelling.affixes(token)[1]) or spelling.is_fallback(token))
    }


def script_ids(tok: Tokenizer, scripts: Any) -> list[int]:
    """The tokens that a text can have whose characters are of these scripts, or of none."""
    vocabulary, is_own = internals(tok).vocabulary, _in_scripts(tok, scripts)
    strays = _strays(tok, is_own)
    may_occur = is_own.copy()
    may_occur[code_points("".join(strays))] = True
    # A byte-level token may start or end inside a character. Those bytes are set aside here.
    texts = [data.decode(errors="ignore") for data in vocabulary.all_bytes]
    points, owners = code_points("".join(texts)), np.repeat(np.arange(len(texts)), lengths(texts))
    is_kept = np.bincount(owners[~may_occur[points]], minlength=len(texts)) == 0
    for i in np.unique(owners[~is_own[points] & is_kept[owners]]).tolist():
        is_kept[i] = strays.issuperset(_foreign_runs(texts[i], is_own))
    for i in np.flatnonzero(vocabulary.fragments & is_kept).tolist():
        if begun := begun_characters(vocabulary.all_bytes[i]):
            is_kept[i] = may_occur[begun.start : begun.stop].any()
    return [i for i in np.flatnonzero(is_kept).tolist() if vocabulary.tokens[i] is not None]


def _in_scripts(tok: Tokenizer, scripts: Any) -> Flags:
    """By code point."""
    script_of, names = unicode.scripts()
    if not isinstance(scripts, Iterable):
        raise TypeError(f"scripts must be a list of names, not {type(scripts).__name__}.")
    wanted = [scripts] if isinstance(scripts, str) else list(scripts)
    for name in wanted:
        if name not in names:
            own = tok.vocab()["script"].value_counts().index.intersection(names)
            near = difflib.get_close_matches(str(name).title(), names, 1)
            choices = ", ".join(map(repr, dict.fromkeys([*near, *own[:_LISTED_SCRIPTS]])))
            raise TokwidgetError(
                f"There is no script {name!r}. Give Unicode's names, such as {choices}."
            )
    return np.isin(names, [*wanted, *NEUTRAL_SCRIPTS])[script_of]


def _strays(tok: Tokenizer, is_own: Flags) -> set[str]:
    """The letters of other scripts that the normalizer makes of one character, and their parts.

    NFKC makes the sign in `µm` a Greek letter, but Greek words need not stay for that.
    """
    source = internals(tok).spec
    normalizers = [n for n in source.normalizers if not isinstance(n, spec.ByteLevel)]
    bare = spec.Spec(source.name, spec.WordLevel({}, None), (), tuple(normalizers))
    # Script 0 is for what Unicode has not assigned, and no normalizer changes that.
    characters = list(map(chr, np.flatnonzero(is_own & (unicode.scripts()[0] > 0)).tolist()))
    forms = set(normalize(build_stages(bare, None)[0], characters)).difference(characters)
    forms |= {n.content for n in normalizers if isinstance(n, spec.Replace)}
    runs = {run for form in forms for run in _foreign_runs(form, is_own)}
    return {run[a:b] for run in runs for a, b in combinations(range(len(run) + 1), 2)}


def _foreign_runs(text: str, is_own: Flags) -> list[str]:
    return ["".join(run) for own, run in groupby(text, lambda c: is_own[ord(c)]) if not own]


def _is_symbol(token: str, spelling: Spelling) -> bool:
    return len(spelling.affixes(token)[1]) == 1 or spelling.is_fallback(token)


def _with_rare_characters(vocab: Mapping[str, int], spelling: Spelling) -> list[int]:
    """The tokens with a character that has no token of its own: `ax`, if there is no `##x`."""
    prefix = spelling.prefix
    opening = {token for token in vocab if len(token) == 1}
    inner = {t[-1] for t in vocab if len(t) == len(prefix) + 1 and t.startswith(prefix)}

    def is_needed(token: str) -> bool:
        continues, stem, _ = spelling.affixes(token)
        first = inner if continues else opening
        return bool(stem) and not (stem[0] in first and inner.issuperset(stem[1:]))

    suspects = filterfalse((opening & inner).issuperset, vocab)
    return [vocab[token] for token in suspects if is_needed(token)]


def ids_against_dead_ends(model: spec.WordPiece, kept_ids: Set[int]) -> list[int]:
    """The ids that must stay besides `kept_ids`, so that WordPiece encodes every word it did.

    It never backtracks. With `ab`, `##bc` and `##cx` but no `##x`, the word `abcx` is `ab ##cx`.
    Without `ab` it starts as `a ##bc`, and nothing can follow. So `##bc` is a dead end: it can stop
    in the middle of another token. Every token that carries a word past one must stay.

    >>> vocab = {t: i for i, t in enumerate(["a", "##b", "##c", "##cx", "##bc", "ab"])}
    >>> ids_against_dead_ends(spec.WordPiece(vocab, "?"), {0, 1, 2, 3, 4})
    [5]
    """
    prefix = model.continuing_subword_prefix
    stems = {token: token.removeprefix(prefix) for token in model.vocab}
    inner = {token: stem for token, stem in stems.items() if token.startswith(prefix)}
    kept = {token for token, token_id in model.vocab.items() if token_id in kept_ids}
    # By token: the last position inside it from which a word could not go on.
    places = {
        token: max((at for at, char in enumerate(stem) if prefix + char not in inner), default=0)
        for token, stem in inner.items()
    }
    dead_ends: set[str] = set()
    while True:
        starts = {inner[t][:end] for t in inner for end in range(1, places.get(t, 0) + 1)}
        found = {
            inner[t] for t in kept & inner.keys() if _ends_with_any(inner[t], starts)
        } - dead_ends
        if not found:
            return sorted({model.vocab[token] for token in kept} - kept_ids)
        dead_ends |= found
        dead_starts = {stem[:end] for stem in found for end in range(1, len(stem))}
        for token, stem in stems.items():
            for at in range(1, len(stem)):
                parts = (stem[at:end] for end in range(at + 2, len(stem) + 1))
                if stem[at:] in dead_starts or not found.isdisjoint(parts):
                    kept.add(token)
                    places[token] = max(places.get(token, 0), at)


def _ends_with_any(stem: str, endings: Set[str]) -> bool:
    return any(stem[at:] in endings for at in range(1, len(stem)))
