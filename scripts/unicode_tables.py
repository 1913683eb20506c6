"""Write tokwidget/unicode/tables.npz from the Unicode Character Database.

    python scripts/unicode_tables.py

The database is downloaded as npm packages, so this needs Node. It is copyright Unicode, Inc.,
under the licence in tokwidget/unicode/LICENSE.

`tokenizers` 0.23 draws on several Unicode versions at once, and each table follows the one that
its counterpart there has. Versions 8 and 9 are version 10 without the younger characters.
"""

import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from unicode_sources import CODE_POINTS, Database, Mask, Version17, mask_of, union

TARGET = Path(__file__).parent.parent / "tokwidget" / "unicode" / "tables.npz"
ASCII_SYMBOLS = [(0x21, 0x2F), (0x3A, 0x40), (0x5B, 0x60), (0x7B, 0x7E)]
# BERT's list of ideograph blocks. As in `tokenizers`, Extension E starts 256 characters late.
BERT_CHINESE = [
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2B81F),
    (0x2B920, 0x2CEAF),
    (0x2F800, 0x2FA1F),
]
# Two Mongolian letters that became marks in version 9, which their age does not tell.
MARKS_SINCE_9 = (0x1885, 0x1886)

Tables = dict[str, NDArray[np.integer]]


def code_points(hexadecimals: Iterable[str]) -> list[int]:
    return [int(digits, 16) for digits in hexadecimals]


def loose(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


def as_json(value: object) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value, separators=(",", ":")).encode(), np.uint8)


def as_runs(values: NDArray[np.integer]) -> NDArray[np.int32]:
    """A value per code point, as a row of values over a row of run lengths."""
    starts = np.flatnonzero(np.diff(values, prepend=-1))
    return np.array([values[starts], np.diff(starts, append=CODE_POINTS)], np.int32)


def as_mapping(name: str, mapping: Mapping[int, Sequence[int]]) -> Tables:
    keys = sorted(key for key, value in mapping.items() if list(value) != [key])
    return {
        f"{name}.keys": np.array(keys, np.int32),
        f"{name}.lengths": np.array([len(mapping[key]) for key in keys], np.uint8),
        f"{name}.values": np.array([value for key in keys for value in mapping[key]], np.int32),
    }


def as_sets(name: str, sets: Iterable[tuple[Iterable[str], Mask]]) -> Tables:
    """Sets, each under all its names, as one array of ranges and an index into it."""
    index, ranges = {}, []
    for names, mask in sets:
        edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
        index |= dict.fromkeys(names, (len(ranges), len(ranges) + len(edges)))
        ranges.extend(edges - [0, 1])
    return {f"{name}.index": as_json(index), f"{name}.ranges": np.array(ranges, np.int32)}


def numbered(masks: Iterable[Mask]) -> NDArray[np.int32]:
    """For each code point the number, from 1, of the last mask that has it."""
    values = np.zeros(CODE_POINTS, np.int32)
    for number, mask in enumerate(masks, 1):
        values[mask] = number
    return values


def stage_sets(v10: Database, v16: Database, v17: Version17) -> Tables:
    in_version_8 = v10.assigned_by(8)
    old = {name: mask & in_version_8 for name, mask in v10.categories.items()}
    controls = old["Cc"] & ~mask_of((0x09, 0x0A), (0x0D, 0x0D))
    word = [v16.binary["Alphabetic"], v16.binary["Join_Control"]]
    sets = {
        "white_space": v16.binary["White_Space"],
        "word": union(word + [v16.categories[name] for name in ("M", "Nd", "Pc")]),
        "numeric": v17.masks("General_Category")["Number"],
        "punctuation": old["P"] | mask_of(*ASCII_SYMBOLS),
        "mark": v10.categories["M"] & v10.assigned_by(9),
        "bert_mark": old["Mn"] & ~mask_of(MARKS_SINCE_9),
        "bert_control": controls | old["Cf"] | old["Co"] | mask_of((0xFFFD, 0xFFFD)),
        "bert_chinese": mask_of(*BERT_CHINESE),
    }
    return as_sets("stages", (([name], mask) for name, mask in sets.items()))


