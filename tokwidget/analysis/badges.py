"""What a view says beside a count of tokens: flags for what was lost, and a badge for the cheapest.

A tokenizer that loses text looks cheap, so one with a flaw never gets a badge.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from tokwidget.analysis.text_features import CAPITALS, dropped_features
from tokwidget.tokenizer import Tokenizer
from tokwidget.wording import counted


class Flag(NamedTuple):
    text: str
    meaning: str
    # "loss" and "slight" are known losses, "untold" is one that cannot be ruled out, and a "remark"
    # is no flaw.
    tone: Literal["loss", "slight", "untold", "remark"]


class Badge(NamedTuple):
    """It holds among any tokenizers that include one of `against` and none of `unless`.

    So a page can follow its switches without knowing the rule.
    """

    text: str
    meaning: str
    against: list[str]
    unless: list[str]


def is_flawed(flags: Sequence[Flag]) -> bool:
    return any(flag.tone != "remark" for flag in flags)


def badges(
    tokens: Mapping[str, int], flags: Mapping[str, Sequence[Flag]]
) -> dict[str, list[Badge]]:
    """By tokenizer, the badges that it can earn. The first that holds is shown."""
    flawed = [name for name in tokens if is_flawed(flags[name])]
    sound = [name for name in tokens if name not in flawed]
    earned: dict[str, list[Badge]] = {name: [] for name in tokens}
    for name in filter(tokens.get, sound):
        cheaper = [other for other in tokens if tokens[other] < tokens[name]]
        beaten = [other for other in tokens if tokens[other] > tokens[name] or other in flawed]
        other_sound = [other for other in sound if other != name]
        earned[name] = [
            Badge("no loss", "No other is known to keep all the text", flawed, other_sound),
            Badge("fewest", "It loses nothing, and no other has fewer tokens", beaten, cheaper),
            Badge(
                "fewest without loss",
                "The fewest tokens of those that are known to keep all the text",
                flawed,
                [other for other in cheaper if other in sound],
            ),
        ]
    return earned


def badge_among(earned: Sequence[Badge], names: Collection[str]) -> Badge | None:
    """The badge that is shown when the tokenizers `names` are compared."""
    shown = set(names)
    return next((b for b in earned if shown & {*b.against} and not shown & {*b.unless}), None)


def flags_of_features(tok: Tokenizer, features: Collection[str]) -> list[Flag]:
    """For a text or a corpus that has `features`, as `features_in` names them."""
    dropped = dropped_features(tok, features)
    flags = []
    if spacing := [feature for feature in dropped if feature != CAPITALS]:
        meaning = "The tokens do not keep them. Whitespace is not among the lost characters"
        flags.append(Flag(f"loses {' and '.join(spacing)}", meaning, "slight"))
    if CAPITALS in dropped:
        flags.append(Flag("drops capitals", "The model gets the text in lower case", "remark"))
    return flags


def flag_of_template(conversations: int) -> Flag:
    meaning = (
        f"Its template leaves out a message or a tool in {counted(conversations, 'conversation')}"
    )
    return Flag("drops messages or tools", meaning, "loss")
