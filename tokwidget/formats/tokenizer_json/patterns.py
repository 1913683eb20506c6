"""A stage's pattern. It is written in Oniguruma's syntax, the only one of format 1.0."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from tokwidget import patterns, spec
from tokwidget.errors import TokwidgetError
from tokwidget.formats.fields import Fields, no_exact_form
from tokwidget.patterns.charsets import find_property, loose, properties

_POSSESSIVE_INTERVAL = re.compile(r"((?:\\[pP]\{\w+\}|\[[^][]*\]|\\?.)\{[0-9,]+\})\+")


def read_pattern(pattern: Fields) -> spec.Pattern:
    if "String" in pattern:
        return spec.Pattern(pattern.text("String"), "literal")
    if isinstance(pattern.get("Regex"), str):
        return spec.Pattern(pattern.text("Regex"), "oniguruma")
    regex = pattern.child("Regex")
    return spec.Pattern(regex.text("pattern"), regex.choice("syntax", ("oniguruma", "fancy_regex")))


def pattern_content(pattern: spec.Pattern) -> dict[str, str]:
    if pattern.syntax == "literal":
        return {"String": pattern.source}
    if pattern.syntax == "oniguruma":
        return {"Regex": pattern.source}
    for source in _respellings(pattern.source):
        with suppress(TokwidgetError):
            if match_alike(pattern, spec.Pattern(source, "oniguruma")):
                return {"Regex": source}
    raise no_exact_form(
        f"the pattern {reprlib.repr(pattern.source)}, which Oniguruma reads otherwise"
    )


def _respellings(source: str) -> Iterator[str]:
    """Guesses, which need not be right: only one that is proved alike is written."""
    yield source
    # To Oniguruma `{1,3}+` repeats the interval, and `$` ends any line.
    source = _POSSESSIVE_INTERVAL.sub(r"(?>\1)", source)
    source = re.sub(r"\$(?=\||\)|\Z)", r"\\z", source)
    yield source
    yield re.sub(r"\\p\{(\w+)\}", _as_in_llama_cpp, source)


def _as_in_llama_cpp(found: re.Match[str]) -> str:
    """A class without what came after Unicode 15.1. `tokenizers` knows no `\\p{Age=15.1}`."""
    members = find_property(loose(found[1]))
    newer = list((members - properties("age=15.1")).ranges()) if members else []
    return f"[{found[0]}&&{patterns.class_pattern(newer, negate=True)}]" if newer else found[0]


def match_alike(first: spec.Pattern, second: spec.Pattern) -> bool:
    one, other = patterns.compile_pattern(first), patterns.compile_pattern(second)
    if isinstance(one, patterns.Dfa) and isinstance(other, patterns.Dfa):
        return _act_alike(one, other)
    return patterns.parse(first) == patterns.parse(second)


def _act_alike(one: patterns.Dfa, other: patterns.Dfa) -> bool:
    """Runs the two side by side through every pair of states that some text leads to."""
    both = np.unique(one.classes.astype(np.int64) << 16 | other.classes)
    # The last column is the edge of the text.
    ours, theirs = np.append(both >> 16, -1), np.append(both & 0xFFFF, -1)
    waiting = set(zip(one.starts[ours].tolist(), other.starts[theirs].tolist(), strict=True))
    seen = set()
    while waiting:
        seen.add(states := waiting.pop())
        a, b = states
        if (one.accepts[a, ours] != other.accepts[b, theirs]).any():
            return False
        following = one.transitions[a, ours].tolist(), other.transitions[b, theirs].tolist()
        waiting |= set(zip(*following, strict=True)) - seen
    return True
