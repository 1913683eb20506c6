"""The call of `tw.edit` or `tw.extend` that removes the cause of a finding, as Python source."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np

from tokwidget import spec
from tokwidget.analysis.stage_causes import changing_stages, dropping_stages
from tokwidget.errors import TokwidgetError
from tokwidget.formats.tokenizer_json.stage_lists import ROLES, stage_dicts
from tokwidget.pipeline.output.results import Fate, Trace
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.internal import Internals
from tokwidget.tokenizer.split_pattern import split_patterns, with_pattern
from tokwidget.vocabulary.character_filter import find_filter
from tokwidget.wording import literal, stage_label

_MAX_LITERAL = 80
# Any other escape is matched too, so that `\[` opens no class.
_CLASS_OR_LETTER = re.compile(r"\[(?:\\.|[^]\\])+\]|\\p\{L\}|\\.")
_BERT_OPTIONS = ("lowercase", "strip_accents", "clean_text", "handle_chinese_chars")

Stage = spec.Normalizer | spec.PreTokenizer


class Repair(NamedTuple):
    # The arguments of `tw.edit`. Empty if the vocabulary is all that must change.
    edits: dict[str, Any]
    # What then adds the missing tokens: "extend", or "train" if the files have no vocabulary.
    then: Literal["extend", "train"] | None = None
    # The stages that the edits change or remove, as a sentence names them.
    stages: tuple[str, ...] = ()
    # The tokenizer after edits that change how a text is cut, to try other text on.
    edited: Internals | None = None

    @property
    def cause(self) -> str:
        if self.stages:
            return f"text is dropped by the {' and the '.join(self.stages)}"
        return "the vocabulary " + ("is missing" if self.then == "train" else "lacks characters")

    def call(self, corpus: str = "corpus") -> str:
        """Such as `tw.extend(tw.edit(tok, normalizer=None), corpus)`. `corpus` is Python source."""
        tok = "tok"
        if self.edits:
            arguments = (f"{name}={literal(value)}" for name, value in self.edits.items())
            tok = f"tw.edit({tok}, {', '.join(arguments)})"
        if self.then == "train":
            return f"tw.train({corpus}, like={tok})"
        return f"tw.extend({tok}, {corpus})" if self.then else tok


def without_new_loss(repair: Repair, tok: Tokenizer, text: str) -> Repair | None:
    """The repair, made to add tokens if `text` would lose more by it. None if that is no help."""
    if repair.edited is None:
        return repair
    adding = repair._replace(then=_adding(tok))
    try:
        after = repair.edited.pipeline.trace(text, stages=True)
        newly = np.flatnonzero(after.lost & ~internals(tok).pipeline.trace(text).lost)
    except TokwidgetError:
        return adding
    if not len(newly):
        return repair
    lacking = np.flatnonzero(after.fates == Fate.UNKNOWN)
    by_model = np.flatnonzero(after.dropped_by == len(after.stages))
    return adding if np.isin(newly, np.append(lacking, by_model)).all() else None


def _adding(tok: Tokenizer) -> Literal["extend", "train"]:
    return "train" if internals(tok).spec.lacks_vocabulary else "extend"


def corpus_source(text: str, words: Iterable[str] = ()) -> str:
    """A corpus as source: the text; if that is long, these words of it; or else the name `text`."""
    for shown in (text, " ".join(words)):
        if 0 < len(shown) <= _MAX_LITERAL:
            return literal([shown])
    return "[text]"


def stages_argument(tokenizer: spec.Spec, role: str) -> Any:
    """The argument of `tw.edit` that gives the stages which `tokenizer` has in this role."""
    stages = stage_dicts(tokenizer, role)
    return stages if len(stages) > 1 else next(iter(stages), None)


def find_repair(
    tok: Tokenizer, text: str, characters: Iterable[str] | None = None, *, changes: bool = False
) -> Repair | None:
    """The least change after which `text` loses nothing. None if no edit helps, or none is needed.

    Each stage that drops text gets milder options, or is removed if none will do. Every step is
    tried on the text. What is lost after that, the vocabulary lacks.

    Args:
        characters: Only the loss of these is to be repaired.
        changes: The stages that change those characters are to stop as well.
    """
    wanted = set(text if characters is None else characters)
    labels: list[str] = []
    edits: dict[str, Any] = {}
    edited = None
    try:
        first = trial = _Trial.run(internals(tok), text, wanted, changes)
        while trial.harmful:
            index = min(trial.harmful)
            stage = trial.trace.stages[index]
            assert stage.component
            start = trial
            for milder in [*_milder(stage.component), None]:
                trial = _Trial.run(start.with_stage(index, milder), text, wanted, changes)
                if index not in trial.harmful:
                    break
            labels.append(stage_label(stage))
            edits[stage.role] = stages_argument(trial.parts.spec, stage.role)
            edited = trial.parts
        lost, was_lost = _lost_by_model(trial.trace), first.trace.lost
        lacks_tokens = any(text[at] in wanted or not was_lost[at] for at in lost)
        lacks_tokens |= characters is None and -1 in trial.trace.ids
    except TokwidgetError:
        # The model has no unknown token for what it lacks.
        lacks_tokens = True
    then = _adding(tok) if lacks_tokens else None
    return Repair(edits, then, tuple(dict.fromkeys(labels)), edited) if edits or then else None


def _lost_by_model(trace: Trace) -> list[int]:
    """The lost positions, but for a typed `<unk>`, which no new token would change."""
    lost = trace.lost
    for pre_token in trace.stages[-1].pre_tokens:
        if pre_token.added_id is not None:
            lost[pre_token.start : pre_token.end] = False
    return np.flatnonzero(lost).tolist()


def marks_repair(tok: Tokenizer, text: str) -> Repair | None:
    """The pattern with `\\p{M}` beside each `\\p{L}`, if that splits the text less."""
    parts = internals(tok)
    found = split_patterns(parts.spec)
    if len(found) != 1:
        return None
    (old,) = found.values()
    new = _CLASS_OR_LETTER.sub(_with_marks, old.source)
    if new == old.source or r"\p{M}" in old.source:
        return None
    trial = parts.with_stages(pre_tokenizers=with_pattern(parts.spec, new).pre_tokenizers)
    before, after = (
        len(each.pipeline.trace(text, stages=True).stages[-1].pre_tokens) for each in (parts, trial)
    )
    return Repair({"pattern": new}, edited=trial) if after < before else None


def _with_marks(found: re.Match[str]) -> str:
    inside = found[0].replace(r"\p{L}", r"\p{L}\p{M}")
    return f"[{inside}]" if found[0] == r"\p{L}" else inside


class _Trial(NamedTuple):
    """The text under one choice of stages."""

    parts: Internals
    trace: Trace
    # The positions in `trace.stages` of those that still drop, or change, the wanted characters.
    harmful: set[int]

    @classmethod
    def run(cls, parts: Internals, text: str, wanted: set[str], changes: bool) -> "_Trial":
        trace = parts.pipeline.trace(text, stages=True)
        dropping = dropping_stages(text, trace).items()
        harmful = {index for index, at in dropping if any(text[k] in wanted for k in at)}
        # An unknown word hides that a normalizer took a mark from it first.
        for at in np.flatnonzero((trace.fates == Fate.UNKNOWN) & (trace.dropped_by > 0)).tolist():
            if text[at] in wanted and trace.dropped_by[at] <= len(parts.spec.normalizers):
                harmful.add(int(trace.dropped_by[at]))
        if changes:
            harmful.update(changing_stages(text, trace, wanted))
        editable = {index for index, stage in enumerate(trace.stages) if stage.component}
        # `tw.extend` widens this one. The normalizers come after one stage for added tokens.
        if vocabulary_filter := find_filter(parts.spec):
            editable.remove(vocabulary_filter.position + 1)
        return cls(parts, trace, harmful & editable)

    def with_stage(self, index: int, stage: Stage | None) -> Internals:
        """With `stage` in place of `trace.stages[index]`, or with none there."""
        role = self.trace.stages[index].role
        position = sum(earlier.role == role for earlier in self.trace.stages[:index])
        field = ROLES[role][0]
        stages = list(getattr(self.parts.spec, field))
        stages[position : position + 1] = [stage] if stage else []
        return self.parts.with_stages(**{field: tuple(stages)})


def _milder(stage: Stage) -> Iterator[Stage]:
    """What could stand in the stage's place and do less to a text, the closest first."""
    match stage:
        case spec.BertNormalizer():
            on = [option for option in _BERT_OPTIONS if getattr(stage, option)]
            for count in range(1, len(on)):
                for options in combinations(on, count):
                    yield replace(stage, **dict.fromkeys(options, False))
        case spec.Split(behavior="Removed") | spec.Punctuation(behavior="Removed"):
            yield replace(stage, behavior="Isolated")
        case spec.CharDelimiterSplit(delimiter):
            yield spec.Split(spec.Pattern(delimiter, "literal"))
        case spec.Precompiled():
            yield from (spec.NormalForm("NFKC"), spec.NormalForm("NFC"))
        case spec.NormalForm("NFKC" | "NFKD" as form):
            yield spec.NormalForm("NFC" if form == "NFKC" else "NFD")
