"""What a view says beside a count of tokens: flags for what was lost, and a badge for the cheapest.

A tokenizer that loses text looks cheap, so one with a flaw never gets a badge.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from tokwidget.analysis.text_features import CAPITALS, dropped_features
from tokwidget.findings import Finding, Severity
from tokwidget.tokenizer import Tokenizer

# By kind, a flag's severity and what its tooltip says.
_FLAGS: dict[str, tuple[Severity, str]] = {
    "lost": ("loss", "Characters are dropped, or become the unknown token"),
    "slight_loss": ("flaw", "A few characters are dropped, or become the unknown token"),
    "negligible_loss": ("remark", "That is under 0.01%, and costs no badge"),
    "no_id": ("flaw", "The files do not say whether the model knows them"),
    "no_vocabulary": ("flaw", "Its vocabulary file is missing, so what it loses cannot be told"),
    "line_breaks": ("flaw", "No token keeps them"),
    "spacing": ("flaw", "The tokens do not keep them. Whitespace is not among the lost characters"),
    "capitals": ("remark", "The model gets the text in lower case"),
    "template_drops": ("loss", "Its chat template leaves out a message or a tool"),
    "refused": ("flaw", "Its template refuses these conversations, and its figures leave them out"),
}


def flag(kind: str, text: str) -> Finding:
    """A finding that is short enough to stand beside a tokenizer's name."""
    return Finding(kind, _FLAGS[kind][0], text)


TEMPLATE_DROPS = flag("template_drops", "drops messages or tools")


def described(found: Finding) -> dict[str, str]:
    """`Flag`, in `js/src/shared/badges.ts`."""
    severity, meaning = _FLAGS[found.kind]
    return {"kind": found.kind, "severity": severity, "text": found.text, "meaning": meaning}


class Badge(NamedTuple):
    """It holds among any tokenizers that include one of `against` and none of `unless`.

    So a page can follow its switches without knowing the rule.
    """

    text: str
    meaning: str
    against: list[str]
    unless: list[str]


def badges(
    tokens: Mapping[str, int],
    flags: Mapping[str, Sequence[Mapping[str, str]]],
    ties: Collection[tuple[str, str]] = (),
) -> dict[str, list[Badge]]:
    """By tokenizer, the badges that it can earn. The first that holds is shown.

    `flags` are as `described` gives them. The first of a pair in `ties` has no sure lead over the
    second.
    """
    flawed = [name for name in tokens if any(f["severity"] != "remark" for f in flags[name])]
    sound = [name for name in tokens if name not in flawed]
    earned: dict[str, list[Badge]] = {name: [] for name in tokens}
    for name in filter(tokens.get, sound):
        cheaper = [
            other for other in tokens if tokens[other] < tokens[name] or (name, other) in ties
        ]
        beaten = [other for other in tokens if tokens[other] > tokens[name] or other in flawed]
        other_sound = [other for other in sound if other != name]
        is_whole = all(each["kind"] != "negligible_loss" for each in flags[name])
        almost = "" if is_whole else "almost "
        earned[name] = [
            Badge(f"{almost}no loss", "No other is known to keep the text", flawed, other_sound),
            Badge("fewest", "It keeps the text, and no other has fewer tokens", beaten, cheaper),
            Badge(
                "fewest without loss" if is_whole else "fewest with almost no loss",
                "The fewest tokens of those that are known to keep the text",
                flawed,
                [other for other in cheaper if other in sound],
            ),
        ]
    return earned


def badge_among(earned: Sequence[Badge], names: Collection[str]) -> Badge | None:
    """The badge that is shown when the tokenizers `names` are compared."""
    shown = set(names)
    return next((b for b in earned if shown & {*b.against} and not shown & {*b.unless}), None)


def flags_of_features(tok: Tokenizer, features: Collection[str]) -> list[Finding]:
    """For a text or a corpus that has `features`, as `features_in` names them."""
    dropped = dropped_features(tok, features)
    flags = []
    if spacing := [feature for feature in dropped if feature != CAPITALS]:
        flags.append(flag("spacing", f"loses {' and '.join(spacing)}"))
    if CAPITALS in dropped:
        flags.append(flag("capitals", "drops capitals"))
    return flags
