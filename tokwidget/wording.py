"""Quotes and names characters, texts and stages for findings and notes, at a bounded length."""

import math
import unicodedata
from collections.abc import Iterable
from itertools import takewhile
from operator import eq
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokwidget.pipeline.output.results import StageText

MAX_LISTED = 5
MAX_QUOTED = 40

_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}


def quoted(text: str) -> str:
    """`text` in quotes, shortened, with the characters that would not show spelled out."""
    shown = "".join(
        character if character.isprintable() else _ESCAPES.get(character, f"<{_code(character)}>")
        for character in text[:MAX_QUOTED]
    )
    return f"“{shown}{'…' * (len(text) > MAX_QUOTED)}”"


def named(text: str) -> str:
    """As `quoted`, but a lone mark or invisible character comes with its code and name."""
    if len(text) != 1 or (text.isprintable() and not is_mark(text)):
        return quoted(text)
    return f"“◌{text}” ({unicode_name(text)})" if is_mark(text) else unicode_name(text)


def unicode_name(character: str) -> str:
    """U+0301 COMBINING ACUTE ACCENT"""
    return f"{_code(character)} {unicodedata.name(character, '')}".strip()


def listed(texts: Iterable[str]) -> str:
    """The first few distinct texts: “a”, “b” and 3 more."""
    distinct = list(dict.fromkeys(texts))
    names = [named(text) for text in distinct[:MAX_LISTED]]
    if len(distinct) > MAX_LISTED:
        names.append(f"{len(distinct) - MAX_LISTED:,} more")
    return joined(names)


def joined(words: list[str], conjunction: str = "and") -> str:
    """a, b and c"""
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def sequence(texts: list[str]) -> str:
    """The first few texts in order: “a” “b” …"""
    shown = " ".join(map(quoted, texts[:MAX_LISTED])) + " …" * (len(texts) > MAX_LISTED)
    return shown or "nothing"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float) -> str:
    """Never rounds a part to none or to all, as `percent` in js/src/shared/format.ts."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{math.floor(share * 1000 + 0.5) / 10:g}%"


def is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def composed(text: str) -> str:
    """NFC. Python orders a run of marks in quadratic time, so a run that no language has stays."""
    if text.isascii():
        return text
    import regex

    parts = regex.split(r"(\p{M}{32,})", text)
    parts[::2] = [unicodedata.normalize("NFC", part) for part in parts[::2]]
    return "".join(parts)


def common_start(a: str, b: str) -> int:
    """How many characters the two share before they first differ."""
    return sum(takewhile(bool, map(eq, a, b)))


def word_span(text: str, position: int) -> tuple[int, int]:
    """The word around a character, as far as a quotation could show it; empty at a space."""
    if not text[position : position + 1].strip():
        return position, position
    reach = MAX_QUOTED // 2
    before = text[max(position - reach, 0) : position + 1].split()[-1]
    after = text[position : position + reach].split()[0]
    return position + 1 - len(before), position + len(after)


def word_at(text: str, position: int) -> str:
    return text[slice(*word_span(text, position))]


def stage_name(stage: "StageText") -> str:
    """A normalizer's or pre-tokenizer's type, as tokenizer.json spells it."""
    return getattr(stage.component, "form", type(stage.component).__name__)


def stage_label(stage: "StageText") -> str:
    """A stage as a sentence names it: "Replace normalizer"."""
    if stage.component is None:
        return "added-token matcher"
    name, role = stage_name(stage), stage.role.replace("_", "-")
    return name if name.endswith(("Normalizer", "PreTokenizer")) else f"{name} {role}"


def _code(character: str) -> str:
    return f"U+{ord(character):04X}"


def literal(value: object) -> str:
    """As Python source, without the marks by which a view finds a call or a quoted text."""
    return repr(value).translate({ord("`"): r"\x60", ord("“"): r"\u201c", ord("”"): r"\u201d"})
