"""Tokenizers' configs in words, stage by stage, and the settings in which they differ."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np

from tokwidget import spec as specs
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.wording import counted

# A name and its options.
Component = tuple[str, list[str]]

_MAX_LISTED = 8
# The field of a spec that each of these rows stands for.
_FIELDS = {
    "Normalizer": "normalizers",
    "Pre-tokenizer": "pre_tokenizers",
    "Model": "model",
    "Post-processor": "post_processors",
    "Decoder": "decoders",
    "Maximum length": "model_max_length",
    "Stored truncation": "truncation",
    "Stored padding": "padding",
}
# Whether each list has the special tokens or the other added ones.
_TOKEN_LISTS = {"Special tokens": True, "Added tokens": False}
# A setting's label -> its value.
Settings = dict[str, Any]

_MAX_SHOWN = 3
_BEFORE_A_TAG = re.compile(r"(?=\{[%{#])")


def summary(tok: Tokenizer) -> str:
    return f"{type(internals(tok).spec.model).__name__}, vocabulary of {tok.vocab_size:,}"


def side_by_side(toks: list[Tokenizer]) -> list[tuple[str, list[list[Component]]]]:
    """The rows of the Configs tab, each with a cell per tokenizer.

    Two cells read alike only if all their settings are equal: where the summary hides a
    difference, the cells also name the first settings that differ.
    """
    rows = []
    configs = [config_of(tok) for tok in toks]
    for title in configs[0]:
        cells = [config[title] for config in configs]
        if title in _TOKEN_LISTS:
            common = set.intersection(*({line for line, _ in cell} for cell in cells))
            cells = [_shortened(cell, common) for cell in cells]
        alike = defaultdict(list)
        for number, cell in enumerate(cells):
            alike[repr(cell)].append(number)
        for numbers in alike.values():
            peers = [_settings(toks[number], title) for number in numbers if len(numbers) > 1]
            for number, lines in zip(numbers, first_differences(peers), strict=False):
                cells[number] += [("Details", lines)] * bool(lines)
        rows.append((title, cells))
    return [row for row in rows if any(row[1])]


def config_of(tok: Tokenizer) -> dict[str, list[Component]]:
    """A summary for each row, the stages first. Every tokenizer gets the same keys."""
    spec = internals(tok).spec
    length = spec.model_max_length
    return {
        "Normalizer": [_component(stage) for stage in spec.normalizers],
        "Pre-tokenizer": [_component(stage) for stage in spec.pre_tokenizers],
        "Model": [_component(spec.model)],
        "Post-processor": [_component(stage) for stage in spec.post_processors],
        "Decoder": [_component(decoder) for decoder in spec.decoders or ()],
        "Vocabulary": [(counted(tok.vocab_size, "token"), [])],
        "Maximum length": [(f"{length:,}", [])] if length else [],
        "Stored truncation": [_component(spec.truncation)] if spec.truncation else [],
        "Stored padding": [_component(spec.padding)] if spec.padding else [],
        "Chat template": [(name, []) for name in spec.chat_templates],
        "Other settings": [(name, []) for name, value in vars(spec.quirks).items() if value],
        **{
            title: [(line, []) for line in _token_lines(spec, special)]
            for title, special in _TOKEN_LISTS.items()
        },
    }


def _settings(tok: Tokenizer, title: str) -> Settings:
    """All that a row stands for."""
    spec = internals(tok).spec
    if title in _TOKEN_LISTS:
        return {f"has {line}": True for line in _token_lines(spec, _TOKEN_LISTS[title])}
    if title == "Chat template":
        return dict(template_settings(spec.chat_templates))
    return dict(settings_of(getattr(spec, _FIELDS[title]))) if title in _FIELDS else {}


def _token_lines(spec: specs.Spec, special: bool) -> list[str]:
    """The special tokens with their roles, or the other added ones. Each says all its settings."""
    roles: dict[str, list[str]] = {}
    for role, content in sorted(spec.special_tokens.items()) if special else ():
        roles.setdefault(content, []).append(role)
    lines = []
    for token in sorted(spec.added_tokens, key=lambda token: token.id):
        if token.special == special:
            flags = [
                field.name if getattr(token, field.name) else f"not {field.name}"
                for field in dataclasses.fields(token)
                if field.name not in ("id", "content", "special")
                if getattr(token, field.name) != field.default
            ]
            facts = [f"id {token.id}", *roles.pop(token.content, []), *flags]
            lines.append(f"{_spaced(token.content)} ({', '.join(facts)})")
    return lines + [f"{_spaced(token)} ({', '.join(its)})" for token, its in roles.items()]


def _shortened(cell: list[Component], common: set[str]) -> list[Component]:
    """The first few of a list of tokens, starting with those that another tokenizer lacks."""
    if len(cell) <= _MAX_LISTED:
        return cell
    first = sorted(cell, key=lambda component: component[0] in common)[:_MAX_LISTED]
    return [*first, (f"{len(cell) - _MAX_LISTED:,} more", [])]


def _spaced(token: str) -> str:
    return _printable(token).replace(" ", "·")


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _component(stage: Any) -> Component:
    """Options that are off or empty are left out, as are the vocabulary's tables."""
    match stage:
        case specs.NormalForm(form):
            return form, []
        case specs.Template(single, pair):
            return "Template", [_template(parts) for parts in (single, pair) if parts]
    options = [
        field.name if value is True else f"{field.name}: {_value(value)}"
        for field in dataclasses.fields(stage)
        if field.repr
        if (value := getattr(stage, field.name)) is not None
        if value is not False
        if value != "" or field.name == "content"
        if value or value != field.default
    ]
    if isinstance(stage, specs.BPE):
        options.insert(0, counted(len(stage.merges), "merge"))
    if isinstance(stage, specs.Model):
        entries = stage.pieces if isinstance(stage, specs.Unigram) else stage.vocab
        options.insert(0, counted(len(entries), "token"))
    if isinstance(stage, specs.Precompiled):
        options.insert(0, counted(len(stage.charsmap), "byte"))
    return type(stage).__name__, options


