"""Oniguruma's Ruby syntax, in which `tokenizers` 0.23 reads every pattern."""

import functools
import re
from collections.abc import Callable

from tokwidget.patterns import folding, nodes
from tokwidget.patterns.charsets import (
    ANY,
    ASCII,
    HEX_DIGITS,
    NEWLINE,
    CharSet,
    find_property,
    loose,
    properties,
)
from tokwidget.patterns.nodes import Node
from tokwidget.patterns.parser import CONTROL_ESCAPES, Parser

POSIX_CLASSES: dict[str, Callable[[], CharSet]] = {
    "alnum": lambda: properties("alphabetic", "gc=nd"),
    "alpha": lambda: properties("alphabetic"),
    "ascii": lambda: ASCII,
    "blank": lambda: properties("gc=zs") | CharSet.of("\t"),
    "cntrl": lambda: properties("gc=cc"),
    "digit": lambda: properties("gc=nd"),
    "graph": lambda: ~properties("whitespace", "gc=cc", "gc=cn", "gc=cs"),
    "lower": lambda: properties("lowercase"),
    "print": lambda: POSIX_CLASSES["graph"]() | properties("gc=zs"),
    "punct": lambda: properties("gc=p", "gc=s"),
    "space": lambda: properties("whitespace"),
    "upper": lambda: properties("uppercase"),
    "word": lambda: properties("alphabetic", "gc=m", "gc=nd", "gc=pc"),
    "xdigit": lambda: HEX_DIGITS,
}
SHORTHANDS = {"d": "digit", "h": "xdigit", "s": "space", "w": "word"}
# Flags that narrow one POSIX class to ASCII; P narrows them all.
ASCII_FLAGS = {"digit": "D", "space": "S", "word": "W"}
BYTE = r"x([0-9A-Fa-f]{1,2})|([0-7]{1,3})"


@functools.cache
def _bare_word() -> CharSet:
    """Outside brackets, Oniguruma looks Latin-1 up in a table that has six more characters."""
    return POSIX_CLASSES["word"]() | CharSet.of("²³¹¼½¾")


