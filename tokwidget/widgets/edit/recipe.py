"""What an EditView has done to its tokenizer, as JSON data, and the tokenizer that this gives.

A recipe has `edits`, the arguments of `tw.edit`, and the extensions that added missing characters.
An extension is made once, under the edits of its time. Later edits apply to its result, so they
read no corpus. With NFC when the corpus's characters were added, and Lowercase after that:

    edited = tw.edit(tok, normalizer=[NFC])
    edited = tw.extend(edited, corpus)
    edited = tw.edit(edited, normalizer=[NFC, Lowercase])
"""

import functools
import inspect
import json
import pprint
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np

from tokwidget.analysis.repairs import Repair, find_repair
from tokwidget.editing.edit import apply_edits, edit, edited_spec
from tokwidget.editing.edit.side_effects import with_side_effects
from tokwidget.editing.edit.tokens import FLAGS, as_item, as_list
from tokwidget.editing.learning.extend import extend
from tokwidget.editing.learning.train import train
from tokwidget.errors import TokwidgetError
from tokwidget.findings import MEANINGS
from tokwidget.formats.fields import reading
from tokwidget.formats.settings import ROLE_ORDER
from tokwidget.formats.tokenizer_json.stage_lists import ROLES, as_dicts, stage_dicts
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.split_pattern import split_patterns
from tokwidget.widgets.compare.configs import summary
from tokwidget.widgets.edit.figures import CorpusFigures, MeasuredEdit
from tokwidget.widgets.text.requests import TextRequests
from tokwidget.wording import named

Edits = dict[str, Any]
StageDict = dict[str, Any]

BEFORE, AFTER = "Before", "After"
_ARGUMENTS = list(inspect.signature(edit).parameters)[1:]
# For these None or an empty one is no change. For the others, None takes a part away.
_OPTIONAL = ("add", "remove", "rename", "special_tokens", "pattern")
# The edits that decide what the model sees of a text, and so what an extension adds.
_OF_TOKENS = ("add", "remove", "rename", "special_tokens")
_OF_STAGES = ("normalizer", "pre_tokenizer", "pattern")
_LISTED_CHARACTERS = 60
_LINE = 88
# The present result, the one before it for undo, and one that is being tried.
_RECENT_RESULTS = 3
_RECENT_EXTENSIONS = 8


class Extension(TypedDict):
    # Whose missing characters it adds. None stands for the corpus.
    text: str | None
    # The edits that come before it.
    edits: Edits


class Recipe(TypedDict):
    edits: Edits
    extended_by: list[Extension]


class Subject(NamedTuple):
    """What a view was given."""

    tok: Tokenizer
    corpus: Any
    reading: Mapping[str, Any]
    figures: CorpusFigures | None
    # Of "tok" and "corpus", those that were given by a name or a path.
    sources: Mapping[str, str]


def plain_edits(edits: Mapping[str, Any]) -> Edits:
    """The same arguments as JSON data, in the order of the signature."""
    for name in edits.keys() - _ARGUMENTS:
        raise TokwidgetError(f"edit has no argument {name!r}. Choose from {', '.join(_ARGUMENTS)}.")
    plain = {name: edits[name] for name in _ARGUMENTS if edits.get(name, ...) is not ...}
    with reading("edits"):
        plain |= {role: as_dicts(plain[role], role) for role in ROLES if role in plain}
        plain |= {name: as_list(plain[name], name) for name in ("add", "remove") if name in plain}
        plain |= {"add": list(map(as_item, plain["add"]))} if "add" in plain else {}
    idle = [name for name in _OPTIONAL if plain.get(name) in (None, [], {})]
    kept = {name: value for name, value in plain.items() if name not in idle}
    return json.loads(json.dumps(kept, default=_as_json))


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if not hasattr(value, "__index__"):
        raise TypeError(f"edits cannot hold a {type(value).__name__}.")
    return int(value)


def _only(edits: Edits, names: Iterable[str]) -> Edits:
    return {name: edits[name] for name in names if name in edits}


