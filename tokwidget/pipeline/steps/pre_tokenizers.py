"""From a pre-tokenizer of the spec to its steps. Most are a pattern and a behaviour."""

import copy
from dataclasses import replace

import numpy as np

from tokwidget import spec, unicode
from tokwidget.kernels.fates import read_chars
from tokwidget.kernels.memory import Bytes, Flags, Ints
from tokwidget.kernels.split import DISCARD, GAP, JOIN, KEEP, MATCH, NOTHING, split_segments
from tokwidget.patterns import Dfa, class_pattern
from tokwidget.pipeline.models import build_model
from tokwidget.pipeline.steps.matcher import Matcher, can_stream
from tokwidget.pipeline.steps.normalizers import normalizer_steps, replace_char, spell_bytes
from tokwidget.pipeline.steps.rewriting import AddPrefix
from tokwidget.pipeline.text.pre_tokenized import Boundary, PreTokenized, Step

BYTE_LEVEL_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
# For no more than these, the calls of numpy cost more than the loop that they spare.
_FEW_SEGMENTS = 2**11


def pre_tokenizer_steps(component: spec.PreTokenizer | spec.Normalizer) -> list[Step]:
    match component:
        case spec.Split(pattern, behavior, invert):
            return [SplitMatches(pattern, behavior, invert)]
        case spec.Whitespace():
            return [SplitWords(f"{_any_of('word')}+|{_none_of('word', 'white_space')}+")]
        case spec.WhitespaceSplit():
            return [SplitWords(f"{_none_of('white_space')}+")]
        case spec.BertPreTokenizer():
            word = _none_of("punctuation", "white_space")
            return [SplitWords(f"{_any_of('punctuation')}|{word}+")]
        case spec.Punctuation(behavior):
            return [SplitMatches(_regex(_any_of("punctuation")), behavior)]
        case spec.Digits(individual):
            return [SplitMatches(_regex(_any_of("numeric") + ("" if individual else "+")))]
        case spec.CharDelimiterSplit(delimiter):
            return [SplitMatches(spec.Pattern(delimiter, "literal"), "Removed")]
        case spec.FixedLength(length):
            return [SplitFixedLength(length)]
        case spec.UnicodeScripts():
            return [SplitScripts()]
        case spec.Metaspace():
            return _metaspace_steps(component)
        case spec.SentencePiece(model):
            return [SplitAtTokens(model)]
        case spec.PrefixSpace():
            return [AddPrefix(" ", unless=" ")]
        case spec.ByteLevel(add_prefix_space, use_regex):
            steps = pre_tokenizer_steps(spec.PrefixSpace()) if add_prefix_space else []
            if use_regex:
                steps.append(SplitMatches(_regex(BYTE_LEVEL_WORDS)))
            return [*steps, spell_bytes()]
        case _:
            return normalizer_steps(component)


def _metaspace_steps(metaspace: spec.Metaspace) -> list[Step]:
    marker, scheme = metaspace.replacement, metaspace.prepend_scheme
    steps: list[Step] = []
    # Prefixing comes first, while positions in the text are still those of the source.
    if scheme != "never":
        first = (
            PreTokenized.first_stretches if metaspace.first_is_stretch else PreTokenized.openings
        )
        steps.append(
            AddPrefix(marker, unless=marker + " ", only=first if scheme == "first" else None)
        )
    steps.append(replace_char(" ", marker))
    if metaspace.split:
        steps.append(SplitMatches(spec.Pattern(marker, "literal"), "MergedWithNext"))
    return steps


def _regex(source: str) -> spec.Pattern:
    return spec.Pattern(source, "oniguruma")


def _any_of(name: str) -> str:
    return class_pattern(unicode.ranges(name))


def _none_of(*names: str) -> str:
    return "[^" + "".join(map(_any_of, names)) + "]"


def _split_rules(behavior: spec.Behavior, invert: bool) -> Bytes:
    """What to do at a segment's end, by what it is and by what follows."""
    delimiter, other = (GAP, MATCH) if invert else (MATCH, GAP)
    rules = np.full((2, 3), KEEP, np.uint8)
    if behavior == "Removed":
        rules[delimiter] = DISCARD
    elif behavior == "MergedWithPrevious":
        rules[other, delimiter] = JOIN
    elif behavior == "MergedWithNext":
        rules[delimiter, other] = JOIN
    elif behavior == "Contiguous":
        rules[MATCH, MATCH] = JOIN
    rules[GAP, GAP] = JOIN
    return rules


