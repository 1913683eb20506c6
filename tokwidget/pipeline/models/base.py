"""What the four models have in common."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tokwidget.kernels.longest_match import list_matches
from tokwidget.kernels.memory import Ints
from tokwidget.kernels.tokens import ABSENT, Tokens
from tokwidget.patterns import Dfa
from tokwidget.pipeline import tables
from tokwidget.pipeline.output.results import Steps, Words
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.pre_tokenized import NO_INTS, PreTokenized


class Respelling(NamedTuple):
    """A last step before the model that only puts one character for another, as ByteLevel does."""

    chars: Ints  # what each of the first 256 code points becomes
    by_byte: bool  # each byte counts as the code point of that number


class Model:
    vocab: Mapping[str, int]
    # By id.
    tokens: Sequence[str | None]
    unk_id: int | None
    # Whether a word can need an unknown token that the vocabulary lacks.
    can_fail: bool
    # False if the files list only some of the tokens. See `WordLevelModel`.
    is_complete = True
    # The most tokens that one byte can yield.
    _tokens_per_byte = 1
    # By byte: the token to fall back on, or -1.
    _byte_ids: Ints | None = None

    def encode(self, pre_tokens: PreTokenized, *, flag_unknown: bool = True) -> Tokens:
        """The tokens of each pre-token, with `ABSENT` for an unknown token that has no id.

        With `flag_unknown`, a pre-token that has an unknown token counts as lossy.
        """
        out = self._new_tokens(pre_tokens)
        count = self._run(pre_tokens, out)
        ids = out.ids[:count]
        if flag_unknown and self.unk_id is not None:
            unknown = np.flatnonzero(ids == self.unk_id)
            out.lossy[np.searchsorted(out.first, unknown, "right") - 1] = True
        return Tokens(ids, out.starts[:count], out.ends[:count], *out[3:])

    def respelling(self, respelling: Respelling) -> "Model | None":
        """A twin that takes text as it is before that change, if the model can fold it in."""
        return None

    def encode_words(self, words: Sequence[str]) -> Words:
        out = self.encode(PreTokenized(Batch.from_strings(words)))
        return Words(self.listed(out.ids), out.first)

    def listed(self, ids: Ints) -> Ints:
        """The ids as users get them: -1 for a token whose id the files do not give."""
        return ids

    def count_line_breaks(self, newline: str) -> Ints:
        """By id: how often the token has `newline`, or the byte token for it."""
        counts = np.zeros(len(self.tokens), np.int32)
        if newline in (joined := "".join(filter(None, self.tokens))):
            ends = tables.lengths(self.tokens).cumsum()
            places = np.flatnonzero(tables.code_points(joined) == ord(newline))
            np.add.at(counts, ends.searchsorted(places, "right"), 1)
        if self._byte_ids is not None and self._byte_ids[ord("\n")] >= 0:
            counts[self._byte_ids[ord("\n")]] = 1
        return counts

    def steps(self, word: str) -> Steps:
        """How `encode` arrives at the tokens of one word."""
        raise NotImplementedError

    def count_entries(self, added: Mapping[str, int]) -> int:
        """The distinct tokens, together with these added ones."""
        return len(self.vocab) + sum(token not in self.vocab for token in added)

    def safe_splits(self) -> Dfa | None:
        """Matches stretches of a long word that the model encodes independently, if it has such."""
        return None

    def spell(
        self, pre_tokens: PreTokenized, out: Tokens, ids: list[int], keep_unknown: bool
    ) -> list[str]:
        """The tokens' stored forms; the text itself for one with no id, or unknown on request."""
        stored = self.tokens
        if not ids or (min(ids) >= 0 and not keep_unknown):
            return [stored[token_id] or "" for token_id in ids]
        as_text = [i < 0 or (keep_unknown and i == self.unk_id) for i in ids]
        texts = iter(pre_tokens.spell(out.starts[as_text], out.ends[as_text]))
        return [
            next(texts) if is_text else stored[i] or ""
            for i, is_text in zip(ids, as_text, strict=True)
        ]

    def _run(self, pre_tokens: PreTokenized, out: Tokens) -> int:
        raise NotImplementedError

    def _new_tokens(self, pre_tokens: PreTokenized) -> Tokens:
        room, count = len(pre_tokens.text) * self._tokens_per_byte, len(pre_tokens.starts)
        return Tokens(
            np.empty(room, np.int32),
            np.empty(room, np.int32) if pre_tokens.aligned else NO_INTS,
            np.empty(room, np.int32) if pre_tokens.aligned else NO_INTS,
            np.empty(count + 1, np.int32),
            np.zeros(count, np.bool_),
            pre_tokens.new_marks(),
        )

    def _set_vocab(self, vocab: Mapping[str, int], unk_token: str | None) -> Ints:
        """Returns the ids in the order of `vocab`."""
        self.vocab = vocab
        self.unk_id = None if unk_token is None else vocab.get(unk_token)
        self.can_fail = self.unk_id is None
        ids, self.tokens = tables.integers(vocab.values()), list(vocab)
        if not np.array_equal(ids, np.arange(len(ids))):
            by_id = np.full(ids.max() + 1, None, np.object_)
            by_id[ids] = self.tokens
            self.tokens = by_id.tolist()
        return ids

    @property
    def _kernel_unk_id(self) -> int:
        return ABSENT if self.unk_id is None else self.unk_id


def byte_ids(vocab: Mapping[str, int]) -> Ints:
    return tables.integers(vocab.get(f"<0x{byte:02X}>", -1) for byte in range(256))


class Word:
    """One word as a pre-token, for recording a model's steps in characters."""

    def __init__(self, word: str) -> None:
        self.pre_tokens = PreTokenized(Batch.from_strings([word]), align=True)
        is_start = np.append(self.pre_tokens.text & 0xC0 != 0x80, True)
        self.char_at: list[int] = (np.cumsum(is_start) - 1).tolist()
        self.byte_at: list[int] = np.flatnonzero(is_start).tolist()
        self._found = np.empty((len(word), 2), np.int32)

    def matches(self, trie: Ints, start: int) -> list[tuple[int, int]]:
        """The end and id of each entry that starts at a character, longest first."""
        count = list_matches(self.pre_tokens.text, self.byte_at[start], trie, self._found)
        return [(self.char_at[end], token_id) for end, token_id in self._found[:count].tolist()]
