"""Moves the token ids in a model's config and generation config to a new vocabulary."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tokwidget.errors import TokwidgetError
from tokwidget.models.embeddings import has_base
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.wording import quoted

# Such as `eos_token_id`, `image_token_index`, and XLM's `pad_index`.
_ID_KEY = re.compile(r"(\w+)_token_(?:ids?|index)|(bos|eos|pad|unk|mask)_index")
# These hold lists or dicts of ids. An id whose token is gone is left out.
_COLLECTIONS = ("suppress_tokens", "begin_suppress_tokens", "lang_to_id", "task_to_id")


def nested_configs(config: Any) -> Iterator[Any]:
    """A config and its parts, such as `text_config`."""
    yield config
    for part in vars(config).values():
        if has_base(part, "PreTrainedConfig") or has_base(part, "PretrainedConfig"):
            yield from nested_configs(part)


class ConfigIds:
    def __init__(self, old: Tokenizer, new: Tokenizer, pieces: dict[int, list[int]]) -> None:
        """`pieces` is `id_map`. A new token may be one old piece too, so spelling goes first."""
        self._old, self._new = old, new
        was, now = (internals(tok).vocabulary.tokens for tok in (old, new))
        single = [(own[0], id) for id, own in reversed(pieces.items()) if len(own) == 1]
        self._moved = dict(single) | {a: b for a, b in single if a == b}
        self._moved |= {a: b for a, b in single if was[a] == now[b]}

    def follow(self, config: Any) -> None:
        """Changes `config` in place."""
        for part in nested_configs(config):
            for key, value in list(vars(part).items()):
                if (moved := self._value(key, value)) is not value:
                    setattr(part, key, moved)

    def _value(self, key: str, value: Any) -> Any:
        if named := _ID_KEY.fullmatch(key):
            return self._role_ids(key, named[1] or named[2], value)
        if not value:
            return value
        if key in _COLLECTIONS and isinstance(value, Mapping):
            return {name: self._id(id) for name, id in value.items() if self._survive([id])}
        if key in _COLLECTIONS:
            return [self._id(id) for id in value if self._survive([id])]
        if key in ("bad_words_ids", "force_words_ids"):
            return [list(map(self._id, ids)) for ids in value if self._survive(ids)] or None
        if key == "sequence_bias":
            biases = value.items() if isinstance(value, Mapping) else value
            return [[list(map(self._id, ids)), by] for ids, by in biases if self._survive(ids)]
        if key == "forced_decoder_ids":
            return [[place, self._required(key, id)] for place, id in value]
        return value

    def _role_ids(self, key: str, role: str, value: Any) -> Any:
        """An id follows its token, unless the role that it stood for has gone to another token."""
        was, now = (_role_id(tok, role) for tok in (self._old, self._new))
        is_reassigned = now is not None and (was is None or self._moved.get(was) != now)
        if isinstance(value, list | tuple):
            ids = [self._id(id) for id in value if self._survive([id])]
            return list(dict.fromkeys([now] * is_reassigned + ids))
        if value is None and is_reassigned:
            return now
        if isinstance(value, int) and (is_reassigned or not self._survive([value])):
            return self._required(key, value) if now is None else now
        return self._id(value)

    def _required(self, key: str, id: int | None) -> int | None:
        if id is not None and not self._survive([id]):
            token = self._old.id_to_token(id) or ""
            raise TokwidgetError(
                f"{self._new.name} lacks {quoted(token)}, which is the model's {key}. "
                "Add it with tw.edit(new, add=[...])."
            )
        return self._id(id)

    def _survive(self, ids: list[int]) -> bool:
        return all(id in self._moved or self._old.id_to_token(id) is None for id in ids)

    def _id(self, id: Any) -> Any:
        """What was no token's id, such as None or -1, stays."""
        return self._moved.get(id, id)


def _role_id(tok: Tokenizer, role: str) -> int | None:
    token = tok.special_tokens.get(role)
    return None if token is None else tok.token_to_id(token)