def _value(value: object) -> str:
    match value:
        case specs.Pattern(source, "literal"):
            return repr(source)
        case specs.Pattern(source):
            return f"/{_printable(source)}/"
    return repr(value)


def _template(parts: tuple[specs.TemplateText | specs.TemplateToken, ...]) -> str:
    return " ".join(
        (part.sequence if isinstance(part, specs.TemplateText) else part.token)
        + (f":{part.type_id}" if part.type_id else "")
        for part in parts
    )


def first_differences(peers: Sequence[Settings]) -> list[list[str]]:
    """For each peer, its value of the first few settings in which any two of them differ."""
    labels: dict[str, None] = {}
    for a, b in combinations(peers, 2):
        differing = (label for label in a | b if a.get(label, ...) != b.get(label, ...))
        labels |= dict.fromkeys(islice(differing, _MAX_SHOWN))
    return [
        [f"{label}: {repr(peer[label]) if label in peer else 'none'}" for label in labels]
        for peer in peers
    ]


def settings_of(value: Any, label: str = "") -> Iterator[tuple[str, Any]]:
    """Every single value inside `value`, such as `("vocab['a']", 12)` or `("merge 0", 'h e')`."""
    match value:
        case specs.BPE(vocab=vocab, merges=merges) if len(merges):
            yield from settings_of(dataclasses.replace(value, merges=specs.NO_MERGES), label)
            tokens = {id: token for token, id in vocab.items()}
            for place, (left, right, _, rank) in enumerate(merges.rows.tolist()):
                tie = f", rank {rank}" * (rank != place)
                yield f"merge {place}", f"{tokens.get(left)} {tokens.get(right)}{tie}"
        case Mapping():
            for key, item in value.items():
                yield f"{label}[{key!r}]", item
        case frozenset():
            yield from ((f"{label} has {item!r}", True) for item in sorted(value))
        case np.ndarray():
            yield from settings_of(value.tolist(), label)
        case list() | bytes():
            yield from ((f"{label}[{place}]", item) for place, item in enumerate(value))
        case tuple():
            for place, item in enumerate(value):
                yield from settings_of(item, f"{label}[{place}]" * bool(label or len(value) > 1))
        case _ if dataclasses.is_dataclass(value):
            for field in dataclasses.fields(value):
                yield from settings_of(getattr(value, field.name), f"{label} {field.name}".strip())
        case _:
            yield label or "stages", value


def template_settings(templates: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Chat templates tag by tag, since many are one long line."""
    for name, source in templates.items():
        for number, tag in enumerate(_BEFORE_A_TAG.split(source)):
            yield f"{name}, tag {number}", tag
