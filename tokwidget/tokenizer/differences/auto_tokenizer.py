"""The note at loading on a text to which AutoTokenizer gives other ids than the folder's files."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.formats.classes.catalog import RELEASE
from tokwidget.pipeline.models.unigram import UnigramModel
from tokwidget.tokenizer.differences import probes
from tokwidget.tokenizer.differences.shrinking import shrink
from tokwidget.tokenizer.internal import Internals

_SAMPLED_TOKENS = 1000
_PLAIN_ADDED_TOKENS = 3
_WORDS_PER_PROBE = 50
_SHOWN_CHARACTERS = 20
_SHOWN_IDS = 12


def describe_difference(own: Internals, auto: spec.Spec) -> Finding | None:
    """A note with an example. None if the two are described alike, or agree on every probe."""
    changed = _changed_parts(own.spec, auto)
    if not changed:
        return None
    built, model = own.pipeline.model, None
    if changed == {"scores"} and isinstance(auto.model, spec.Unigram):
        assert isinstance(built, UnigramModel)
        model = built.rescored(auto.model)
    try:
        other = Internals(replace(auto, decoders=None), model)
    except TokwidgetError:
        # transformers cannot build it either.
        return None

    # Text by text, since the bulk encoder would have to be compiled for this alone.
    def differ(texts: Sequence[str]) -> list[bool]:
        return [_ids(own, text) != _ids(other, text) for text in texts]

    text = next((text for text in _sample(own, auto, changed) if differ([text])[0]), None)
    if text is None:
        return None
    if len(text) > _SHOWN_CHARACTERS:
        (text,) = shrink([text], differ)
    example = (
        f"{text!r} is {_shown(_ids(own, text))} here, and {_shown(_ids(other, text))} there. "
        "Load with `as_transformers=True` to get its ids."
    )
    if changed == {"scores"}:
        # Tied paths have the same tokens in another order, so no count is in doubt.
        return spec.note(
            "ties", f"AutoTokenizer of {RELEASE} breaks ties otherwise in rare texts: {example}"
        )
    return spec.note(
        "auto_tokenizer", f"AutoTokenizer of {RELEASE} gives other ids for some texts: {example}"
    )


def _changed_parts(own: spec.Spec, auto: spec.Spec) -> set[str]:
    if type(own.model) is not type(auto.model) or _stages(own) != _stages(auto):
        return {"stages", "scores"}
    theirs = vars(auto.model)
    return {name for name, value in vars(own.model).items() if not _equal(value, theirs[name])}


def _equal(own: Any, other: Any) -> bool:
    same = np.array_equal if isinstance(own, np.ndarray) else operator.eq
    return own is other or bool(same(own, other))


def _stages(tokenizer: spec.Spec) -> tuple[object, ...]:
    """What decides the ids of one text, apart from the model."""
    templates = [step for step in tokenizer.post_processors if isinstance(step, spec.Template)]
    layouts = [[getattr(part, "id", None) for part in step.single] for step in templates]
    return (
        _matched(tokenizer),
        tokenizer.normalizers,
        tokenizer.pre_tokenizers,
        [layout for layout in layouts if layout != [None]],
    )


def _matched(tokenizer: spec.Spec) -> set[spec.AddedToken]:
    return {replace(token, special=False) for token in tokenizer.added_tokens if token.matched}


def _sample(own: Internals, auto: spec.Spec, changed: set[str]) -> Iterator[str]:
    """Few enough probes for every load. Words are joined, since each call has a fixed cost."""
    if changed != {"scores"}:
        yield from probes.HARD_CASES
        disputed = sorted(_matched(own.spec) ^ _matched(auto), key=lambda token: token.id)
        for token in (*own.spec.added_tokens[:_PLAIN_ADDED_TOKENS], *disputed[:_SAMPLED_TOKENS]):
            yield from probes.around_added_tokens([token])
        # A small vocabulary shows a difference only on its own words.
        step = len(own.vocabulary.tokens) // _SAMPLED_TOKENS + 1
        words = [text.strip()[:_SHOWN_CHARACTERS] for text in probes.token_texts(own, step)]
        words += [*map(str.upper, words), *(word * 2 for word in words)]
        for start in range(0, len(words), _WORDS_PER_PROBE):
            yield " ".join(words[start : start + _WORDS_PER_PROBE])
    if "scores" in changed:
        yield from map(" ".join, probes.tied_words(own.spec.model))


def _ids(parts: Internals, text: str) -> list[int] | None:
    try:
        return parts.finish(parts.pipeline.tokenize(text)).ids
    except TokwidgetError:
        return None


def _shown(ids: list[int] | None) -> str:
    if ids is None:
        return "an error"
    return f"[{', '.join(map(str, ids[:_SHOWN_IDS]))}{', …' * (len(ids) > _SHOWN_IDS)}]"
