"""A spec's stages before the model, in the order in which they run."""

from typing import Literal, NamedTuple

from tokwidget import spec
from tokwidget.pipeline.models import Model
from tokwidget.pipeline.steps.added_tokens import (
    ExtractAddedTokens,
    ExtractLeadingCode,
    rounds_by_length,
)
from tokwidget.pipeline.steps.normalizers import normalizer_steps
from tokwidget.pipeline.steps.pre_tokenizers import pre_tokenizer_steps
from tokwidget.pipeline.steps.rewriting import MapChars
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.pre_tokenized import PreTokenized, Step


class Stage(NamedTuple):
    role: Literal["added_tokens", "normalizer", "pre_tokenizer"]
    name: str
    component: spec.Normalizer | spec.PreTokenizer | None
    steps: list[Step]


def build_stages(source: spec.Spec, unk_id: int | None) -> tuple[list[Stage], dict[int, str]]:
    """The stages, and by id the added tokens as they are matched and decoded."""
    normalizers = list(map(normalizer_stage, source.normalizers))
    rewritten = [t for t in source.added_tokens if t.normalized and not t.verbatim]
    spellings = {token: token.content for token in source.added_tokens}
    spellings.update(
        zip(rewritten, normalize(normalizers, [t.content for t in rewritten]), strict=True)
    )

    def extract_added(normalized: bool) -> list[Step]:
        tokens = [t for t in source.added_tokens if t.matched and t.normalized == normalized]
        by_length = source.quirks.longest_added_first
        return [
            ExtractAddedTokens(some, [spellings[t] for t in some], unk_id, as_llama_cpp=by_length)
            for some in (rounds_by_length(tokens) if by_length else [tokens])
            if some
        ]

    stages = [Stage("added_tokens", "Added tokens", None, extract_added(False)), *normalizers]
    if source.quirks.leading_codes:
        stages[0].steps.append(ExtractLeadingCode(source, unk_id))
    if second_pass := extract_added(True):
        stages.append(Stage("added_tokens", "Normalized added tokens", None, second_pass))
    for component in source.pre_tokenizers:
        stages.append(
            Stage("pre_tokenizer", _name(component), component, pre_tokenizer_steps(component))
        )
    return stages, {token.id: spelling for token, spelling in spellings.items()}


def must_follow_openings(stages: list[Stage]) -> bool:
    """Whether a step asks which pre-tokens open their document after the text was rewritten."""
    steps = [step for stage in stages for step in stage.steps]
    return any(
        step.needs_openings and any(earlier.rewrites for earlier in steps[:k])
        for k, step in enumerate(steps)
    )


def fold_last_step(steps: list[Step], model: Model) -> tuple[list[Step], Model]:
    """The same work in a step less, if the model can do the last one as it reads."""
    respelling = steps[-1].one_for_one() if steps and isinstance(steps[-1], MapChars) else None
    twin = model.respelling(respelling) if respelling else None
    return (steps[:-1], twin) if twin else (steps, model)


def normalizer_stage(component: spec.Normalizer) -> Stage:
    return Stage("normalizer", _name(component), component, normalizer_steps(component))


def run_stages(stages: list[Stage], batch: Batch) -> PreTokenized:
    """What these stages alone make of the documents."""
    pre_tokens = PreTokenized(batch, follow_openings=must_follow_openings(stages))
    for stage in stages:
        for step in stage.steps:
            step(pre_tokens)
    return pre_tokens


def normalize(stages: list[Stage], texts: list[str]) -> list[str]:
    """Runs only the normalizers among the stages."""
    normalizers = [stage for stage in stages if stage.role == "normalizer"]
    if not texts or not normalizers:
        return texts
    pre_tokens = run_stages(normalizers, Batch.from_strings(texts))
    return pre_tokens.spell(pre_tokens.starts, pre_tokens.ends)


def _name(component: spec.Normalizer | spec.PreTokenizer) -> str:
    return component.form if isinstance(component, spec.NormalForm) else type(component).__name__
