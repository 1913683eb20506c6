"""Which stage is the cause when a character is dropped, changed or made unknown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tokwidget import spec
from tokwidget.pipeline.output.results import Fate, StageText, Trace
from tokwidget.pipeline.steps.stages import normalize, normalizer_stage
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.pre_tokenized import PreTokenized
from tokwidget.tokenizer import Tokenizer, internals


class Change(NamedTuple):
    stage: StageText
    result: str


def dropping_stages(text: str, trace: Trace) -> dict[int, list[int]]:
    """By position in `trace.stages`, where the text has the characters that the stage drops.

    One past the last stage is the model. If a normalizer turns a character into a space, which a
    later stage drops, the normalizer is the cause.
    """
    positions = np.flatnonzero((trace.fates == Fate.DROPPED) & ~trace.is_space)
    blanked = made_whitespace(trace, (text[at] for at in positions.tolist()))
    indexes = {id(stage): index for index, stage in enumerate(trace.stages)}
    found = defaultdict(list)
    for at, index in zip(positions.tolist(), trace.dropped_by[positions].tolist(), strict=True):
        found[indexes[id(blanked[text[at]].stage)] if text[at] in blanked else index].append(at)
    return dict(sorted(found.items()))


def changing_stages(text: str, trace: Trace, characters: Iterable[str]) -> dict[int, set[str]]:
    """By position in `trace.stages`, those of the characters that the stage is first to change."""
    wanted, found = set(characters), defaultdict(set)
    positions = np.flatnonzero(trace.changed_by >= 0)
    for at, index in zip(positions.tolist(), trace.changed_by[positions].tolist(), strict=True):
        if text[at] in wanted:
            found[index].add(text[at])
    return dict(sorted(found.items()))


def made_unknown(tok: Tokenizer, trace: Trace, lost: Iterable[str]) -> dict[str, Change]:
    """The lost texts that the model knows as written, and the normalizer that made them unknown."""
    texts = list(dict.fromkeys(lost))
    if not texts or internals(tok).vocabulary.spelling.byte_level:
        return {}
    texts = [text for text, is_known in zip(texts, _are_known(tok, texts), strict=True) if is_known]
    changes: dict[str, Change] = {}
    for stage, results in _after_each_normalizer(trace, texts):
        for text, result, is_known in zip(texts, results, _are_known(tok, results), strict=True):
            if result and not is_known:
                changes.setdefault(text, Change(stage, result))
    return changes


def made_whitespace(trace: Trace, dropped: Iterable[str]) -> dict[str, Change]:
    """The dropped characters that were whitespace by the time they went."""
    characters = list(dict.fromkeys(dropped))
    changes: dict[str, Change] = {}
    for stage, results in _after_each_normalizer(trace, characters):
        for character, result in zip(characters, results, strict=True):
            if result != character and result.isspace():
                changes.setdefault(character, Change(stage, result))
    return changes


def _after_each_normalizer(trace: Trace, texts: list[str]) -> Iterator[tuple[StageText, list[str]]]:
    for stage in trace.stages if texts else ():
        if isinstance(stage.component, spec.Normalizer) and stage.role == "normalizer":
            texts = normalize([normalizer_stage(stage.component)], texts)
            yield stage, texts


def _are_known(tok: Tokenizer, words: list[str]) -> list[bool]:
    model = internals(tok).pipeline.model
    out = model.encode(PreTokenized(Batch.from_strings(words)))
    is_unknown = (out.ids < 0) | (out.ids == model.unk_id)
    unknown_before = np.append(0, np.cumsum(is_unknown))[out.first]
    return ((np.diff(unknown_before) == 0) & ~out.lossy).tolist()
