"""The step for SentencePiece's compiled rules."""

from dataclasses import replace
from typing import Any

import numpy as np

from tokwidget import spec, unicode
from tokwidget.kernels.memory import Bytes, Ints
from tokwidget.kernels.precompiled import Charsmap, apply_charsmap
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.pre_tokenized import Boundary, PreTokenized, Step

# The bits of a unit that must equal the byte that leads to it.
_LABEL = 0x800000FF


def _offset(units: Any) -> Any:
    """What a unit's position is combined with, by exclusive or, to find its children."""
    return (units >> 10) << ((units & 512) >> 6)


class ApplyCharsmap(Step):
    rewrites = True

    def __init__(self, component: spec.Precompiled) -> None:
        """The blob is the trie's size in bytes, the trie, and the replacements."""
        blob = component.charsmap
        size = int.from_bytes(blob[:4], "little")
        self._table = Charsmap(
            np.frombuffer(blob[4 : 4 + size], np.uint32),
            np.frombuffer(blob[4 + size :] + b"\0", np.uint8),
            np.zeros(256, np.uint8),
            component.by_grapheme,
            *unicode.grapheme_automaton(),
            unicode.mask("white_space"),
        )
        self._table = self._table._replace(shortcuts=self._find_shortcuts())

    def __call__(self, pre_tokens: PreTokenized) -> None:
        sources = pre_tokens.source[pre_tokens.starts] if pre_tokens.follows_openings else None
        pre_tokens.rewrite(
            lambda out: apply_charsmap(
                pre_tokens.text, pre_tokens.starts, pre_tokens.ends, out, self._table
            ),
            len(pre_tokens.text) * 3 // 2,
        )
        # `tokenizers` overlooks a deletion at the very start, and Metaspace's "first" sees that.
        if sources is not None:
            pre_tokens.reopen(sources)

    def follow(self, boundary: Boundary) -> Boundary | None:
        """Both characters must be replaced as they would be alone, whatever stands around them."""
        classes, steps = self._table.grapheme_classes, self._table.grapheme_steps
        starts_grapheme = steps & 1 == 1
        # A few signs join whatever follows them. That is harmless if no rule starts with one.
        joining = ~starts_grapheme[:, classes[ord("a")]]
        joining[0] = False
        is_joiner = joining[steps >> 1].any(axis=0)
        joiners = np.flatnonzero(is_joiner[classes]).tolist()
        if not self._table.by_grapheme or any(map(self._starts_rule, joiners)):
            return None
        right = self._try([chr(boundary.right)])[0][0]
        if len(right) != 1 or (ord(right) == boundary.right and self._starts_rule(boundary.right)):
            return None
        separates = starts_grapheme[1:][~joining[1:]].all(axis=0)
        if not separates[classes[boundary.right]] and boundary.right != ord("\n"):
            return None
        boundary = boundary.only(
            (separates & ~is_joiner)[classes[boundary.lefts]] & (boundary.lefts != ord("\r"))
        )
        lefts = self._last_chars(boundary.lefts)
        return replace(boundary, lefts=lefts, right=ord(right)).only(lefts >= 0)

    def _starts_rule(self, char: int) -> bool:
        units, node = self._table.units, 0
        for byte in chr(char).encode():
            node ^= _offset(int(units[node])) ^ byte
            if node >= len(units) or units[node] & _LABEL != byte:
                return False
        return True

    def _last_chars(self, chars: Ints) -> Ints:
        """The last character of what each becomes, or -1 if it is deleted."""
        pre_tokens = PreTokenized(Batch.from_code_points(chars))
        self(pre_tokens)
        results = np.frombuffer(
            f"{pre_tokens.text.tobytes().decode()} ".encode("utf-32-le"), np.int32
        )
        ends = np.searchsorted(np.flatnonzero(pre_tokens.text & 0xC0 != 0x80), pre_tokens.ends)
        return np.where(pre_tokens.starts < pre_tokens.ends, results[ends - 1], np.int32(-1))

    def _find_shortcuts(self) -> Bytes:
        """Runs the rules on all of ASCII, to learn which characters need no search."""
        alone = [bytes([byte]) for byte in range(128)]
        results, lossy = self._try([text.decode() for text in alone])
        shortcuts = np.zeros(256, np.uint8)
        for byte, result in enumerate(results):
            if len(result) == 1 and not lossy[byte]:
                shortcuts[byte] = ord(result) if result.isascii() else 0
        if self._table.by_grapheme:
            # CR LF is the only ASCII grapheme of two characters.
            shortcuts[ord("\r")] = 0
        else:
            shortcuts[self._starts_of_ascii_pairs()] = 0
        return shortcuts

    def _try(self, texts: list[str]) -> tuple[list[str], list[bool]]:
        pre_tokens = PreTokenized(Batch.from_strings(texts), flag_losses=True)
        self(pre_tokens)
        assert pre_tokens.lossy is not None
        return pre_tokens.spell(pre_tokens.starts, pre_tokens.ends), pre_tokens.lossy.tolist()

    def _starts_of_ascii_pairs(self) -> Bytes:
        """The first characters of rules that go on with a second ASCII character."""
        units = self._table.units.astype(np.int64)
        offsets = _offset(units)
        labels = np.arange(1, 128)
        nodes = offsets[0] ^ labels
        children = (nodes ^ offsets.take(nodes, mode="clip"))[:, None] ^ labels
        goes_on = (units.take(children, mode="clip") & _LABEL == labels).any(axis=1)
        return labels[goes_on].astype(np.uint8)