def _token_edits(edits: Edits) -> Edits:
    """With what must be in the same call: a token can go only together with its uses."""
    tokens = _only(edits, _OF_TOKENS)
    if tokens.keys() & {"remove", "rename"}:
        tokens |= _only(edits, ["chat_template"]) | dict.fromkeys(_only(edits, ["post_processor"]))
    return tokens


def extension(text: str | None, edits: Edits) -> Extension:
    return {"text": text, "edits": plain_edits(_only(edits, _OF_STAGES) | _token_edits(edits))}


@dataclass(frozen=True)
class Extended:
    """A tokenizer after some extensions, or after none."""

    given: Tokenizer
    tok: Tokenizer
    # The edits that `tok` has had, and the calls that made it, as source.
    edits: Edits
    calls: tuple[str, ...] = ()
    # Each filter of characters that an extension widened, before and after.
    filters: tuple[tuple[StageDict, StageDict], ...] = ()

    @property
    def variable(self) -> str:
        return "edited" if self.calls else "tok"

    def arguments(self, edits: Edits) -> Edits | None:
        """What `tw.edit` must still do to `tok` for it to have `edits`. None if it cannot."""
        if not self.calls:
            return edits
        tokens, stages = self._further_tokens(edits), self._other_stages(edits)
        if tokens is None or stages is None:
            return None
        rest = edits.keys() - {*_OF_TOKENS, *_OF_STAGES}
        return plain_edits(tokens | stages | _only(edits, rest))

    def _further_tokens(self, edits: Edits) -> Edits | None:
        had, wanted = _token_edits(self.edits), _token_edits(edits)
        had_added, added = had.pop("add", []), wanted.pop("add", [])
        had_roles, roles = (each.pop("special_tokens", {}).items() for each in (had, wanted))
        if had != wanted or added[: len(had_added)] != had_added or not had_roles <= roles:
            return None
        new_roles = dict(role for role in roles if role not in had_roles)
        return {"add": added[len(had_added) :], "special_tokens": new_roles}

    def _other_stages(self, edits: Edits) -> Edits | None:
        own, wanted = internals(self.tok).spec, edited_spec(self.given, _only(edits, _OF_STAGES))
        normalizers = stage_dicts(wanted, "normalizer")
        for narrow, wide in self.filters:
            normalizers = [wide if stage == narrow else stage for stage in normalizers]
        stages: Edits = {}
        if normalizers != stage_dicts(own, "normalizer"):
            stages["normalizer"] = normalizers or None
        if wanted.pre_tokenizers != own.pre_tokenizers:
            stages["pre_tokenizer"] = (
                stage_dicts(internals(self.given).spec, "pre_tokenizer") or None
            )
            stages |= _only(edits, ("pre_tokenizer", "pattern"))
        try:
            # A stage that is given by its type alone cannot be put back once it is gone.
            is_reached = edited_spec(self.tok, stages).pre_tokenizers == wanted.pre_tokenizers
        except TokwidgetError:
            return None
        return stages if is_reached else None

    def narrowed(self, stages: list[StageDict]) -> list[StageDict]:
        """The stages as `edits` names them: with each filter as it was before the extensions."""
        for narrow, wide in reversed(self.filters):
            stages = [narrow if stage == wide else stage for stage in stages]
        return stages

    def further(self, step: Extension, arguments: Edits, subject: Subject) -> "Extended":
        tok, calls, text = self.tok, [*self.calls], step["text"]
        if arguments:
            tok = edit(tok, **arguments)
            calls.append(_call("tw.edit", self.variable, arguments))
        corpus, options = (subject.corpus, subject.reading) if text is None else ([text], {})
        variable, source = "edited" if calls else "tok", "corpus" if text is None else repr([text])
        if internals(tok).spec.lacks_vocabulary:
            result = train(corpus, like=tok, **options)
            calls.append(_call("tw.train", f"{source}, like={variable}", options))
        else:
            result = extend(tok, corpus, **options)
            calls.append(_call("tw.extend", f"{variable}, {source}", options))
        old, new = (stage_dicts(internals(each).spec, "normalizer") for each in (tok, result))
        filters = [(a, b) for a, b in zip(old, new, strict=False) if a != b]
        return Extended(self.given, result, step["edits"], (*calls,), (*self.filters, *filters))