class SplitMatches(Step):
    splits = True

    def __init__(
        self,
        pattern: spec.Pattern | Dfa,
        behavior: spec.Behavior = "Isolated",
        invert: bool = False,
    ) -> None:
        self._matcher = Matcher(pattern)
        self.note, self.dfa = self._matcher.note, self._matcher.dfa
        self.rules = _split_rules(behavior, invert)
        self._keeps_each_match = (
            self.dfa is not None and can_stream(self.dfa) and self.rules[MATCH, MATCH] == KEEP
        )
        self._removes = behavior == "Removed"

    def __call__(self, pre_tokens: PreTokenized) -> None:
        segments, first = self._matcher.segments(pre_tokens)
        starts, ends = np.empty(len(segments) + 1, np.int32), segments >> 1
        count = len(segments)
        if count > _FEW_SEGMENTS and self._keeps_each_match and np.bitwise_and.reduce(segments) & 1:
            # Most patterns match all of the text. Then each word starts where the last ended.
            starts[1:] = ends
            filled = first[:-1] < first[1:]
            starts[first[:-1][filled]] = pre_tokens.starts[filled]
        else:
            count = split_segments(pre_tokens.starts, segments, first, self.rules, starts, ends)
        pre_tokens.divide(starts[:count], ends[:count], first, may_lose=self._may_lose(pre_tokens))
        pre_tokens.continues = None

    def follow(self, boundary: Boundary) -> Boundary | None:
        if (sides := self._matcher.sides(boundary)) is None:
            return None
        if all(
            self._separates(left, right) for left in (GAP, MATCH) for right in sides.right_kinds
        ):
            return replace(boundary.only(sides.is_apart), is_split=True)
        if sides.right_kinds == {GAP}:
            return replace(boundary.only(sides.is_gap), is_among_splits=True)
        return None

    def _separates(self, left: int, right: int) -> bool:
        """Whether a segment ends before one of that kind just as it does at the end of the text."""
        last = self.rules[left, NOTHING]
        return self.rules[left, right] == last or (left == right == GAP and last == DISCARD)

    def _may_lose(self, pre_tokens: PreTokenized) -> bool:
        return self._removes


class SplitWords(SplitMatches):
    """Keeps the matches of a pattern that leaves out nothing but whitespace."""

    def __init__(self, source: str) -> None:
        super().__init__(_regex(source), "Removed", invert=True)

    def _may_lose(self, pre_tokens: PreTokenized) -> bool:
        # The whitespace may be all that a normalizer left of a character. That normalizer has
        # flagged the loss already, but a fate tracker still wants to know where it happened.
        return pre_tokens.fate_tracker is not None


class _SplitAtChars(Step):
    """A rare split, in numpy. Text before the first opening character is left out."""

    splits = True

    def _opens(self, chars: Ints, owners: Ints) -> Flags:
        """Which characters start a new pre-token, given their code points and old pre-tokens."""
        raise NotImplementedError

    def __call__(self, pre_tokens: PreTokenized) -> None:
        positions = np.flatnonzero(pre_tokens.text & 0xC0 != 0x80)
        chars = np.empty(len(positions), np.int32)
        read_chars(pre_tokens.text, chars)
        filled = np.flatnonzero(pre_tokens.starts < pre_tokens.ends).astype(np.int32)
        following = np.searchsorted(pre_tokens.ends[filled], positions, "right")
        inside = positions >= np.append(pre_tokens.starts[filled], len(pre_tokens.text))[following]
        owners = filled[following[inside]]
        opens = self._opens(chars[inside], owners)
        starts, owners = positions[inside][opens].astype(np.int32), owners[opens]
        ends = np.minimum(np.append(starts, len(pre_tokens.text))[1:], pre_tokens.ends[owners])
        first = np.searchsorted(owners, np.arange(len(pre_tokens.starts) + 1))
        pre_tokens.divide(starts, ends.astype(np.int32), first.astype(np.int32), may_lose=True)


class SplitFixedLength(_SplitAtChars):
    def __init__(self, length: int) -> None:
        self._length = length

    def _opens(self, chars: Ints, owners: Ints) -> Flags:
        return (np.arange(len(chars)) - np.searchsorted(owners, owners)) % self._length == 0


class SplitScripts(_SplitAtChars):
    def _opens(self, chars: Ints, owners: Ints) -> Flags:
        scripts = unicode.pretokenizer_scripts()[chars]
        known = np.flatnonzero(scripts)
        runs = owners[known].astype(np.int64) * 256 + scripts[known]
        opens = np.zeros(len(chars), np.bool_)
        opens[known] = np.diff(runs, prepend=-1) != 0
        return opens


class SplitAtTokens(Step):
    """Makes a pre-token of each token of another model, which Marian and M2M100 then number."""

    # `splits` stays off, so that in bulk this runs once for each distinct word.

    def __init__(self, model: spec.Model) -> None:
        self._model = build_model(spec.Spec("", model))

    def __call__(self, pre_tokens: PreTokenized) -> None:
        # Models give spans only with an alignment. The vocabulary decides what is lost.
        spanned = copy.copy(pre_tokens)
        spanned.aligned, spanned.fate_tracker = True, None
        tokens = self._model.encode(spanned)
        pre_tokens.divide(tokens.starts, tokens.ends, tokens.first)
