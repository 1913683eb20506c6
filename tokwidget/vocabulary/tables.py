"""The tokens by id, and what each means: its bytes, readable text, kind, script and origin."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, count
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec as specs
from tokwidget import unicode
from tokwidget.formats.vocab import token_ids
from tokwidget.pipeline.alphabet import BYTE_TO_CHAR
from tokwidget.pipeline.engine import Pipeline
from tokwidget.vocabulary.spelling import FALLBACK_BYTES, Spelling, readable

if TYPE_CHECKING:
    import pandas as pd

NEUTRAL_SCRIPTS = ("Common", "Inherited", "Unknown")
_SPARE = re.compile(r"\[unused_?\d+\]|<unused_?\d+>|madeupword\d+", re.IGNORECASE)


class Vocabulary:
    def __init__(self, spec: specs.Spec, pipeline: Pipeline) -> None:
        self._spec = spec
        self._model = pipeline.model
        self._added_spellings = pipeline.added_spellings
        self.spelling = Spelling.of(spec)
        # A view asks about the same tokens at every keystroke.
        self._described: dict[int, tuple[str, str]] = {}

    @cached_property
    def tokens(self) -> list[str | None]:
        """The stored forms by id, None in a gap. An added token wins over a model's token."""
        tokens = list(self._model.tokens)
        tokens += [None] * (max(self._added_spellings, default=-1) + 1 - len(tokens))
        for token_id, spelling in self._added_spellings.items():
            tokens[token_id] = spelling
        return tokens

    @cached_property
    def id_of(self) -> dict[str, int]:
        return {
            **self._model.vocab,
            **{token.content: token.id for token in self._spec.added_tokens},
        }

    @cached_property
    def size(self) -> int:
        """The length of `id_of`, which is slow to build."""
        return self._model.count_entries({t.content: t.id for t in self._spec.added_tokens})

    @cached_property
    def added(self) -> dict[int, specs.AddedToken]:
        return {token.id: token for token in self._spec.added_tokens}

    @cached_property
    def unknown_token(self) -> str | None:
        """The unknown token that the model names, whether or not the vocabulary has it."""
        model = self._spec.model
        if isinstance(model, specs.Unigram):
            return None if model.unk_id is None else model.pieces[model.unk_id]
        return model.unk_token

    @cached_property
    def ids(self) -> list[int]:
        """The ids that have a token, in order."""
        return [id for id, token in enumerate(self.tokens) if token is not None]

    def is_spare(self, id: int) -> bool:
        """Whether the token only holds a place for a later one, as BERT's `[unused0]`."""
        return bool(_SPARE.fullmatch(self.tokens[id] or ""))

    def token_bytes(self, id: int) -> bytes:
        """The source bytes that the token stands for; a word boundary that it marks is a space."""
        added = self.added.get(id)
        if added is None or added.content == self.spelling.space:
            return self.spelling.token_bytes(self.tokens[id] or "")
        if added.normalized and self.spelling.space and not added.special:
            return added.content.replace(self.spelling.space, " ").encode()
        return added.content.encode()

    def text(self, id: int) -> str:
        return (self._described.get(id) or self._describe(id))[0]

    def kind(self, id: int) -> str:
        """One of "normal", "byte", "added", "special" and "unknown"."""
        return (self._described.get(id) or self._describe(id))[1]

    def _describe(self, id: int) -> tuple[str, str]:
        data = self.token_bytes(id)
        self._described[id] = readable(data), self._kind(id, not _is_utf8(data))
        return self._described[id]

    def _kind(self, id: int, is_fragment: bool) -> str:
        token = self.tokens[id] or ""
        if token == self.unknown_token:
            return "unknown"
        if added := self.added.get(id):
            has_role = added.content in self._spec.special_tokens.values()
            is_marker = added.content == self.spelling.space
            return "special" if added.special or (has_role and not is_marker) else "added"
        return "byte" if is_fragment or self.spelling.is_fallback(token) else "normal"

    @cached_property
    def all_bytes(self) -> list[bytes]:
        """`token_bytes` by id."""
        data = self.spelling.tokens_bytes([token or "" for token in self.tokens])
        for id in self.added:
            data[id] = self.token_bytes(id)
        return data

    @cached_property
    def fragments(self) -> NDArray[np.bool_]:
        """By id: the token's bytes are not valid UTF-8 alone."""
        return self._are_fragments(self.tokens, np.arange(len(self.tokens)))

    def fragments_among(self, ids: NDArray[np.integer]) -> NDArray[np.integer]:
        """The ids that `fragments` flags, in a time that follows their number."""
        if not (self.spelling.byte_level or self.spelling.byte_fallback):
            return ids[:0]
        ids = np.flatnonzero(np.bincount(ids[ids >= 0]))
        return ids[self._are_fragments(list(map(self.tokens.__getitem__, ids.tolist())), ids)]

    def _are_fragments(self, tokens: list[str | None], ids: NDArray) -> NDArray[np.bool_]:
        suspects = _broken_in_byte_alphabet(tokens) if self.spelling.byte_level else []
        if self.spelling.byte_fallback:
            suspects += compress(count(), map(FALLBACK_BYTES.__contains__, tokens))
        fragments = np.zeros(len(tokens), bool)
        fragments[suspects] = [not _is_utf8(self.token_bytes(id)) for id in ids[suspects].tolist()]
        return fragments

    def unusual_ids(self) -> set[int]:
        """The tokens whose kind their bytes do not tell."""
        names = {self.unknown_token, *(FALLBACK_BYTES if self.spelling.byte_fallback else ())}
        return {*self.added, *compress(count(), map(names.__contains__, self.tokens))}

    def frame(self) -> "pd.DataFrame":
        return self._frame.copy()

    @cached_property
    def _frame(self) -> "pd.DataFrame":
        import pandas as pd

        from tokwidget.vocabulary.building_merges import building_merges

        ids, fragments = self.ids, self.fragments.tolist()
        index = pd.Index(ids, name="id", dtype="int64")
        data = [self.all_bytes[id] for id in ids]
        kinds = ["byte" if is_fragment else "normal" for is_fragment in fragments]
        for id in self.unusual_ids():
            kinds[id] = self._kind(id, fragments[id])
        frame = pd.DataFrame(
            {
                "token": [self.tokens[id] for id in ids],
                "text": list(map(readable, data)),
                "kind": [kinds[id] for id in ids],
                "script": _scripts(data, self.fragments[ids]),
                "bytes": np.fromiter(map(len, data), np.int64, len(ids)),
            },
            index,
        )
        model = self._spec.model
        scores = model.scores if isinstance(model, specs.Unigram) else np.empty(0)
        frame["score"] = pd.Series(scores, dtype="float64").reindex(index)
        merges = model.merges if isinstance(model, specs.BPE) else specs.NO_MERGES
        left, right, merged, rank = building_merges(merges).rows.T
        frame["rank"] = pd.Series(rank, merged, dtype="Int64").reindex(index)
        for side, parents in (("left", left), ("right", right)):
            frame[side] = frame["token"].reindex(parents).set_axis(merged).reindex(index)
        return frame