class OnigurumaParser(Parser):
    known_flags = "imxDPSW"
    stacks_quantifiers = True
    class_operators = "&&"
    group_name = r"\?<((?!\d)\w+)>|\?'((?!\d)\w+)'"

    def text(self, chars: str) -> Node:
        return folding.fully_folded(chars) if "i" in self.flags else nodes.literal(chars)

    def symbol(self, char: str) -> Node:
        if char == "^":
            return nodes.either(nodes.TEXT_START, nodes.between(NEWLINE, True, ANY, True))
        if char == "$":
            return nodes.LINE_END
        return ANY if "m" in self.flags else ~NEWLINE

    def is_unsure(self, least: int, most: int | None) -> bool:
        return max(least, most or 0) > 1

    def quantified(self, body: Node, quantifier: re.Match[str]) -> Node:
        least, most = self.bounds(quantifier)
        if most is not None and most < least:
            return nodes.Atomic(nodes.Repeat(body, most, least))
        # After `{n}` a `?` is another quantifier, and so is a `+` after any interval.
        interval = quantifier[0].startswith("{")
        if (not interval or "," in quantifier[0]) and self.skip("?"):
            return nodes.Repeat(body, least, most, lazy=True)
        repeat = nodes.Repeat(body, least, most)
        return nodes.Atomic(repeat) if not interval and self.skip("+") else repeat

    def isolated_flags(self, flags: frozenset[str]) -> Node:
        return self.under(flags)

    def group(self) -> Node:
        if self.skip("?~"):
            return self.absent(self.group_body())
        return super().group()

    def absent(self, body: Node) -> Node:
        """`(?~body)`: the longest text with no match of `body` inside."""
        parts = body.parts if isinstance(body, nodes.Concat) else (body,)
        if not parts or not all(isinstance(part, CharSet) for part in parts):
            raise self.error("(?~...) is supported only around a fixed string")
        clear = nodes.Repeat(nodes.concat(nodes.Look(body, negated=True), ANY), 0, None)
        return nodes.concat(clear, nodes.Repeat(ANY, 0, len(parts) - 1))

    def escape(self) -> Node | str:
        if (node := self.common_escape()) is not None:
            return node
        number = self.peek(r"[1-9][0-9]{0,5}")
        if number and int(number[0]) <= max(9, self.group_count):
            self.at = number.end()
            return self.backreference(self.reference(number))
        if found := self.take(r"[bBwW]|[pP]\{(?i:\^?word)\}"):
            word = self.counted(self.narrowed("word", _bare_word()))
            if found[0] in "bB":
                boundary = nodes.word_boundary(word)
                return boundary if found[0] == "b" else nodes.Look(boundary, negated=True)
            return ~word if found[0][0].isupper() != ("^" in found[0]) else word
        if self.skip("Z"):
            return nodes.Look(nodes.concat(nodes.Repeat(NEWLINE, 0, 1), nodes.TEXT_END))
        if self.skip("X"):
            return nodes.Escape("X")
        if self.skip("N"):
            return ~NEWLINE
        if self.skip("O"):
            return ANY
        if self.peek("[yY]"):
            raise self.error(r"\y and \Y are not supported")
        item = self.class_escape()
        return self.counted(item) if isinstance(item, CharSet) else item

    def class_escape(self) -> CharSet | str:
        if found := self.take(r"[dhswDHSW]"):
            members = self.named_class(SHORTHANDS[found[0].lower()])
            return ~members if found[0].isupper() else members
        if found := self.take(r"([pP])\{(\^?)([^}]*)\}"):
            members = self.named_class(loose(found[3]))
            return ~members if (found[1] == "P") != bool(found[2]) else members
        if found := self.take(r"x\{([0-9A-Fa-f]{1,8})\}|u([0-9A-Fa-f]{4})"):
            return self.code_point(found[1] or found[2], 16)
        if found := self.take(r"o\{([0-7]{1,11})\}"):
            return self.code_point(found[1], 8)
        if found := self.take(BYTE):
            return self.encoded_char(found)
        if found := self.take(r"(?:c|C-)([ -\[\]-~])"):
            return "\x7f" if found[1] == "?" else chr(ord(found[1]) & 0x1F)
        if self.peek(r"[pP]\{|[cCMux]"):
            raise self.error("an escape is incomplete")
        char = self.next_char()
        return "\b" if char == "b" else CONTROL_ESCAPES.get(char, char)

    def encoded_char(self, first: re.Match[str]) -> str:
        r"""`\xE2\x82\xAC` is the UTF-8 of one character, not three characters."""
        data = bytearray()
        found: re.Match[str] | None = first
        while found:
            data.append((int(found[1], 16) if found[1] else int(found[2], 8)) & 0xFF)
            length = 1 + sum(data[0] >= lead for lead in (0xC0, 0xE0, 0xF0))
            found = self.take(rf"\\(?:{BYTE})") if len(data) < length else None
        try:
            return data.decode()
        except UnicodeDecodeError:
            raise self.error(r"escaped bytes are not UTF-8 (a code point is \x{...})") from None

    def named_class(self, name: str) -> CharSet:
        if name in POSIX_CLASSES and name != "punct":
            return self.narrowed(name, POSIX_CLASSES[name]())
        members = find_property(name) or find_property("blk=" + name.removeprefix("in"))
        if members is None:
            raise self.error(f"there is no property {name[:40]!r}")
        return members

    def posix_class(self, name: str) -> CharSet | None:
        return self.narrowed(name, POSIX_CLASSES[name]()) if name in POSIX_CLASSES else None

    def narrowed(self, name: str, members: CharSet) -> CharSet:
        return members & ASCII if self.flags & {"P", ASCII_FLAGS.get(name)} else members

    def class_operand(self, members: CharSet) -> CharSet:
        return members

    def class_node(self, members: CharSet, negated: bool) -> Node:
        if "i" not in self.flags:
            return ~members if negated else members
        members = self.counted(folding.with_other_cases(members))
        return ~members if negated else folding.with_long_folds(members)
