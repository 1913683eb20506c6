"""What a `Tokenizer` is made of. The rest of the package gets it from `internals(tok)`."""

import copy
import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import Any

from tokwidget.errors import TokwidgetError
from tokwidget.formats.overlay import split_special
from tokwidget.pipeline.engine import Pipeline
from tokwidget.pipeline.models.base import Model
from tokwidget.pipeline.output.decoders import build_decoder
from tokwidget.pipeline.output.results import TextTokens
from tokwidget.spec import Padding, Spec, Truncation
from tokwidget.tokenizer.encoding import Encoding
from tokwidget.vocabulary import Vocabulary


class Internals:
    def __init__(self, spec: Spec, model: Model | None = None) -> None:
        self.spec = spec
        # The name that `load` gives just this tokenizer for, if there is one. For offered code.
        self.source: str | None = None
        try:
            self.pipeline = Pipeline(spec, model)
            self.decoder = build_decoder(spec)
        except TokwidgetError as error:
            raise TokwidgetError(f"{spec.name}: {error}") from None
        self.vocabulary = Vocabulary(spec, self.pipeline)

    @property
    def for_chats(self) -> "Internals":
        """What encodes a rendered chat."""
        return self._matching_specials if self.spec.quirks.chats_match_specials else self

    @functools.cached_property
    def _matching_specials(self) -> "Internals":
        return Internals(split_special(self.spec, False))

    def named(self, name: str) -> "Internals":
        """Shares all that was built."""
        twin = copy.copy(self)
        twin.spec = dataclasses.replace(self.spec, name=name)
        return twin

    def fresh(self, name: str) -> "Internals":
        """Shares the tables, and remembers no text that this one has seen."""
        twin = self.named(name)
        twin.pipeline = self.pipeline.fresh(name)
        return twin

    def with_stages(self, **stages: Any) -> "Internals":
        """With other normalizers or pre-tokenizers. It shares the model, so it is quick to make."""
        return Internals(dataclasses.replace(self.spec, **stages), self.pipeline.model)

    def finish(self, cut: TextTokens, add_special_tokens: bool = True) -> Encoding:
        columns = self.pipeline.post_processor.finish([cut], add_special_tokens)
        return Encoding(columns, self.vocabulary)


MAX_PADDED_LENGTH = 2**24

_STRATEGIES: dict[str, Any] = {
    "longest_first": "LongestFirst",
    "only_first": "OnlyFirst",
    "only_second": "OnlySecond",
}


def choose_truncation(spec: Spec, wanted: bool | str, max_length: int | None) -> Truncation | None:
    """From `encode`'s arguments, and what the file stores."""
    if not wanted:
        return None
    _check_choice("truncation", wanted, list(_STRATEGIES))
    stored = spec.truncation
    length = _length(max_length, stored.max_length if stored else spec.model_max_length)
    if length is None:
        return None
    chosen = dataclasses.replace(stored, max_length=length) if stored else Truncation(length)
    if isinstance(wanted, str):
        return dataclasses.replace(chosen, strategy=_STRATEGIES[wanted])
    return chosen


def choose_padding(
    spec: Spec, wanted: bool | str, max_length: int | None, id_of: Callable[[str], int | None]
) -> Padding | None:
    if not wanted:
        return None
    _check_choice("padding", wanted, ["max_length"])
    padding = spec.padding
    length = _length(max_length, padding.length if padding else None)
    if length is None and wanted == "max_length":
        length = spec.model_max_length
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
    if operator.index(given) < 0:
        raise TokwidgetError(f"max_length is {given}. Give a number from 0 up.")
    return operator.index(given)
