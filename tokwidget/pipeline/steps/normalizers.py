"""From a normalizer of the spec to its steps. Most are a table of characters."""

import functools
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec, unicode
from tokwidget.kernels.rewrite import (
    ITSELF,
)
from tokwidget.pipeline.steps.matcher import Matcher
from tokwidget.pipeline.steps.precompiled import ApplyCharsmap
from tokwidget.pipeline.steps.rewriting import (
    AddPrefix,
    MapChars,
    Normalize,
    ReplaceMatches,
    Rule,
    StripSpaces,
)
from tokwidget.pipeline.text.pre_tokenized import Step
from tokwidget.spec import BYTE_TO_CHAR

_SPACE = ord(" ")
_REPLACEMENT = 0xFFFD


def normalizer_steps(component: spec.Normalizer) -> list[Step]:
    match component:
        case spec.NormalForm(form):
            return [Normalize(form)]
        case spec.Lowercase():
            return [change_case("lowercase")]
        case spec.Uppercase():
            return [change_case("uppercase")]
        case spec.StripAccents():
            return [delete_marks()]
        case spec.Nmt():
            return [nmt()]
        case spec.Strip(left, right):
            return [StripSpaces(left, right)]
        case spec.Prepend(prefix):
            return [AddPrefix(prefix)]
        case spec.Replace(spec.Pattern(char, "literal"), content) if len(char) == 1:
            return [replace_char(char, content)]
        case spec.Replace(pattern, content):
            return [ReplaceMatches(Matcher(pattern), content)]
        case spec.BertNormalizer():
            return _bert_steps(component)
        case spec.LlamaCppNormalizer(strip_accents, strip_marks, lowercase):
            fold = llama_cpp_fold(strip_marks, lowercase)
            return [llama_cpp_bases(), fold] if strip_accents else [fold]
        case spec.Precompiled():
            return [ApplyCharsmap(component)]
        case spec.ByteLevel():
            return [spell_bytes()]
    assert_never(component)


def _bert_steps(bert: spec.BertNormalizer) -> list[Step]:
    steps: list[Step] = []
    if bert.clean_text or bert.handle_chinese_chars:
        steps.append(bert_clean(bert.clean_text, bert.handle_chinese_chars))
    if bert.strip_accents:
        steps.append(Normalize("NFD"))
    if bert.strip_accents or bert.lowercase:
        steps.append(bert_fold(bert.strip_accents, bert.lowercase))
    return steps


def _case_rules(case: str) -> list[Rule]:
    keys, first, chars = (array.tolist() for array in unicode.mapping(case))
    return [([key], chars[first[k] : first[k + 1]]) for k, key in enumerate(keys)]


@functools.cache
def change_case(case: str) -> MapChars:
    return MapChars(_case_rules(case))


@functools.cache
def delete_marks() -> MapChars:
    return MapChars([(unicode.mask("mark"), [])])


@functools.cache
def nmt() -> MapChars:
    deleted = [*range(0x01, 0x09), 0x0B, *range(0x0E, 0x20), 0x7F, 0x8F, 0x9F]
    spaces = [0x09, 0x0A, 0x0C, 0x0D, 0x1680, 0x2028, 0x2029]
    invisible = [*range(0x200B, 0x2010), 0x2581, 0xFEFF, 0xFFFD]
    return MapChars([(deleted, []), (spaces, [_SPACE]), (invisible, [_SPACE])])


@functools.cache
def bert_clean(clean_text: bool, handle_chinese_chars: bool) -> MapChars:
    rules: list[Rule] = []
    if handle_chinese_chars:
        rules.append((unicode.mask("bert_chinese"), [_SPACE, ITSELF, _SPACE]))
    if clean_text:
        rules += [(unicode.mask("white_space"), [_SPACE]), (unicode.mask("bert_control"), [])]
    return MapChars(rules)


@functools.cache
def bert_fold(strip_accents: bool, lowercase: bool) -> MapChars:
    rules = _case_rules("lowercase") if lowercase else []
    return MapChars([*rules, (unicode.mask("bert_mark"), [])] if strip_accents else rules)


@functools.cache
def llama_cpp_bases() -> MapChars:
    """The rest of a decomposition becomes U+FFFD, whose deletion then counts as a loss."""
    keys, first, chars = (array.tolist() for array in unicode.mapping("nfd"))
    rules: list[Rule] = [
        ([key], [chars[first[k]], _REPLACEMENT][: first[k + 1] - first[k]])
        for k, key in enumerate(keys)
    ]
    # Our decompositions are those of Unicode 9. Up to 15.1, this one was added.
    return MapChars([*rules, ([0x11938], [0x11935, _REPLACEMENT])])


@functools.cache
def llama_cpp_fold(strip_marks: bool, lowercase: bool) -> MapChars:
    known = _with_property("age=15.1")
    rules: list[Rule] = [
        (where, chars[:1])
        for where, chars in (_case_rules("lowercase") if lowercase else [])
        if known[where[0]] and known[chars[0]]
    ]
    deleted = _with_property("gc=c") & ~_with_property("gc=cn") & ~unicode.mask("white_space")
    deleted |= _with_property("gc=m") & strip_marks
    deleted[_REPLACEMENT] = True
    return MapChars([*rules, (deleted & known, [])])


def _with_property(name: str) -> NDArray[np.bool_]:
    ranges = unicode.property_ranges(name)
    assert ranges is not None
    return np.searchsorted(np.add(ranges, [0, 1]).ravel(), np.arange(0x110000), "right") % 2 == 1


@functools.cache
def spell_bytes() -> MapChars:
    return MapChars([([byte], [ord(char)]) for byte, char in enumerate(BYTE_TO_CHAR)], by_byte=True)


@functools.lru_cache(maxsize=16)
def replace_char(char: str, content: str) -> MapChars:
    return MapChars([([ord(char)], [*map(ord, content)])])
