"""What a `Tokenizer` is made of. The rest of the package gets it from `internals(tok)`."""

import copy
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from tokwidget.errors import TokwidgetError, whole_number
from tokwidget.formats.overlay import split_special
from tokwidget.pipeline.engine import Pipeline
from tokwidget.pipeline.models.base import Model
from tokwidget.pipeline.output.decoders import DecoderChain, IdDecoder
from tokwidget.pipeline.output.results import TextTokens
from tokwidget.pipeline.steps.stages import normalize, run_stages
from tokwidget.pipeline.text.batch import Batch
from tokwidget.spec import DropBlanks, Metaspace, Omit, Padding, Spec, Truncation
from tokwidget.tokenizer.encoding import Encoding
from tokwidget.vocabulary import Vocabulary


class Internals:
    def __init__(self, spec: Spec, model: Model | None = None) -> None:
        self.spec = spec
        # The name that `load` gives just this tokenizer for, if there is one. For offered code.
        self.source: str | None = None
        try:
            self.pipeline = Pipeline(spec, model)
            self.decoder = DecoderChain(spec.decoders)
        except TokwidgetError as error:
            raise TokwidgetError(f"{spec.name}: {error}") from None
        self.vocabulary = Vocabulary(spec, self.pipeline)
        # By whether special tokens are skipped.
        self._id_decoders: dict[bool, IdDecoder] = {}

    @property
    def for_chats(self) -> "Internals":
        """What encodes a rendered chat."""
        return self._matching_specials if self.spec.quirks.chats_match_specials else self

    @functools.cached_property
    def _matching_specials(self) -> "Internals":
        return Internals(split_special(self.spec, False))

    @functools.cached_property
    def for_words(self) -> Pipeline:
        """What encodes words one by one, each spelled as it stands after a space."""
        if (space := self._missing_space()) is None:
            return self.pipeline
        stages = (Metaspace(space, "always", split=False), *self.spec.pre_tokenizers)
        return self.with_stages(pre_tokenizers=stages).pipeline

    def _missing_space(self) -> str | None:
        """A space after the normalizers, if the vocabulary spells it and a lone word gets none."""
        stages = [stage for stage in self.pipeline.stages if stage.role != "added_tokens"]
        probes = ["a", "a a"]
        one, two = (
            "".join(words.spell(words.starts, words.ends))
            for words in (run_stages(stages, Batch.from_strings([probe])) for probe in probes)
        )
        spelled, space = _between(one, two), _between(*normalize(stages, probes))
        if not spelled or len(space) != 1:
            return None
        tokens = filter(None, self.vocabulary.tokens)
        return space if any(token.startswith(spelled) for token in tokens) else None

    def id_decoder(self, skip_special_tokens: bool) -> IdDecoder:
        if (decoder := self._id_decoders.get(skip_special_tokens)) is None:
            added = self.spec.added_tokens if skip_special_tokens else ()
            skipped = [token.content for token in added if token.special]
            chain, steps = self.decoder, self.spec.decoders or ()
            if steps[:1] == (DropBlanks(),):
                # VITS tells its blanks by their places, and may use a letter for them.
                omit = Omit(frozenset(token for token in skipped if len(token) > 1))
                chain, skipped = DecoderChain([steps[0], omit, *steps[1:]]), []
            decoder = IdDecoder(chain, self.vocabulary.tokens, skipped)
            self._id_decoders[skip_special_tokens] = decoder
        return decoder

    def named(self, name: str) -> "Internals":
        """Shares all that was built."""
        twin = copy.copy(self)
        twin.spec = dataclasses.replace(self.spec, name=name)
        return twin

    def fresh(self, name: str) -> "Internals":
        """Shares the tables, and remembers no text that this one has seen."""
        twin = self.named(name)
        twin.pipeline = self.pipeline.fresh(name)
        vars(twin).pop("for_words", None)
        return twin

    def with_stages(self, **stages: Any) -> "Internals":
        """With other normalizers or pre-tokenizers. It shares the model, so it is quick to make."""
        return Internals(dataclasses.replace(self.spec, **stages), self.pipeline.model)

    def finish(self, cut: TextTokens, add_special_tokens: bool = True) -> Encoding:
        window = self.pipeline.post_processor.finish([cut], add_special_tokens)
        return Encoding(window, self.vocabulary)


def _between(one: str, two: str) -> str:
    """What `two` holds between two copies of `one`, or nothing if it is not made so."""
    middle = two[len(one) : len(two) - len(one)]
    return middle if one + middle + one == two else ""


MAX_PADDED_LENGTH = 2**24

_STRATEGIES: dict[str, Any] = {
    "longest_first": "LongestFirst",
    "only_first": "OnlyFirst",
    "only_second": "OnlySecond",
}


def choose_truncation(
    spec: Spec, wanted: bool | str, max_length: int | None, stride: int = 0
) -> Truncation | None:
    """From `encode`'s arguments, and what the file stores. Its stride never applies."""
    if not wanted:
        return None
    _check_choice("truncation", wanted, list(_STRATEGIES))
    stored = spec.truncation
    length = _length(max_length, spec.model_max_length or (stored.max_length if stored else None))
    if whole_number(stride, "stride") < 0:
        raise TokwidgetError(f"stride is {stride}. Give a number from 0 up.")
    if length is None and stride:
        raise TokwidgetError(f"{spec.name} has no limit for windows to fit. Give max_length.")
    if length is None:
        return None
    stored = stored or Truncation(length)
    strategy = _STRATEGIES[wanted] if isinstance(wanted, str) else stored.strategy
    return Truncation(length, strategy, stored.direction, int(stride))


def choose_padding(
    spec: Spec, wanted: bool | str, max_length: int | None, id_of: Callable[[str], int | None]
) -> Padding | None:
    if not wanted:
        return None
    _check_choice("padding", wanted, ["max_length"])
    padding = spec.padding
    limit = spec.model_max_length if wanted == "max_length" else None
    length = _length(max_length, limit or (padding.length if padding else None))
    if padding is None:
        if length is None:
            return None
        token = spec.special_tokens.get("pad")
        if token is None or (token_id := id_of(token)) is None:
            raise TokwidgetError(f"{spec.name} names no padding token. Leave padding off.")
        padding = Padding(token_id, token)
    if (size := max(length or 0, padding.pad_to_multiple_of or 0)) > MAX_PADDED_LENGTH:
        raise TokwidgetError(
            f"Padding to {size:,} tokens is past the limit of {MAX_PADDED_LENGTH:,}. "
            "Give a smaller max_length."
        )
    return dataclasses.replace(padding, length=length)


def _check_choice(argument: str, value: bool | str, choices: list[str]) -> None:
    if isinstance(value, str) and value not in choices:
        listed = ", ".join(map(repr, choices))
        raise TokwidgetError(f"{argument} is {value!r}. Use True, False or {listed}.")


def _length(given: int | None, stored: int | None) -> int | None:
    if given is None:
        return stored
    if (length := whole_number(given, "max_length")) < 0:
        raise TokwidgetError(f"max_length is {given}. Give a number from 0 up.")
    return length
