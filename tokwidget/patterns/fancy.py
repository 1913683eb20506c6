"""The syntax of Rust's fancy-regex, in which tiktoken and `tokenizers` 1.0 read patterns."""

import re

from tokwidget.patterns import folding, nodes
from tokwidget.patterns.charsets import (
    ANY,
    HEX_DIGITS,
    NEWLINE,
    CharSet,
    find_property,
    loose,
    properties,
)
from tokwidget.patterns.nodes import Node
from tokwidget.patterns.parser import CONTROL_ESCAPES, Parser

POSIX_CLASSES = {
    "alnum": ["09", "AZ", "az"],
    "alpha": ["AZ", "az"],
    "ascii": ["\0\x7f"],
    "blank": ["\t\t", "  "],
    "cntrl": ["\0\x1f", "\x7f\x7f"],
    "digit": ["09"],
    "graph": ["!~"],
    "lower": ["az"],
    "print": [" ~"],
    "punct": ["!/", ":@", "[`", "{~"],
    "space": ["\t\r", "  "],
    "upper": ["AZ"],
    "word": ["09", "AZ", "__", "az"],
    "xdigit": ["09", "AF", "af"],
}
SHORTHANDS = {
    "d": ["gc=nd"],
    "s": ["whitespace"],
    "w": ["alphabetic", "gc=m", "gc=nd", "gc=pc", "joincontrol"],
}
PROPERTY_FAMILIES = {
    "generalcategory": "gc",
    "graphemeclusterbreak": "gcb",
    "script": "sc",
    "scriptextensions": "scx",
    "sentencebreak": "sb",
    "wordbreak": "wb",
}
CODE_POINT = r"(?i:[xu]\{([0-9a-f]{1,8})\})|x([0-9A-Fa-f]{2})|u([0-9A-Fa-f]{4})|U([0-9A-Fa-f]{8})"


class FancyParser(Parser):
    known_flags = "imsxuU"
    stacks_quantifiers = False
    class_operators = "&&|--|~~"
    group_name = r"\?P?<(\w+)>|\?'(\w+)'"

    def text(self, chars: str) -> Node:
        if "i" in self.flags:
            return nodes.concat(*map(folding.any_case, chars))
        return nodes.literal(chars)

    def atom(self) -> Node:
        # A character is settled at once, since `(?i)` can change the flags within a run.
        item = super().atom()
        return self.text(item) if isinstance(item, str) else item

    def symbol(self, char: str) -> Node:
        if char == ".":
            return ANY if "s" in self.flags else ~NEWLINE
        return nodes.Look(~NEWLINE if "m" in self.flags else ANY, char == "^", negated=True)

    def is_unsure(self, least: int, most: int | None) -> bool:
        return most is None

    def quantified(self, body: Node, quantifier: re.Match[str]) -> Node:
        least, most = self.bounds(quantifier)
        if most is not None and most < least:
            raise self.error("a repeat's bounds are in the wrong order")
        repeat = nodes.Repeat(body, least, most, lazy=self.skip("?") != ("U" in self.flags))
        return nodes.Atomic(repeat) if self.skip("+") else repeat

    def isolated_flags(self, flags: frozenset[str]) -> Node:
        self.flags = flags
        return nodes.EMPTY

    def group_body(self) -> Node:
        # Flags outlive such a group: `((?i)a)b` matches `AB`.
        self.nest(1)
        body = self.alternation()
        self.nest(-1)
        self.next_char("a )")
        return body

    def group(self) -> Node:
        if found := self.take(r"\?P([=>])(\w+)\)"):
            group = self.reference(found)
            return self.backreference(group) if found[1] == "=" else nodes.Call(group)
        return super().group()

    def escape(self) -> Node | str:
        if (node := self.common_escape()) is not None:
            return node
        if number := self.take(r"[0-9]+"):
            return self.backreference(self.reference(number))
        if found := self.take(r"b\{(?:start|end)(?:-half)?\}|[bB<>]"):
            return self.word_edge(found[0])
        if self.skip("Z"):
            return nodes.Look(nodes.concat(nodes.Repeat(NEWLINE, 0, None), nodes.TEXT_END))
        if self.skip("N"):
            return ~NEWLINE
        if self.skip("O"):
            return ANY
        item = self.class_escape()
        return self.counted(item) if isinstance(item, CharSet) else item

    def word_edge(self, spelling: str) -> Node:
        word = self.counted(properties(*SHORTHANDS["w"]))
        if spelling.endswith("-half}"):
            return nodes.Look(word, behind="start" in spelling, negated=True)
        if spelling in "bB":
            boundary = nodes.word_boundary(word)
            return boundary if spelling == "b" else nodes.Look(boundary, negated=True)
        starts = spelling in ("<", "b{start}")
        return nodes.between(word, not starts, word, starts)

    def class_escape(self) -> CharSet | str:
        if found := self.take(r"[dhswDHSW]"):
            letter = found[0].lower()
            members = HEX_DIGITS if letter == "h" else properties(*SHORTHANDS[letter])
            return ~members if found[0].isupper() else members
        if found := self.take(r"([pP])(?:\{(\^?)([^}]*)\}|(\w))"):
            name = found[3] or found[4] or ""
            members = self.class_operand(self.named_class(loose(name)))
            negations = (found[1] == "P") + bool(found[2]) + ("!=" in name)
            return ~members if negations % 2 else members
        if found := self.take(CODE_POINT):
            return self.code_point(found[found.lastindex or 0], 16)
        char = self.next_char()
        if char.isascii() and char.isalnum() and char not in [*CONTROL_ESCAPES, "b"]:
            raise self.error(f"\\{char} is not a complete escape")
        return "\b" if char == "b" else CONTROL_ESCAPES.get(char, char)

    def named_class(self, name: str) -> CharSet:
        *family, value = re.split("!=|[=:]", name, maxsplit=1)
        prefix = PROPERTY_FAMILIES.get(family[0], family[0]) + "=" if family else ""
        members = find_property(prefix + value) or find_property(prefix + value.removeprefix("is"))
        if members is None:
            raise self.error(f"there is no property {name[:40]!r}")
        return members

    def posix_class(self, name: str) -> CharSet | None:
        if name not in POSIX_CLASSES:
            return None
        return self.class_operand(CharSet.spanning(*POSIX_CLASSES[name]))

    def class_operand(self, members: CharSet) -> CharSet:
        return folding.with_other_cases(members) if "i" in self.flags else members

    def class_node(self, members: CharSet, negated: bool) -> Node:
        return ~members if negated else members


class LlamaCppParser(FancyParser):
    """For the patterns that stand in for llama.cpp's, whose character tables are Unicode 15.1."""

    def named_class(self, name: str) -> CharSet:
        return super().named_class(name) & properties("age=15.1")
