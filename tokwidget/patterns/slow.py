"""Patterns that have no DFA, run by the `regex` package.

It is given the tree, not the source, and every class as plain ranges: neither its syntax nor its
Unicode version can change what a pattern means.
"""

import time

from tokwidget.errors import TokwidgetError
from tokwidget.patterns import limits, nodes
from tokwidget.patterns.charsets import CharSet, bracket_class
from tokwidget.patterns.limits import PatternError


class SlowPattern:
    def __init__(self, tree: nodes.Tree, label: str, reason: str) -> None:
        import regex

        self.reason = reason
        self._label = label
        if _size(tree.root) > limits.MAX_SLOW_RANGES:
            raise PatternError(f"written out, it has more than {limits.MAX_SLOW_RANGES:,} ranges")
        try:
            self._compiled = regex.compile(_spell(tree.root, tree), regex.V0, cache_pattern=False)
        except regex.error as error:
            raise PatternError(str(error)) from None

    def spans(self, text: str) -> list[tuple[int, int]]:
        """All matches, in code points. As in the references, no empty one directly follows one."""
        allowed = limits.TIMEOUT_SECONDS + limits.TIMEOUT_SECONDS_PER_CHARACTER * len(text)
        deadline = time.process_time() + allowed
        spans: list[tuple[int, int]] = []
        at = 0
        try:
            while at <= len(text):
                left = max(deadline - time.process_time(), 0)
                found = self._compiled.search(text, at, timeout=left)
                if found is None:
                    break
                start, end = found.span()
                if start < end or not spans or spans[-1][1] < end:
                    spans.append((start, end))
                at = end + (start == end)
        except (TimeoutError, MemoryError):
            raise TokwidgetError(
                f"The pattern {self._label} backtracks too much on a text of {len(text):,} "
                f"characters (it is on the slow path because {self.reason}). Simplify the pattern."
            ) from None
        return spans


def _size(node: nodes.Node) -> int:
    """`regex` writes out the required turns of a repeat."""
    if isinstance(node, CharSet):
        return max(len(node.edges) // 2, 1)
    turns = max(node.least, 1) if isinstance(node, nodes.Repeat) else 1
    return turns * max(sum(map(_size, nodes.children(node))), 1)


def _spell(node: nodes.Node, tree: nodes.Tree) -> str:
    parts = [_spell(child, tree) for child in nodes.children(node)]
    match node:
        case CharSet():
            return bracket_class(node.ranges(), False, "\\U{:08x}")
        case nodes.Concat():
            return "".join(parts)
        case nodes.Either():
            return f"(?:{'|'.join(parts)})"
        case nodes.Repeat(_, least, most, lazy):
            return f"(?:{parts[0]}){{{least},{'' if most is None else most}}}{'?' * lazy}"
        case nodes.Atomic():
            return f"(?>{parts[0]})"
        case nodes.Look(_, behind, negated):
            return f"(?{'<' * behind}{'!' if negated else '='}{parts[0]})"
        case nodes.Group():
            return f"({parts[0]})"
        case nodes.Backreference(group, ignore_case):
            choices = "|".join(f"\\g<{number}>" for number in reversed(tree.groups[group]))
            return f"(?{'i' * ignore_case}:{choices})"
        case nodes.Call(group):
            return f"(?{tree.groups[group][0] if group else 'R'})"
        case nodes.Conditional(group):
            return f"(?({tree.groups[group][0]}){parts[0]}|{parts[1]})"
        case nodes.Escape(letter):
            return f"\\{letter}"