class Use(NamedTuple):
    """What relies on a token's id, as "the pad token", and how a call of `edit` can end that."""

    user: str
    way_out: str


def ids_in_use(spec: specs.Spec) -> dict[int, Use]:
    """The ids that the padding, a role, the post-processor or the model itself names."""
    model, uses = spec.model, dict[int | None, Use]()
    ids = token_ids(spec, spec.special_tokens.values())
    if spec.padding:
        uses[spec.padding.pad_id] = Use("the padding", "Add special_tokens={'pad': None}.")
    for role, token in spec.special_tokens.items():
        uses[ids.get(token)] = Use(f"the {role} token", f"Add special_tokens={{{role!r}: None}}.")
    for item in template_tokens(spec):
        uses[item.id] = Use("inserted by the post-processor", "Give a post_processor without it.")
    if isinstance(model, specs.Unigram):
        unk_id = model.unk_id
    else:
        unk_id = None if model.unk_token is None else model.vocab.get(model.unk_token)
    uses[unk_id] = Use("the model's unknown token", "Leave it out of remove.")
    return {token_id: use for token_id, use in uses.items() if token_id is not None}


def template_tokens(spec: specs.Spec) -> list[specs.TemplateToken]:
    templates = [step for step in spec.post_processors if isinstance(step, specs.Template)]
    items = [item for each in templates for item in (*each.single, *(each.pair or ()))]
    return [item for item in items if isinstance(item, specs.TemplateToken)]


def _is_utf8(data: bytes) -> bool:
    return data.isascii() or len(data.decode(errors="ignore").encode()) == len(data)


def _broken_in_byte_alphabet(tokens: Sequence[str | None]) -> list[int]:
    """The ids of the tokens that are not valid UTF-8. One `decode` of all, joined, finds them."""
    texts: Sequence[Any] = [token or "" for token in tokens] if None in tokens else tokens
    # Any ASCII byte does for the rest, since only validity matters.
    byte_of = np.ones(0x110000, np.uint8)
    byte_of[[ord(character) for character in BYTE_TO_CHAR[0x80:]]] = np.arange(0x80, 0x100)
    data = byte_of[_code_points(" ".join([*texts, ""]))]
    sizes = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
    data[np.cumsum(sizes) - 1] = 0
    valid = np.frombuffer(data.tobytes().decode(errors="ignore").encode(), np.uint8)
    return np.flatnonzero(np.diff(np.flatnonzero(valid == 0), prepend=-1) != sizes).tolist()


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def _scripts(tokens: list[bytes], fragments: NDArray[np.bool_]) -> list[str]:
    """The script of each token's first letter; without one, "Common", or "Bytes" if partial."""
    script_of, names = unicode.scripts()
    texts = [token.decode(errors="ignore") for token in tokens]
    scripts = script_of[_code_points("".join(texts))]
    owners = np.repeat(np.arange(len(texts)), np.fromiter(map(len, texts), np.int64, len(texts)))
    letters = ~np.isin(names, NEUTRAL_SCRIPTS)[scripts]
    lettered, first = np.unique(owners[letters], return_index=True)
    result = np.where(fragments, "Bytes", "Common").astype(object)
    result[lettered] = np.array(names, object)[scripts[letters][first]]
    return result.tolist()