def pattern_properties(ucd: Database) -> Tables:
    """What `\\p{...}` can name: `alphabetic`, `gc=lu`, `sc=han`, `scx=han`, `blk=arrows`..."""
    aliases: dict[tuple[str, str], list[str]] = {}
    for row in ucd.rows("PropertyAliases") + ucd.rows("PropertyValueAliases"):
        kind = row.pop("property", "").lower()
        names = [loose(name) for name in row.values() if isinstance(name, str)]
        aliases |= {(kind, name): names for name in names}

    scripts = ucd.masks("Scripts", "script")
    scripts["Unknown"] = ~union(scripts.values())
    shared = ucd.masks("ScriptExtensions", "extension")
    unshared = ~union(shared.values())
    extensions = {}
    for name, mask in scripts.items():
        short = aliases["sc", loose(name)][0]
        extra = [chars for users, chars in shared.items() if short in users.lower().split()]
        extensions[name] = union([mask & unshared, *extra])
    blocks = ucd.masks("Blocks", "block")
    blocks["No_Block"] = ~union(blocks.values())
    ages = {age: ucd.assigned_by(float(age)) for age in ucd.masks("DerivedAge", "unicodeVersion")}
    families = [
        ("", "", ucd.binary),
        ("gc=", "gc", ucd.categories),
        ("sc=", "sc", scripts),
        ("scx=", "sc", extensions),
        ("blk=", "blk", blocks),
        ("age=", "age", ages),
        ("gcb=", "gcb", ucd.masks("auxiliary/GraphemeBreakProperty", "property")),
        ("wb=", "wb", ucd.masks("auxiliary/WordBreakProperty", "property")),
        ("sb=", "sb", ucd.masks("auxiliary/SentenceBreakProperty", "property")),
    ]
    sets = (
        ([prefix + alias for alias in aliases[kind, loose(name)]], mask)
        for prefix, kind, masks in families
        for name, mask in masks.items()
    )
    return as_sets("properties", sets)


def case_folding(ucd: Database, name: str, statuses: str) -> Tables:
    rows = [row for row in ucd.rows("CaseFolding") if row["status"] in statuses]
    mapping = {int(row["codepoint"], 16): code_points(row["mapping"].split()) for row in rows}
    return as_mapping(name, mapping)


def normal_forms(v10: Database) -> Tables:
    """Version 9, without Hangul, which the loader derives."""
    known = v10.assigned_by(9)
    canonical, compatible = {}, {}
    classes = np.zeros(CODE_POINTS, np.int32)
    for key, row in v10.characters.items():
        if not known[key]:
            continue
        classes[key] = int(row["canonicalCombiningClass"])
        if parts := row.get("characterDecompositionMapping", "").split():
            if parts[0].startswith("<"):
                compatible[key] = code_points(parts[1:])
            else:
                canonical[key] = compatible[key] = code_points(parts)
    excluded = v10.masks("DerivedNormalizationProps", "property")["Full_Composition_Exclusion"]
    pairs = [(*parts, key) for key, parts in canonical.items() if not excluded[key]]
    return {
        **as_mapping("nfd", {key: decomposed(key, canonical) for key in canonical}),
        **as_mapping("nfkd", {key: decomposed(key, compatible) for key in compatible}),
        "combining_classes": as_runs(classes),
        "compositions": np.array(pairs, np.int32),
    }


def decomposed(key: int, steps: Mapping[int, list[int]]) -> list[int]:
    if key not in steps:
        return [key]
    return [leaf for part in steps[key] for leaf in decomposed(part, steps)]


