"""The grammar that the two dialects share; each fills in the rest.

The same source may give two trees. Oniguruma repeats an interval that fancy-regex makes lazy:

>>> from tokwidget.patterns import parse
>>> from tokwidget.spec import Pattern
>>> trees = [parse(Pattern("a{2}?", syntax)).root for syntax in ("oniguruma", "fancy_regex")]
>>> [(type(tree.body).__name__, tree.least, tree.most) for tree in trees]
[('Repeat', 0, 1), ('CharSet', 2, 2)]
"""

import re
from abc import ABC, abstractmethod
from typing import ClassVar

from tokwidget.patterns import limits, nodes
from tokwidget.patterns.charsets import CharSet
from tokwidget.patterns.limits import PatternError
from tokwidget.patterns.nodes import Node
from tokwidget.unicode import CODE_POINTS

CONTROL_ESCAPES = dict(zip("afnrtve", "\a\f\n\r\t\v\x1b", strict=True))
SHORT_QUANTIFIERS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
QUANTIFIER = r"[?*+]|\{(?=,?[0-9])([0-9]*)(?:(,)([0-9]*))?\}"
GROUP_REFERENCE = r"<([-+]?\w+)>|'([-+]?\w+)'"


class Parser(ABC):
    """Recursive descent. A `str` among the results is a literal character, not yet a node."""

    known_flags: ClassVar[str]
    stacks_quantifiers: ClassVar[bool]
    class_operators: ClassVar[str]
    # What follows the parenthesis of a named group.
    group_name: ClassVar[str]

    def __init__(self, source: str) -> None:
        self.source = source
        self.at = 0
        self.flags: frozenset[str] = frozenset()
        self.depth = 0
        self.ranges = 0
        self.group_count = 0
        self.groups: dict[int | str, list[int]] = {}
        self.references: list[int | str] = []

    def parse(self) -> nodes.Tree:
        root = self.alternation()
        if self.at < len(self.source):
            raise self.error("a ) closes nothing")
        for reference in self.references:
            if reference not in self.groups:
                raise PatternError(f"it refers to group {str(reference)[:20]}, which it lacks")
        return nodes.Tree(root, self.groups)

    @abstractmethod
    def text(self, chars: str) -> Node:
        """A run of literal characters."""

    @abstractmethod
    def symbol(self, char: str) -> Node:
        """`.`, `^` or `$`."""

    @abstractmethod
    def quantified(self, body: Node, quantifier: re.Match[str]) -> Node:
        """`body` under a quantifier, with the `?` or `+` that may follow."""

    @abstractmethod
    def isolated_flags(self, flags: frozenset[str]) -> Node:
        """A group such as `(?i)`."""

    @abstractmethod
    def escape(self) -> Node | str:
        """What follows a backslash outside brackets."""

    @abstractmethod
    def class_escape(self) -> CharSet | str:
        """What follows a backslash inside brackets."""

    @abstractmethod
    def posix_class(self, name: str) -> CharSet | None:
        """The members of `[:name:]`."""

    @abstractmethod
    def class_operand(self, members: CharSet) -> CharSet:
        """A part of a class, before it is negated or combined with another."""

    @abstractmethod
    def class_node(self, members: CharSet, negated: bool) -> Node:
        """An outermost class."""

    def error(self, cause: str) -> PatternError:
        return PatternError(f"{cause} at position {self.at}")

    def peek(self, expression: str) -> re.Match[str] | None:
        return re.compile(expression).match(self.source, self.at)

    def take(self, expression: str) -> re.Match[str] | None:
        if found := self.peek(expression):
            self.at = found.end()
        return found

    def skip(self, text: str) -> bool:
        found = self.source.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def next_char(self, missing: str = "a character after the backslash") -> str:
        if self.at == len(self.source):
            raise self.error(f"{missing} is missing")
        self.at += 1
        return self.source[self.at - 1]

    def nest(self, levels: int) -> None:
        self.depth += levels
        if self.depth > limits.MAX_NESTING:
            raise self.error(f"it nests more than {limits.MAX_NESTING} deep")

    def counted(self, chars: CharSet) -> CharSet:
        self.ranges += len(chars.edges) // 2
        if self.ranges > limits.MAX_RANGES:
            raise PatternError(f"its classes have more than {limits.MAX_RANGES:,} ranges")
        return chars

    def skip_comments(self) -> None:
        while self.source.startswith("(?#", self.at) or "x" in self.flags:
            blanks = r"|[ \t\n\r\f]+|#.*" if "x" in self.flags else ""
            if not self.take(r"\(\?#(?:[^\\)]|\\[\s\S])*\)" + blanks):
                break

    def alternation(self) -> Node:
        branches = [self.sequence()]
        while self.skip("|"):
            branches.append(self.sequence())
        return nodes.either(*branches)

    def sequence(self) -> Node:
        parts: list[Node] = []
        run = ""
        self.skip_comments()
        while self.source[self.at : self.at + 1] not in ("", "|", ")"):
            item = self.repeated(self.atom())
            if isinstance(item, str):
                run += item
            else:
                parts += [self.text(run), item] if run else [item]
                run = ""
        return nodes.concat(*parts, self.text(run)) if run else nodes.concat(*parts)

    def repeated(self, item: Node | str) -> Node | str:
        depth = self.depth
        self.skip_comments()
        while quantifier := self.take(QUANTIFIER):
            self.nest(1)
            body = self.text(item) if isinstance(item, str) else item
            if self.is_unsure(*self.bounds(quantifier)) and nodes.empty_match(body) == "doubtful":
                raise self.error("a repeated group may match nothing before it tries more")
            item = self.quantified(body, quantifier)
            self.skip_comments()
            if not self.stacks_quantifiers:
                break
        self.depth = depth
        return item

    @abstractmethod
    def is_unsure(self, least: int, most: int | None) -> bool:
        """Whether the library's way past an empty turn of this repeat depends on its optimizer."""

    def bounds(self, quantifier: re.Match[str]) -> tuple[int, int | None]:
        if quantifier[0] in SHORT_QUANTIFIERS:
            return SHORT_QUANTIFIERS[quantifier[0]]
        least, comma, most = quantifier.groups("")
        if max(float(least or 0), float(most or 0)) > limits.MAX_REPEAT:
            raise self.error(f"a repeat count is above {limits.MAX_REPEAT:,}")
        most = most if comma else least
        return int(float(least or 0)), int(float(most)) if most else None

    def atom(self) -> Node | str:
        char = self.next_char()
        if char in "?*+":
            raise self.error(f"{char} has nothing to repeat")
        if char == "(":
            return self.group()
        if char == "[":
            return self.class_node(*self.bracket())
        if char == "\\":
            return self.escape()
        return self.symbol(char) if char in ".^$" else char

    def group(self) -> Node:
        if look := self.take(r"\?(<?)([=!])"):
            return nodes.Look(self.group_body(), bool(look[1]), look[2] == "!")
        if self.skip("?>"):
            return nodes.Atomic(self.group_body())
        if condition := self.take(rf"\?\((?:{GROUP_REFERENCE}|([-+]?\w+))\)"):
            return self.conditional(self.reference(condition))
        if options := self.take(r"\?([A-Za-z]*)(?:-([A-Za-z]*))?(:|(?<!\?)\))"):
            on, off, end = options.groups("")
            if unknown := set(on + off) - set(self.known_flags):
                raise self.error(f"there is no flag {min(unknown)}")
            flags = self.flags.union(on).difference(off)
            return self.enclosed(flags) if end == ":" else self.isolated_flags(flags)
        name = self.take(self.group_name)
        if not name and self.skip("?"):
            raise self.error("a group is of an unknown kind")
        self.group_count = number = self.group_count + 1
        self.groups[number] = [number]
        if name:
            self.groups.setdefault(name[name.lastindex or 0], []).append(number)
        return nodes.Group(self.group_body(), number)

    def under(self, flags: frozenset[str]) -> Node:
        """The rest of the current group, with these flags."""
        outer, self.flags = self.flags, flags
        self.nest(1)
        body = self.alternation()
        self.nest(-1)
        self.flags = outer
        return body

    def enclosed(self, flags: frozenset[str]) -> Node:
        body = self.under(flags)
        self.next_char("a )")
        return body

    def group_body(self) -> Node:
        """The inside of any group but `(?flags:...)`."""
        return self.enclosed(self.flags)

    def conditional(self, group: int | str) -> Node:
        self.nest(1)
        yes = self.sequence()
        no = self.alternation() if self.skip("|") else nodes.EMPTY
        self.nest(-1)
        self.next_char("a )")
        return nodes.Conditional(group, yes, no)

    def reference(self, found: re.Match[str]) -> int | str:
        """The group that the last capture of `found` names, numbers, or counts from here."""
        name = found[found.lastindex or 0]
        group: int | str = name
        if re.fullmatch(r"[-+]?[0-9]{1,6}", name):
            group = int(name) + {"-": self.group_count + 1, "+": self.group_count}.get(name[0], 0)
        self.references.append(group)
        return group

    def common_escape(self) -> Node | None:
        """The escapes outside brackets on which the dialects agree."""
        if self.take(r"g(?:<0>|'0')"):
            return nodes.Call(0)
        if found := self.take(rf"([gk])(?:{GROUP_REFERENCE})"):
            group = self.reference(found)
            return nodes.Call(group) if found[1] == "g" else self.backreference(group)
        fixed: dict[str, Node] = {
            "A": nodes.TEXT_START,
            "z": nodes.TEXT_END,
            "R": nodes.LINE_BREAK,
            "G": nodes.Escape("G"),
            "K": nodes.Escape("K"),
        }
        return next((node for letter, node in fixed.items() if self.skip(letter)), None)

    def backreference(self, group: int | str) -> Node:
        return nodes.Backreference(group, "i" in self.flags)

    def code_point(self, digits: str, base: int) -> str:
        if int(digits, base) >= CODE_POINTS:
            raise self.error("a code point is above U+10FFFF")
        return chr(int(digits, base))

    def bracket(self) -> tuple[CharSet, bool]:
        """After a `[`: the members, and whether the class is negated."""
        self.nest(1)
        negated = self.skip("^")
        members = self.class_union(opening=True)
        while operator := self.take(self.class_operators):
            other = self.class_union(opening=False)
            combine = {"&&": CharSet.__and__, "--": CharSet.__sub__, "~~": CharSet.__xor__}
            members = self.counted(combine[operator[0]](members, other))
        self.next_char("a ]")
        self.nest(-1)
        return members, negated

    def class_union(self, opening: bool) -> CharSet:
        end = re.compile(r"\]|" + self.class_operators)
        dash = re.compile(rf"(?!{self.class_operators})-(?!{end.pattern})")
        ranges: list[tuple[int, int]] = []
        while not end.match(self.source, self.at) or (opening and self.peek(r"[\]-]")):
            opening = False
            first = last = self.class_member()
            if isinstance(first, CharSet):
                ranges += self.counted(first).ranges()
                continue
            if dash.match(self.source, self.at):
                self.at += 1
                last = self.class_member()
            if isinstance(last, CharSet) or last < first:
                raise self.error("a range does not end in a later character")
            ranges.append((ord(first), ord(last)))
        return self.class_operand(CharSet.from_ranges(ranges))

    def class_member(self) -> CharSet | str:
        char = self.next_char("a ]")
        if char == "\\":
            return self.class_escape()
        if char != "[":
            return char
        posix = self.peek(r":(\^?)([a-z]+):\]")
        if posix and (members := self.posix_class(posix[2])):
            self.at, negated = posix.end(), bool(posix[1])
        else:
            members, negated = self.bracket()
        return ~members if negated else members
