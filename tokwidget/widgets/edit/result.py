"""The tokenizer that a recipe gives, and all that the page shows of it."""

import pprint
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tokwidget.analysis.repairs import Repair, find_repair
from tokwidget.editing.edit import apply_edits
from tokwidget.editing.edit.side_effects import with_side_effects
from tokwidget.editing.edit.tokens import FLAGS
from tokwidget.editing.learning.extend import extend
from tokwidget.editing.learning.train import train
from tokwidget.errors import TokwidgetError
from tokwidget.formats.settings import ROLE_ORDER
from tokwidget.formats.tokenizer_json.stage_lists import ROLES, stage_dicts
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.split_pattern import split_patterns
from tokwidget.widgets.compare.configs import summary
from tokwidget.widgets.edit.figures import CorpusFigures
from tokwidget.widgets.edit.recipe import Recipe
from tokwidget.widgets.text.requests import TextRequests
from tokwidget.wording import named

BEFORE, AFTER = "Before", "After"
_LISTED_CHARACTERS = 60
_LINE = 88


class Subject(NamedTuple):
    """What a view was given."""

    tok: Tokenizer
    corpus: Any
    reading: Mapping[str, Any]
    figures: CorpusFigures | None


class Result:
    """The text shows at once. The notes and the corpus's figures are worked out when asked for."""

    def __init__(self, subject: Subject, recipe: Recipe) -> None:
        self._subject, self._recipe = subject, recipe
        self._edited = apply_edits(subject.tok, recipe["edits"])
        self._quick = self._extended(self._edited)
        self.texts = TextRequests({BEFORE: subject.tok, AFTER: self._quick})

    @cached_property
    def tokenizer(self) -> Tokenizer:
        noted = with_side_effects(self._subject.tok, self._edited, self._recipe["edits"])
        return self._extended(noted)

    @cached_property
    def code(self) -> str:
        lines = ["edited = " + _call("tw.edit", "tok", self._recipe["edits"])]
        for builds, text in self._extensions():
            corpus, options = ("corpus", self._subject.reading) if text is None else ([text], {})
            if builds:
                lines.append("edited = " + _call("tw.train", f"{corpus}, like=edited", options))
            else:
                lines.append("edited = " + _call("tw.extend", f"edited, {corpus}", options))
        return "\n".join(["import tokwidget as tw", "", *lines]) + "\n"

    @cached_property
    def parts(self) -> dict[str, Any]:
        """What the forms show. `Parts`, in js/src/edit/data.ts, says what these are."""
        source = internals(self._edited).spec
        patterns = [pattern.source for pattern in split_patterns(source).values()]
        return {
            "recipe": self._recipe,
            "model": summary(self._quick),
            "stages": {role: stage_dicts(source, role) for role in ROLES},
            "pattern": patterns[0] if len(patterns) == 1 else None,
            "added": [
                {"id": t.id, "content": t.content, "flags": [f for f in FLAGS if getattr(t, f)]}
                for t in sorted(source.added_tokens, key=lambda token: token.id)
            ],
            "roles": {**dict.fromkeys(ROLE_ORDER), **source.special_tokens},
            "limit": source.model_max_length,
            "template": self._edited.chat_template,
            "code": self.code,
        }

    @cached_property
    def figures(self) -> dict[str, Any] | None:
        try:
            return self._subject.figures.of(self._quick) if self._subject.figures else None
        except TokwidgetError as error:
            return {"columns": [], "rows": [], "remarks": [str(error)], "lost": []}

    def notes(self) -> list[str]:
        return self.tokenizer.notes

    def losses(self, text: str) -> dict[str, Any]:
        """`Losses`, in js/src/edit/data.ts, says what these are."""
        lost, repair = self._lost_anywhere(text), self.repair(text)
        return {
            "count": len(lost),
            "characters": [(c, named(c)) for c in lost[:_LISTED_CHARACTERS]],
            "addedBy": repair and repair.then,
            "droppedBy": repair.stages if repair else [],
        }

    def repair(self, text: str) -> Repair | None:
        # A stage may drop a character only beside another, so the text is tried as it stands.
        tried = " ".join([text, *self._lost_anywhere(text)])
        now = find_repair(self._quick, tried)
        if now and now.edits and self._quick is not self._edited:
            # The edits apply before the extension, which may have widened a stage.
            return (find_repair(self._edited, tried) or now)._replace(then=now.then)
        return now

    def _lost_anywhere(self, text: str) -> list[str]:
        in_corpus = self.figures["lost"] if self.figures else []
        return list(dict.fromkeys([*self.lost_in(text), *in_corpus]))

    def lost_in(self, text: str) -> list[str]:
        try:
            is_lost = self.texts.tokenized(AFTER, text, True).trace.lost
        except TokwidgetError:
            # The tokenizer's row shows the error.
            return []
        return list(dict.fromkeys(text[at] for at in np.flatnonzero(is_lost).tolist()))

    def _extended(self, tok: Tokenizer) -> Tokenizer:
        subject = self._subject
        for builds, text in self._extensions():
            corpus, options = (subject.corpus, subject.reading) if text is None else ([text], {})
            tok = train(corpus, like=tok, **options) if builds else extend(tok, corpus, **options)
        return tok

    def _extensions(self) -> list[tuple[bool, str | None]]:
        """Each text, and whether it builds the vocabulary because the files have none."""
        lacks = internals(self._edited).spec.lacks_vocabulary
        return [(lacks and not n, text) for n, text in enumerate(self._recipe["extended_by"])]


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
