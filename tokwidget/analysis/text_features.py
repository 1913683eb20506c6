"""Indentation, tabs and capitals: what a tokenizer can drop while no character is lost."""

import contextlib
import functools
import re
from collections.abc import Collection
from itertools import compress

import regex

from tokwidget.errors import TokwidgetError
from tokwidget.kernels.memory import Bytes
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import Tokenizer, internals

CAPITALS = "capitals"
_FEATURES = ("indentation", "runs of spaces", "tabs", CAPITALS)
# A text with the feature, and what the tokens of a tokenizer that keeps it spell.
_PROBES = {
    "indentation": ("    a\n    b", " {4}.* {4}"),
    "runs of spaces": ("a    b", " {4}"),
    "tabs": ("a\tb", "\t"),
}


def features_in(batch: Batch) -> frozenset[str]:
    """The features that any of the documents has. One search covers them all."""
    text = batch.text
    is_space = text == ord(" ")
    starts_run = is_space[:-1] & is_space[1:]
    starts = batch.offsets[batch.offsets < len(text)]
    # A space that opens a document makes no run with one that ends the document before.
    starts_run[starts[starts > 0] - 1] = False
    has_run = starts_run.any()
    is_indented = has_run and (
        starts_run[starts[starts < len(starts_run)]].any()
        or (starts_run[1:] & (text[:-2] == ord("\n"))).any()
    )
    found = (is_indented, has_run, (text == ord("\t")).any(), _has_capitals(text))
    return frozenset(compress(_FEATURES, found))


def _has_capitals(text: Bytes) -> bool:
    # Most texts have one near their start.
    if any(((part >= ord("A")) & (part <= ord("Z"))).any() for part in (text[:4096], text)):
        return True
    return bool(regex.search(r"\p{Lu}", text[text >= 0x80].tobytes().decode()))


@functools.lru_cache(1)
def features_of(text: str) -> frozenset[str]:
    """For one text. It is cached, since each row of a comparison asks at each keystroke."""
    return features_in(Batch.from_strings([text]))


def dropped_features(tok: Tokenizer, features: Collection[str]) -> list[str]:
    """Those of `features` that do not reach the model."""
    dropped = [name for name in _FEATURES if name in features and _drops(tok, name)]
    return [name for name in dropped if name != "runs of spaces" or "indentation" not in dropped]


def _drops(tok: Tokenizer, feature: str) -> bool:
    parts = internals(tok)
    if feature == CAPITALS:
        return "a" in parts.pipeline.normalize("A")
    probe, kept = _PROBES[feature]
    # A model with no unknown token may refuse the probe. It then refuses what it would lose, too.
    with contextlib.suppress(TokwidgetError):
        found, vocabulary = parts.pipeline.tokenize(probe), parts.vocabulary
        spelled = b"".join(
            vocabulary.spelling.token_bytes(token) if id < 0 else vocabulary.token_bytes(id)
            for id, token in zip(found.ids, found.tokens, strict=True)
        )
        return not re.search(kept, spelled.decode(errors="replace"), re.DOTALL)
    return False
