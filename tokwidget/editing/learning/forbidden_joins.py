"""Which neighbours a new token may not join, though no pre-tokenizer keeps them apart.

Llama and Mistral have no pre-tokenizer. Their tokens stay within words only because SentencePiece
learned no others, so an edit that went on without its rules would join whole phrases. Likewise, a
model that has only seen single digits should not get a token for `2020`.
"""

import enum
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tokwidget import spec
from tokwidget.kernels.memory import Ints, Longs
from tokwidget.pipeline.text.batch import Batch
from tokwidget.spec import escape_pattern
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.vocabulary.spelling import Spelling

_DIGIT = re.compile(r"\d")
_TWO_DIGITS = re.compile(r"\d\d")
_JOINED_DIGIT = re.compile(r"\d.|.\d", re.DOTALL)
# Such as `<0x41>` and `[unused7]`, which no trainer learned.
PLACEHOLDER = re.compile(r"<.+>|\[.+\]")


class _Side(enum.IntEnum):
    """What stands at one side of a token. Like joins like, and a word's space joins any."""

    CLOSED = 0
    SPACE = 1
    LETTER = 2
    DIGIT = 3
    OTHER = 4


class ForbiddenJoins:
    """For a model with the stages of `source`, which is extended or else trained anew.

    Attributes:
        splitter: Cuts the corpus into words: the stages, with a model that loses nothing.
        keeps_words: No pre-tokenizer cuts at spaces, but new tokens stay within words.
    """

    def __init__(self, source: spec.Spec, old: Tokenizer, *, is_extension: bool) -> None:
        """Digits are joined only as far as the tokens of `old` join them."""
        self.is_extension, model = is_extension, source.model
        self._spelling = spelling = Spelling.of(source)
        self._unknown = internals(old).vocabulary.unknown_token
        # Without the model, text is not also cut where only its present merges would allow.
        stages = replace(source, model=spec.WordLevel({}, None, incomplete=True), decoders=None)
        self.splitter = Tokenizer(stages)
        self.keeps_words = (
            isinstance(model, spec.BPE | spec.Unigram)
            and (is_extension or bool(spelling.space))
            and not _cuts_at_spaces(self.splitter)
        )
        # A whole word or an affix would see a further cut.
        sees_ends = isinstance(model, spec.BPE) and model.ignore_merges
        if self.keeps_words and not (sees_ends or spelling.prefix or spelling.suffix):
            pre_tokenizers = (*stages.pre_tokenizers, self._before_spaces())
            self.splitter = Tokenizer(replace(stages, pre_tokenizers=pre_tokenizers))
        self._keeps_kinds = self.keeps_words and bool(spelling.space)
        self._joins_digits = not (is_extension or self._keeps_kinds) or _has_token_with(
            _TWO_DIGITS if self._keeps_kinds else _JOINED_DIGIT, old
        )

    def allows(self, token: str) -> bool:
        """False for a digit beside other text, which `divide` cannot see if it comes in bytes."""
        return self._joins_digits or not _JOINED_DIGIT.search(self._text(token))

    def divide(
        self,
        ids: Ints,
        first: Longs | Ints,
        counts: Longs,
        tokens: Sequence[str | None],
        longest: int | None = None,
    ) -> tuple[Ints, Longs]:
        """Divides words of `ids` where tokens must stay apart. Returns new `first` and `counts`."""
        # The last entry is for ABSENT.
        sides = np.full((2, len(tokens) + 1), _Side.CLOSED, np.int8)
        is_used = np.zeros(len(tokens) + 1, np.bool_)
        is_used[ids] = True
        used = np.flatnonzero(is_used[:-1])
        sides[:, used] = np.reshape([self._sides(tokens[i]) for i in used.tolist()], (-1, 2)).T
        too_long = np.flatnonzero(np.diff(first) > longest).tolist() if longest else []
        if not too_long and (sides[:, is_used] == _Side.OTHER).all():
            return first.astype(np.int32), counts
        left, right = sides[1][ids[:-1]], sides[0][ids[1:]]
        is_start = np.zeros(len(ids) + 1, np.bool_)
        is_start[1:-1] = (right == _Side.CLOSED) | ((left != right) & (left != _Side.SPACE))
        is_start[first] = True
        for word in too_long:
            is_start[first[word] : first[word + 1] : longest] = True
        starts = np.flatnonzero(is_start).astype(np.int32)
        return starts, counts[np.searchsorted(first, starts[:-1], "right") - 1]

    def _sides(self, token: str | None) -> tuple[_Side, _Side]:
        if not token or token == self._unknown or self._spelling.is_fallback(token):
            return _Side.CLOSED, _Side.CLOSED
        text = self._text(token)
        if not self.keeps_words:
            return self._kind(text[0]), self._kind(text[-1])
        if text == " ":
            return _Side.CLOSED, _Side.SPACE
        if any(map(str.isspace, text[1:])) or (text[0].isspace() and text[0] != " "):
            return _Side.CLOSED, _Side.CLOSED
        return _Side.CLOSED if text[0] == " " else self._kind(text[0]), self._kind(text[-1])

    def _kind(self, char: str) -> _Side:
        category = unicodedata.category(char)
        if category == "Nd" and not self._joins_digits:
            return _Side.CLOSED
        if not self._keeps_kinds:
            return _Side.OTHER
        if category == "Nd":
            return _Side.DIGIT
        # Joiners and soft hyphens stand inside words.
        return _Side.LETTER if category[0] in "LM" or category == "Cf" else _Side.OTHER

    def _text(self, token: str) -> str:
        return self._spelling.stem_bytes(self._spelling.affixes(token)[1]).decode(errors="replace")

    def _before_spaces(self) -> spec.Split:
        """Lets the corpus be counted word by word, and not document by document."""
        written = spec.BYTE_TO_CHAR[ord(" ")] if self._spelling.byte_level else " "
        space = escape_pattern(self._spelling.space[:1] or written)
        return spec.Split(spec.Pattern(f"[{space}]*[^{space}]+|[{space}]+", "oniguruma"))


def _has_token_with(digits: re.Pattern[str], tok: Tokenizer) -> bool:
    vocabulary = internals(tok).vocabulary
    return any(
        digits.search(vocabulary.spelling.affixes(token)[1])
        and not (token_id in vocabulary.added or PLACEHOLDER.fullmatch(token))
        for token_id, token in enumerate(vocabulary.tokens)
        if token and _DIGIT.search(token)
    )


def _cuts_at_spaces(tok: Tokenizer) -> bool:
    splitter = internals(tok).pipeline.bulk.splitter
    words = splitter.split(Batch.from_strings(["ab cd"]))
    finished = splitter.finish(Batch.from_strings(words.spell(words.starts, words.ends)))
    return int(np.count_nonzero(finished.starts < finished.ends)) > 1
