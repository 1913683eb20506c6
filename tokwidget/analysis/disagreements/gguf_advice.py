"""Finds the value of `tokenizer.ggml.pre` under which a GGUF would agree with the other side."""

from collections.abc import Iterator
from contextlib import suppress

from tokwidget.analysis.disagreements.pair import TokenizerPair
from tokwidget.errors import TokwidgetError
from tokwidget.formats.gguf.bpe import under_other_names
from tokwidget.pipeline.models.base import Model
from tokwidget.pipeline.output.results import StageText
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.differences import HARD_CASES
from tokwidget.tokenizer.internal import Internals


def pre_tokenizer_advice(pair: TokenizerPair, differing: list[str]) -> Iterator[str]:
    """Each name is tried on the hard cases, and on these texts on which the two differ."""
    for gguf, other in ((pair.a, pair.b), (pair.b, pair.a)):
        if not differing or not any(under_other_names(internals(gguf).spec)):
            continue
        texts = _without_other_causes(gguf, other, [*differing, *HARD_CASES])
        if not (now := int(pair.differ_within(texts).sum())):
            continue
        trials = dict(_trials(gguf))
        pairs = (TokenizerPair(trial, other, False, pair.by_tokens) for trial in trials.values())
        counts = [int(each.differ_within(texts).sum()) for each in pairs]
        if (least := min(counts)) >= now:
            continue
        # A vocabulary may not show a difference between two patterns, as Qwen's does not in digits.
        tied = [name for name, count in zip(trials, counts, strict=True) if count == least]
        best = min(tied, key=lambda name: _unlikeness(trials[name], other))
        outcome = f"differ on {least:,} of the" if least else "agree on all"
        yield (
            f"With tokenizer.ggml.pre = {best!r} in {gguf.name}, the two would {outcome} "
            f"{len(texts):,} texts tried, where they now differ on {now:,}. That leaves aside "
            "any difference in the normalizer or the added tokens."
        )


def _without_other_causes(gguf: Tokenizer, other: Tokenizer, texts: list[str]) -> list[str]:
    """Normalized already, and without the added tokens that only one side finds."""
    added = [{t.content for t in internals(tok).spec.added_tokens} for tok in (gguf, other)]
    disputed = added[0] ^ added[1]
    normalized = dict.fromkeys(map(internals(other).pipeline.normalize, texts))
    return [text for text in normalized if not any(token in text for token in disputed)]


def _unlikeness(a: Tokenizer, b: Tokenizer) -> tuple[int, bool]:
    """The boundaries that only one makes in the hard cases, and if only one ignores merges."""

    def starts(tok: Tokenizer) -> set[int]:
        stages: list[StageText] = []
        # The stages are kept before the model runs, which may lack an unknown token.
        with suppress(TokwidgetError):
            internals(tok).pipeline.tokenize(" ".join(HARD_CASES), stages)
        return {pre_token.start for pre_token in stages[-1].pre_tokens}

    whole = [getattr(internals(tok).spec.model, "ignore_merges", False) for tok in (a, b)]
    return len(starts(a) ^ starts(b)), whole[0] != whole[1]


def _trials(gguf: Tokenizer) -> Iterator[tuple[str, Tokenizer]]:
    # A model is slow to build, and a name decides only its `ignore_merges`.
    models: dict[bool, Model] = {}
    for name, spec in under_other_names(internals(gguf).spec):
        ignores_merges = getattr(spec.model, "ignore_merges", False)
        parts = Internals(spec, models.get(ignores_merges))
        models[ignores_merges] = parts.pipeline.model
        yield name, Tokenizer(parts)