def script_tables(v10: Database, v17: Version17) -> Tables:
    old = v10.masks("Scripts", "script")
    old["Han"] |= old.pop("Hiragana") | old.pop("Katakana")
    fixed = numbered(old.values()) * v10.assigned_by(9)
    fixed[ord("ー")] = fixed[ord("一")]
    # The Arabic letter mark left the Common script in version 10.
    fixed[0x061C] = fixed[ord(" ")]
    fixed[ord(" ")] = 0
    current = v17.masks("Script")
    current.pop("Unknown", None)
    return {
        "pretokenizer_scripts": as_runs(fixed),
        "scripts": as_runs(numbered(current.values())),
        "script_names": as_json(["Unknown", *current]),
    }


class GraphemeClass(NamedTuple):
    kind: str
    conjunct: str
    pictographic: bool


class GraphemeState(NamedTuple):
    """What the rules of UAX #29 need to know about the text so far."""

    kind: str = "Control"
    in_emoji: bool = False
    conjunct: str = ""
    open_flag: bool = False

    def joins(self, char: GraphemeClass) -> bool:
        if {self.kind, char.kind} & {"CR", "LF", "Control"}:
            return (self.kind, char.kind) == ("CR", "LF")
        return (
            (self.kind == "L" and char.kind in ("L", "V", "LV", "LVT"))
            or (self.kind in ("LV", "V") and char.kind in ("V", "T"))
            or (self.kind in ("LVT", "T") and char.kind == "T")
            or char.kind in ("Extend", "ZWJ", "SpacingMark")
            or self.kind == "Prepend"
            or (self.conjunct == "Linker" and char.conjunct == "Consonant")
            or (self.in_emoji and self.kind == "ZWJ" and char.pictographic)
            or (self.open_flag and char.kind == "Regional_Indicator")
        )

    def after(self, char: GraphemeClass) -> "GraphemeState":
        extends_emoji = self.in_emoji and self.kind != "ZWJ" and char.kind in ("Extend", "ZWJ")
        conjunct = char.conjunct
        if conjunct == "Extend" or (conjunct == "Linker" and not self.conjunct):
            conjunct = self.conjunct
        open_flag = char.kind == "Regional_Indicator" and not self.open_flag
        return GraphemeState(char.kind, char.pictographic or extends_emoji, conjunct, open_flag)


def grapheme_automaton(ucd: Version17) -> Tables:
    kinds = ucd.masks("Grapheme_Cluster_Break")
    conjuncts = ucd.masks("Indic_Conjunct_Break")
    conjuncts.pop("None", None)
    columns = [
        numbered(kinds.values()),
        numbered(conjuncts.values()),
        ucd.masks("Binary_Property")["Extended_Pictographic"],
    ]
    rows, classes = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
    alphabet = [
        GraphemeClass(["Other", *kinds][kind], ["", *conjuncts][conjunct], bool(pictographic))
        for kind, conjunct, pictographic in rows
    ]
    states, steps = [GraphemeState()], []
    for state in states:
        targets = [state.after(char) for char in alphabet]
        states.extend(target for target in dict.fromkeys(targets) if target not in states)
        steps.append([states.index(state.after(c)) * 2 + (not state.joins(c)) for c in alphabet])
    return {"graphemes": as_runs(classes.ravel()), "grapheme_steps": np.array(steps, np.uint8)}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        v10, v16, v17 = Database("10.0.0", folder), Database("16.0.1", folder), Version17(folder)
        tables = {
            **stage_sets(v10, v16, v17),
            **pattern_properties(v16),
            **case_folding(v16, "simple_fold", "CS"),
            **case_folding(v16, "full_fold", "CF"),
            **as_mapping("lowercase", v17.case_mapping("Lowercase")),
            **as_mapping("uppercase", v17.case_mapping("Uppercase")),
            **normal_forms(v10),
            **script_tables(v10, v17),
            **grapheme_automaton(v17),
        }
    np.savez_compressed(TARGET, allow_pickle=False, **tables)


if __name__ == "__main__":
    main()
