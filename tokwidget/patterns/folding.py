"""What a character, a class or a string matches when case is ignored."""

import functools
from collections import defaultdict

from tokwidget import unicode
from tokwidget.patterns.charsets import CharSet
from tokwidget.patterns.nodes import Node, concat, either

LONGEST_FOLD = 3


def any_case(char: str) -> CharSet:
    folded = _folds("simple_fold").get(char, char)
    return CharSet.of([folded, *_sources("simple_fold").get(folded, ())])


@functools.lru_cache(maxsize=256)
def with_other_cases(chars: CharSet) -> CharSet:
    families = (folded + sources for folded, sources in _sources("simple_fold").items())
    return chars | CharSet.of("".join(f for f in families if any(char in chars for char in f)))


def with_long_folds(chars: CharSet) -> Node:
    """A class that also matches what its members fold to: `[ß]` matches `ss`."""
    spellings = (
        concat(*map(any_case, folded))
        for folded, sources in _long_folds().items()
        if any(char in chars for char in sources)
    )
    return either(chars, *spellings)


def fully_folded(text: str) -> Node:
    """Oniguruma's reading: from the left, the longest stretch that one character can stand for."""
    folds, parts, at = _folds("full_fold"), [], 0
    while at < len(text):
        part: Node = any_case(text[at])
        for length in range(min(LONGEST_FOLD, len(text) - at), 0, -1):
            stretch = [folds.get(char, char) for char in text[at : at + length]]
            folded = "".join(stretch)
            if folded in _long_folds() and length in (1, len(folded)):
                part = either(CharSet.of(_long_folds()[folded]), concat(*map(any_case, folded)))
                break
        parts.append(part)
        at += length
    return concat(*parts)


@functools.cache
def _folds(name: str) -> dict[str, str]:
    keys, first, values = (array.tolist() for array in unicode.mapping(name))
    text = "".join(map(chr, values))
    return {chr(key): text[first[i] : first[i + 1]] for i, key in enumerate(keys)}


@functools.cache
def _sources(name: str) -> dict[str, str]:
    """For each folded form, the characters that fold to it."""
    sources: dict[str, str] = defaultdict(str)
    for char, folded in _folds(name).items():
        sources[folded] += char
    return dict(sources)


@functools.cache
def _long_folds() -> dict[str, str]:
    return {folded: chars for folded, chars in _sources("full_fold").items() if len(folded) > 1}
