"""Regular expressions, compiled to DFA tables wherever that keeps their meaning."""

import functools
import reprlib
from collections.abc import Iterable

from tokwidget.errors import TokwidgetError
from tokwidget.patterns import limits, nodes
from tokwidget.patterns.charsets import bracket_class
from tokwidget.patterns.dfa import Dfa, build_dfa
from tokwidget.patterns.fancy import FancyParser, LlamaCppParser
from tokwidget.patterns.oniguruma import OnigurumaParser
from tokwidget.patterns.slow import SlowPattern
from tokwidget.spec import Pattern

__all__ = ["Dfa", "SlowPattern", "class_pattern", "compile_pattern"]

_PARSERS: dict[str, type[OnigurumaParser | FancyParser]] = {
    "oniguruma": OnigurumaParser,
    "fancy_regex": FancyParser,
    "llama_cpp": LlamaCppParser,
}


# A DFA's table of classes takes 2 MB.
@functools.lru_cache(maxsize=32)
def compile_pattern(pattern: Pattern) -> Dfa | SlowPattern:
    """Raises TokwidgetError if the pattern is invalid or past the limits."""
    label = reprlib.repr(pattern.source)
    try:
        tree = parse(pattern)
        try:
            return build_dfa(tree.root)
        except limits.NeedsBacktracking as reason:
            return SlowPattern(tree, label, str(reason))
    except limits.PatternError as error:
        cause = str(error)
    except RecursionError:
        cause = "it nests too deeply"
    raise TokwidgetError(f"The pattern {label} is invalid: {cause}. Correct or simplify it.")


def parse(pattern: Pattern) -> nodes.Tree:
    if len(pattern.source) > limits.MAX_LENGTH:
        raise limits.PatternError(f"it is longer than {limits.MAX_LENGTH:,} characters")
    if pattern.syntax == "literal":
        return nodes.Tree(nodes.literal(pattern.source), {})
    return _PARSERS[pattern.syntax](pattern.source).parse()


def class_pattern(ranges: Iterable[Iterable[int]], *, negate: bool = False) -> str:
    """A bracket class, valid in both dialects, from (first, last) pairs of code points."""
    return bracket_class(map(tuple, ranges), negate, "\\x{{{:x}}}")