class EditResults:
    """Builds what a recipe gives, and keeps the recent results and extensions."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._result = functools.lru_cache(_RECENT_RESULTS)(self._build)
        self._extended = functools.lru_cache(_RECENT_EXTENSIONS)(self._extend)

    def of(self, edits: Edits, extended_by: list[Extension]) -> "EditResult":
        return self._result(json.dumps([plain_edits(edits), extended_by]))

    def start_for(self, edits: Edits, steps: list[Extension]) -> tuple[Extended, Edits]:
        """The extended tokenizer, and what `tw.edit` must do to it.

        Where the edits take back what no edit can, the extensions are made again: with the present
        edits of tokens and, if that is not enough, with the stages that the tokenizer came with.
        """
        attempts = [steps]
        for kept in (_OF_STAGES, ()):
            tokens = _token_edits(edits)
            attempts.append([extension(s["text"], _only(s["edits"], kept) | tokens) for s in steps])
        for attempt in attempts:
            start = self._extended(json.dumps(attempt))
            if (arguments := start.arguments(edits)) is not None:
                return start, arguments
        raise TokwidgetError("These stages cannot follow the added characters. Undo the adding.")

    def clear(self) -> None:
        self._result.cache_clear()
        self._extended.cache_clear()

    def _extend(self, key: str) -> Extended:
        if not (steps := json.loads(key)):
            return Extended(self.subject.tok, self.subject.tok, {})
        start, arguments = self.start_for(steps[-1]["edits"], steps[:-1])
        return start.further(steps[-1], arguments, self.subject)

    def _build(self, key: str) -> "EditResult":
        edits, extended_by = json.loads(key)
        recipe: Recipe = {"edits": edits, "extended_by": extended_by}
        return EditResult(self.subject, recipe, *self.start_for(edits, extended_by))


class EditResult:
    """The text shows at once. The notes and the corpus's figures are worked out when asked for."""

    def __init__(self, subject: Subject, recipe: Recipe, start: Extended, arguments: Edits) -> None:
        self._subject, self.recipe, self.start, self._arguments = subject, recipe, start, arguments
        self._ends_in_edit = bool(arguments or not start.calls)
        self._quick = apply_edits(start.tok, arguments) if self._ends_in_edit else start.tok
        self.texts = TextRequests({BEFORE: subject.tok, AFTER: self._quick})
        self._can_add: dict[frozenset[str], bool] = {}

    @cached_property
    def tokenizer(self) -> Tokenizer:
        if not self._ends_in_edit:
            return self._quick
        return with_side_effects(self.start.tok, self._quick, self._arguments)

    def code(self, is_for_page: bool) -> str:
        """A page is passed on to others, so it holds no absolute path."""
        reads_corpus = any(step["text"] is None for step in self.recipe["extended_by"])
        lines = ["import tokwidget as tw", ""]
        for name in ["tok", "corpus"][: 1 + reads_corpus]:
            source = self._subject.sources.get(name)
            if source is None or (is_for_page and Path(source).is_absolute()):
                lines.append(f"# {name}: {MEANINGS[name]}")
            else:
                lines.append(
                    f"tok = tw.load({source!r})" if name == "tok" else f"{name} = {source!r}"
                )
        last = [_call("tw.edit", self.start.variable, self._arguments)] * self._ends_in_edit
        return "\n".join([*lines, *(f"edited = {call}" for call in (*self.start.calls, *last)), ""])

    @cached_property
    def parts(self) -> dict[str, Any]:
        """What the forms show. `Parts`, in js/src/edit/session.ts, says what these are."""
        source = internals(self._quick).spec
        patterns = [pattern.source for pattern in split_patterns(source).values()]
        return {
            "recipe": self.recipe,
            "model": summary(self._quick),
            "stages": {role: stage_dicts(source, role) for role in ROLES},
            "pattern": patterns[0] if len(patterns) == 1 else None,
            "added": [
                {"id": t.id, "content": t.content, "flags": [f for f in FLAGS if getattr(t, f)]}
                for t in sorted(source.added_tokens, key=lambda token: token.id)
            ],
            "roles": {**dict.fromkeys(ROLE_ORDER), **source.special_tokens},
            "limit": source.model_max_length,
            "template": self._quick.chat_template,
            "code": self.code(is_for_page=True),
        }

    @cached_property
    def measured(self) -> MeasuredEdit:
        figures = self._subject.figures
        return figures.of(self._quick) if figures else MeasuredEdit(None, [], [])

    def losses(self, text: str) -> dict[str, Any]:
        """`Losses`, in js/src/edit/session.ts, says what these are."""
        lost, repair, figures = self.lost(text), self.repair(text), self._subject.figures
        return {
            "count": len(lost),
            "characters": [(c, named(c)) for c in lost[:_LISTED_CHARACTERS]],
            "addedBy": repair.then if repair and self._adding_helps(text, repair) else None,
            "droppedBy": repair.stages if repair else [],
            "addsAfterChange": bool(repair and repair.then),
            "isRestUnread": bool(figures and not figures.is_whole and not self.has_read(None)),
        }

    def lost(self, text: str) -> list[str]:
        """The characters that the text or the corpus loses."""
        try:
            places = np.flatnonzero(self.texts.tokenized(AFTER, text, True).trace.lost).tolist()
        except TokwidgetError:
            # The tokenizer's row shows the error.
            places = []
        return list(dict.fromkeys([*(text[at] for at in places), *self.measured.lost]))

    def repair(self, text: str) -> Repair | None:
        """What ends the loss of the text and the corpus."""
        return find_repair(self._quick, self._tried(text))

    def lacks_tokens_for(self, text: str) -> bool:
        repair = find_repair(self._quick, text)
        return bool(repair and repair.then) and not self.has_read(text)

    def has_read(self, text: str | None) -> bool:
        """Whether an extension has read the text, or else the corpus, under the present stages."""
        stages = _only(self.recipe["edits"], _OF_STAGES)
        steps = self.recipe["extended_by"]
        return any((s["text"], _only(s["edits"], _OF_STAGES)) == (text, stages) for s in steps)

    def _tried(self, text: str) -> str:
        # A character may be lost only beside another, so texts are tried as they stand.
        return " ".join([text, *self.measured.lossy_texts, *self.lost(text)])

    def _adding_helps(self, text: str, repair: Repair) -> bool:
        is_corpus_read = self._subject.figures is None or self.has_read(None)
        if not repair.then or (is_corpus_read and not self.lacks_tokens_for(text)):
            return False
        if not repair.edits or repair.then == "train":
            return True
        # The tokens may be missing only once a stage no longer drops their characters.
        if (lost := frozenset(self.lost(text))) not in self._can_add:
            tried = self._tried(text)
            trial = extend(self._quick, [tried])
            self._can_add[lost] = _loss(trial, tried) < _loss(self._quick, tried)
        return self._can_add[lost]


def _loss(tok: Tokenizer, text: str) -> float:
    try:
        return int(internals(tok).pipeline.trace(text).lost.sum())
    except TokwidgetError:
        # The model has no unknown token for what it lacks.
        return np.inf


def _call(function: str, positional: str, keywords: Mapping[str, Any]) -> str:
    """On one line if it fits, and else with an argument on each. Values are literals."""
    arguments = [positional, *(f"{name}={value!r}" for name, value in keywords.items())]
    if len(line := f"{function}({', '.join(arguments)})") <= _LINE - len("edited = "):
        return line
    lines = [f"{function}(", f"    {positional},"]
    for name, value in keywords.items():
        start = f"    {name}="
        text = pprint.pformat(value, width=_LINE - len(start), sort_dicts=False)
        text = _pattern(value) if name == "pattern" else text.replace("\n", "\n" + " " * len(start))
        lines.append(f"{start}{text},")
    return "\n".join([*lines, ")"])


def _pattern(source: str) -> str:
    """On one line, and as a raw string where that says the same."""
    can_be_raw = source.isprintable() and '"' not in source and not source.endswith("\\")
    return f'r"{source}"' if can_be_raw else repr(source)
