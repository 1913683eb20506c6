"""What each token of a vocabulary means: its bytes, readable text, kind, script and origin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tokwidget import spec as specs
from tokwidget import unicode
from tokwidget.pipeline.alphabet import BYTE_TO_CHAR, to_bytes

if TYPE_CHECKING:
    import pandas as pd

FALLBACK_BYTES = {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}

# The "surrogateescape" handler turns a byte that is no part of a character into U+DC00 + byte.
_STRAY_BYTES = {0xDC00 + byte: f"<0x{byte:02X}>" for byte in range(0x80, 0x100)}
_NEUTRAL_SCRIPTS = ("Common", "Inherited", "Unknown")


def readable(data: bytes) -> str:
    """`data` as text, with each byte of a partial character written like `<0xE0>`."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode(errors="surrogateescape").translate(_STRAY_BYTES)


@dataclass(frozen=True)
class Spelling:
    """How a vocabulary writes text. An affix or marker that it does not use is empty."""

    byte_level: bool
    byte_fallback: bool
    # Stands for a space, as `▁` or a CTC vocabulary's `|`.
    space: str
    # Marks a token that continues a word, as `##`, or ends one, as `</w>`.
    prefix: str
    suffix: str

    @classmethod
    def of(cls, spec: specs.Spec) -> "Spelling":
        stages = spec.normalizers + spec.pre_tokenizers
        return cls(
            byte_level=any(isinstance(stage, specs.ByteLevel) for stage in stages),
            byte_fallback=getattr(spec.model, "byte_fallback", False),
            space=next(filter(None, map(_space_marker, stages)), ""),
            prefix=getattr(spec.model, "continuing_subword_prefix", ""),
            suffix=getattr(spec.model, "end_of_word_suffix", ""),
        )

    def is_fallback(self, token: str) -> bool:
        return self.byte_fallback and token in FALLBACK_BYTES

    def affixes(self, token: str) -> tuple[bool, str, bool]:
        """Whether `token` continues a word, the token without affixes, and whether it ends one."""
        continues = bool(self.prefix) and token.startswith(self.prefix) and token != self.prefix
        stem = token.removeprefix(self.prefix) if continues else token
        ends = bool(self.suffix) and stem.endswith(self.suffix) and stem != self.suffix
        return continues, stem.removesuffix(self.suffix) if ends else stem, ends

    def stem_bytes(self, stem: str) -> bytes:
        """The source bytes behind text as the model sees it."""
        data = (self.byte_level and to_bytes(stem)) or stem.encode()
        return data.replace(self.space.encode(), b" ") if self.space else data

    def token_bytes(self, token: str) -> bytes:
        if self.is_fallback(token):
            return FALLBACK_BYTES[token]
        if not (self.prefix or self.suffix):
            return self.stem_bytes(token)
        _, stem, ends = self.affixes(token)
        return self.stem_bytes(stem) + b" " * ends


def _space_marker(stage: specs.Normalizer | specs.PreTokenizer) -> str:
    match stage:
        case specs.Metaspace(replacement=marker):
            return marker.strip()
        case specs.Replace(pattern, marker) if pattern.source in (" ", " +", r"\s", r"\s+"):
            return marker.strip()
    return ""


class Vocabulary:
    """`tokens` lists the stored forms by id, with None for an id that no token has."""

    def __init__(self, spec: specs.Spec, tokens: Sequence[str | None]) -> None:
        self._spec = spec
        self._tokens = tokens
        self.spelling = Spelling.of(spec)
        # A view asks about the same tokens at every keystroke.
        self._described: dict[int, tuple[str, str]] = {}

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
        return [id for id, token in enumerate(self._tokens) if token is not None]

    def token_bytes(self, id: int) -> bytes:
        """The source bytes that the token stands for; a word boundary that it marks is a space."""
        added = self.added.get(id)
        if added is None or added.content == self.spelling.space:
            return self.spelling.token_bytes(self._tokens[id] or "")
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
        token = self._tokens[id] or ""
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
        return list(map(self.token_bytes, range(len(self._tokens))))

    @cached_property
    def fragments(self) -> NDArray[np.bool_]:
        """By id: the token's bytes are not valid UTF-8 alone."""
        suspects = _broken_in_byte_alphabet(self._tokens) if self.spelling.byte_level else []
        if self.spelling.byte_fallback:
            suspects += compress(count(), map(FALLBACK_BYTES.__contains__, self._tokens))
        fragments = np.zeros(len(self._tokens), bool)
        fragments[suspects] = [not _is_utf8(self.token_bytes(id)) for id in suspects]
        return fragments

    def frame(self) -> "pd.DataFrame":
        return self._frame.copy()

    @cached_property
    def _frame(self) -> "pd.DataFrame":
        import pandas as pd

        from tokwidget.parents import building_merges

        ids, fragments = self.ids, self.fragments.tolist()
        index = pd.Index(ids, name="id", dtype="int64")
        data = [self.all_bytes[id] for id in ids]
        frame = pd.DataFrame(
            {
                "token": [self._tokens[id] for id in ids],
                "text": list(map(readable, data)),
                "kind": [self._kind(id, fragments[id]) for id in ids],
                "script": _scripts(data, self.fragments[ids]),
                "bytes": np.fromiter(map(len, data), np.int64, len(ids)),
            },
            index,
        )
        model = self._spec.model
        scores = model.scores if isinstance(model, specs.Unigram) else np.empty(0)
        frame["score"] = pd.Series(scores, dtype="float64").reindex(index)
        merges = model.merges if isinstance(model, specs.BPE) else np.empty((0, 4), np.int32)
        left, right, merged, rank = building_merges(merges).T
        frame["rank"] = pd.Series(rank, merged, dtype="Int64").reindex(index)
        for side, parents in (("left", left), ("right", right)):
            frame[side] = frame["token"].reindex(parents).set_axis(merged).reindex(index)
        return frame


def _is_utf8(data: bytes) -> bool:
    return data.isascii() or len(data.decode(errors="ignore").encode()) == len(data)


def _broken_in_byte_alphabet(tokens: Sequence[str | None]) -> list[int]:
    """The ids of the tokens that lose bytes when all are decoded at once, with a 0 after each."""
    texts = [token or "" for token in tokens]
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
    letters = ~np.isin(names, _NEUTRAL_SCRIPTS)[scripts]
    lettered, first = np.unique(owners[letters], return_index=True)
    result = np.where(fragments, "Bytes", "Common").astype(object)
    result[lettered] = np.array(names, object)[scripts[letters][first]]
    return result.tolist()
