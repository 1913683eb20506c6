"""The normalizer with which VITS deletes every character that its vocabulary lacks: `[^abc]`.

It is part of the vocabulary in all but name, so it changes with it.
"""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tokwidget import spec, unicode
from tokwidget.formats.vocab import model_ids
from tokwidget.pipeline.steps.stages import build_stages, normalize
from tokwidget.spec import escape_pattern
from tokwidget.vocabulary.spelling import Spelling

_NEGATED_CLASS = re.compile(r"\[\^.+\]\+?", re.DOTALL)


@dataclass(frozen=True)
class CharacterFilter:
    # Its position among the normalizers, and the characters that it lets through.
    position: int
    kept: frozenset[str]

    def opened(self, source: spec.Spec) -> spec.Spec:
        """With a filter that deletes only the whitespace that this one does, which is no loss."""
        spaces = set(map(chr, np.flatnonzero(unicode.mask("white_space")).tolist())) - self.kept
        return self._with_pattern(
            source, f"[{escape_pattern(sorted(spaces))}]" if spaces else r"[^\s\S]"
        )

    def keeping(self, source: spec.Spec, characters: Iterable[str]) -> spec.Spec:
        return self._with_pattern(source, f"[^{escape_pattern(sorted(set(characters)))}]")

    def _with_pattern(self, source: spec.Spec, pattern: str) -> spec.Spec:
        normalizers = list(source.normalizers)
        normalizers[self.position] = spec.Replace(spec.Pattern(pattern, "oniguruma"), "")
        return replace(source, normalizers=tuple(normalizers))


def find_filter(source: spec.Spec) -> CharacterFilter | None:
    """A `Replace` that, spaces aside, keeps just the characters that have a token."""
    for position, stage in enumerate(source.normalizers):
        if not isinstance(stage, spec.Replace) or stage.content:
            continue
        if _NEGATED_CLASS.fullmatch(stage.pattern.source):
            kept, letters = _kept_by(stage), {t for t in model_ids(source.model) if len(t) == 1}
            if not "".join(kept ^ letters).replace(Spelling.of(source).space, "").strip():
                return CharacterFilter(position, kept)
    return None


@functools.lru_cache(8)
def _kept_by(stage: spec.Replace) -> frozenset[str]:
    code_points = np.r_[:0xD800, 0xE000 : unicode.CODE_POINTS].astype("<u4")
    stages = build_stages(spec.Spec("", spec.WordLevel({}, None), (), (stage,)), None)[0]
    return frozenset(normalize(stages, [code_points.tobytes().decode("utf-32-le")])[0])
