"""What a character, a class or a string matches when case is ignored."""

import bisect
import functools
from collections import defaultdict
from collections.abc import Iterator

from tokwidget import unicode
from tokwidget.patterns.charsets import CharSet
from tokwidget.patterns.nodes import Node, concat, either

LONGEST_FOLD = 3


@functools.lru_cache(maxsize=4096)
def any_case(char: str) -> CharSet:
    folded = _folds("simple_fold").get(char, char)
    return CharSet.of([folded, *_sources("simple_fold").get(folded, ())])


@functools.lru_cache(maxsize=256)
def with_other_cases(chars: CharSet) -> CharSet:
    return CharSet.union([chars, *map(any_case, _among(_cased(), chars))])


def with_long_folds(chars: CharSet) -> Node:
    """A class that also matches what its members fold to: `[ß]` matches `ss`."""
    folds = dict.fromkeys(_folds("full_fold")[char] for char in _among(_expanding(), chars))
    return either(chars, *(concat(*map(any_case, folded)) for folded in folds))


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


def _among(code_points: list[int], chars: CharSet) -> Iterator[str]:
    """Those of the sorted code points that are in the set."""
    for first, last in chars.ranges():
        start, end = bisect.bisect_left(code_points, first), bisect.bisect(code_points, last)
        yield from map(chr, code_points[start:end])


@functools.cache
def _cased() -> list[int]:
    return sorted(map(ord, [*_folds("simple_fold"), *_sources("simple_fold")]))


@functools.cache
def _expanding() -> list[int]:
    return sorted(map(ord, "".join(_long_folds().values())))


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
