"""The tokenizer that users hold."""

import array
import operator
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeGuard, overload

import numpy as np
from numpy.typing import NDArray

from tokwidget.display import Displayed
from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.output.results import TextTokens
from tokwidget.pipeline.text.batch import Batch
from tokwidget.spec import Spec
from tokwidget.tokenizer.encoding import Encoding
from tokwidget.tokenizer.internal import Internals, choose_padding, choose_truncation
from tokwidget.tokenizer.redirects import OF_TOKENIZERS, Redirecting, refuse_call

if TYPE_CHECKING:
    import pandas as pd

    from tokwidget.chat import Chat


class Tokenizer(Displayed, Redirecting):
    """A tokenizer, from `tokwidget.load`. It is immutable, picklable and safe between threads."""

    _instead = OF_TOKENIZERS

    def __init__(self, source: Spec | Internals) -> None:
        if not isinstance(source, Spec | Internals):
            raise TypeError("A Tokenizer comes from tokwidget.load(source).")
        self._internals = parts = Internals(source) if isinstance(source, Spec) else source
        self._spec, self._pipeline, self._vocabulary = parts.spec, parts.pipeline, parts.vocabulary

    @property
    def name(self) -> str:
        """What the tokenizer is called in views and tables."""
        return self._spec.name

    @property
    def vocab_size(self) -> int:
        """The number of entries, added tokens included."""
        return self._vocabulary.size

    @property
    def notes(self) -> list[str]:
        """What was inferred, ignored or missing in the files."""
        return [*map(str, self._spec.remarks.notes), *self._pipeline.notes]

    @property
    def special_tokens(self) -> dict[str, str]:
        """The token for each role that the files give: `unk`, `pad`, `bos`, `eos` and others."""
        return dict(self._spec.special_tokens)

    @property
    def model_max_length(self) -> int | None:
        """The most tokens that the model takes, if the files say."""
        return self._spec.model_max_length

    @property
    def chat_template(self) -> str | None:
        """The Jinja source that `chat` uses by default, if the files have one."""
        return self._spec.chat_templates.get("default")

    def token_to_id(self, token: str) -> int | None:
        """The id of a token in its stored form, or None if there is none."""
        return self._vocabulary.id_of.get(_as_text(token, "token"))

    def id_to_token(self, id: int) -> str | None:
        """The stored form of the token with this id, or None if there is none."""
        tokens = self._vocabulary.tokens
        return tokens[id] if 0 <= operator.index(id) < len(tokens) else None

    def encode(
        self,
        text: str | Iterable[str],
        pair: str | Iterable[str] | None = None,
        *,
        add_special_tokens: bool = True,
        truncation: bool | str = False,
        padding: bool | str = False,
        max_length: int | None = None,
        is_split_into_words: bool = False,
        stride: int = 0,
    ) -> Encoding:
        """Encodes a text, or a pair of texts.

        Args:
            text: The text.
            pair: The second text of a pair.
            add_special_tokens: Whether the template adds its tokens, such as `[CLS]`.
            truncation: True cuts to `max_length`, else to the model's limit, else as the file
                says. `"longest_first"`, `"only_first"` and `"only_second"` also say which text.
            padding: True pads to `max_length`, else as the file says. `"max_length"` prefers
                the model's limit to the file's length.
            max_length: A length with special tokens. Alone it truncates, as in `transformers`.
            is_split_into_words: Each text is a list of words. `word_ids` then index that list,
                and each word is spelled as it stands after a space.
            stride: Truncates, and lets each window of `overflowing` repeat this many tokens of
                the one before.
        """
        texts = [self._tokenize(text, "text", is_split_into_words)]
        if pair is not None:
            texts.append(self._tokenize(pair, "pair", is_split_into_words))
        truncation = truncation or bool(stride) or (max_length is not None and not padding)
        window = self._pipeline.post_processor.finish(
            texts,
            add_special_tokens,
            choose_truncation(self._spec, truncation, max_length, stride),
            choose_padding(self._spec, padding, max_length, self.token_to_id),
        )
        return Encoding(window, self._vocabulary)

    def _tokenize(self, text: object, argument: str, is_split: bool) -> TextTokens:
        if isinstance(text, str) and not is_split:
            return self._pipeline.tokenize(text)
        if is_split:
            return self._internals.for_words.tokenize_words(_as_words(text, argument))
        hint = " For words, pass is_split_into_words=True; for many texts, call encode_batch."
        raise TypeError(
            f"{argument} must be a str, not {type(text).__name__}.{hint * _is_list(text)}"
        )

    def encode_batch(
        self, texts: Iterable[str | None], *, add_special_tokens: bool = True
    ) -> "pd.Series":
        """The ids of each text of a list or Series, as int32 arrays under the same index."""
        from tokwidget.tokenizer.text_column import TextColumn

        bulk, post_processor = self._pipeline.bulk, self._pipeline.post_processor

        def encode(batch: Batch) -> list[NDArray[np.int32]]:
            ids, first = post_processor.wrap_ids(*bulk.encode(batch), add_special_tokens)
            np.maximum(ids, -1, out=ids)
            return [ids[start:end] for start, end in pairwise(first.tolist())]

        column = TextColumn(texts)
        return column.arrays((ids for part in column.map(encode) for ids in part), self.name)

    @overload
    def count(self, texts: str, *, add_special_tokens: bool = True) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def count(
        self, texts: Iterable[str | None], *, add_special_tokens: bool = True
    ) -> "pd.Series": ...
    def count(
        self, texts: str | Iterable[str | None], *, add_special_tokens: bool = True
    ) -> "int | pd.Series":
        """The number of tokens in a text, or in each text of a list or Series."""
        pipeline, lengths = self._pipeline, self._pipeline.post_processor.lengths
        if isinstance(texts, str):
            return lengths(pipeline.count(texts), add_special_tokens)
        from tokwidget.tokenizer.text_column import TextColumn

        def count(batch: Batch) -> NDArray[np.int32]:
            return lengths(pipeline.bulk.count(batch), add_special_tokens)

        column = TextColumn(texts)
        return column.integers(column.map(count), self.name)

    def decode(self, ids: Iterable[int], *, skip_special_tokens: bool = True) -> str:
        """The text for some ids. An id that no token has is skipped, as in `tokenizers`."""
        if self._spec.config.get("separate_vocabs"):
            raise TokwidgetError(
                f"{self.name} encodes with vocab.json, but its model writes the ids of "
                "target_vocab.json. Decode those with transformers' MarianTokenizer. For the "
                "pieces of source ids, call id_to_token."
            )
        numbers = ids if isinstance(ids, list) else _as_ids(ids)
        try:
            packed = array.array("I", numbers)
        except OverflowError:
            if (lowest := min(numbers)) < 0:
                raise TokwidgetError(
                    f"{self.name} cannot decode -1, which stands for a token whose id the files do "
                    "not give. Load a folder that has its vocab.json."
                    if lowest == -1 and self._spec.lacks_vocabulary
                    else f"{self.name} cannot decode the negative id {lowest}. Leave such ids out."
                ) from None
            packed = array.array("I", [number for number in numbers if number < 2**32])
        decoder = self._internals.id_decoder(bool(skip_special_tokens))
        return decoder.decode(np.frombuffer(packed, np.uint32))

    def vocab(self) -> "pd.DataFrame":
        """The vocabulary, indexed by id.

        The columns are `token` (as stored), `text` (readable), `kind`, `script`, `bytes` (its
        length), Unigram's `score`, and for BPE the `rank`, `left` and `right` of its merge.
        """
        return self._vocabulary.frame()

    def chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        add_generation_prompt: bool | None = None,
        truncation: bool = False,
        max_length: int | None = None,
        train_on: str = "all",
        **variables: Any,
    ) -> "Chat":
        """Renders messages with the chat template, and tells their tokens from its overhead.

        By default a generation prompt is added unless the last message is the assistant's.
        `truncation=True` cuts the ids and the mask to `max_length`, else to the model's limit.
        `train_on="last"` leaves only the assistant's last message in the mask.
        `variables` go to the template, as in `transformers`: `tools`, `documents` and any other.
        """
        from tokwidget.chat import render_chat

        limit = choose_truncation(self._spec, truncation, max_length)
        arguments = {"add_generation_prompt": add_generation_prompt, "train_on": train_on}
        pipeline = self._internals.for_chats.pipeline
        return render_chat(self._spec, pipeline, messages, arguments | variables, limit, max_length)

    def to_dict(self) -> dict[str, Any]:
        """The content of this tokenizer's tokenizer.json. `tokwidget.load` takes it back.

        Roles and the chat template are not in it: `save` writes them to files of their own.
        """
        from tokwidget.tokenizer.saving import as_dict

        return as_dict(self._spec)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Writes a folder that the tokenizer's own libraries read to the same ids.

        That is tokenizer.json and its config; for speech and translation the files of their class;
        and for a SentencePiece model a tokenizer.model. What they would read otherwise is refused.
        `overwrite` replaces a tokenizer that is there. Files of it that nothing replaces are kept
        in a subfolder.
        """
        from tokwidget.tokenizer.saving import save

        return save(self._internals, folder, overwrite)

    def __len__(self) -> int:
        return self.vocab_size

    def __call__(self, text: object = "", *_: object, **__: object) -> NoReturn:
        refuse_call(text)

    def __repr__(self) -> str:
        model = type(self._spec.model).__name__
        return f"Tokenizer({self.name!r}, {model}, {self.vocab_size:,} tokens)"

    def __reduce__(self) -> tuple[type["Tokenizer"], tuple[Spec]]:
        return Tokenizer, (self._spec,)


def internals(tok: Tokenizer) -> Internals:
    """A function, so that the spec, the pipeline and the vocabulary stay off the public class."""
    return tok._internals  # noqa: SLF001


def _as_text(value: object, argument: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{argument} must be a str, not {type(value).__name__}.")
    return value


def _is_list(value: object) -> TypeGuard[Iterable]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)


def _as_words(value: object, argument: str) -> list[str]:
    if not _is_list(value):
        raise TypeError(
            f"With is_split_into_words=True, {argument} must be a list of words, "
            f"not {type(value).__name__}."
        )
    return [_as_text(word, f"Each word of {argument}") for word in value]


def _as_ids(value: object) -> list[int]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise TypeError(f"ids must be a list of integers, not {type(value).__name__}.")
    # An array or a tensor converts all its entries at once.
    return list(value.tolist() if hasattr(value, "tolist") else value)
