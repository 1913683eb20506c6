"""The step for SentencePiece's compiled rules."""

import numpy as np

from tokwidget import spec, unicode
from tokwidget.kernels.memory import Bytes
from tokwidget.kernels.precompiled import Charsmap, apply_charsmap
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.block import Block, Step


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

    def __call__(self, block: Block) -> None:
        sources = block.source[block.starts] if block.aligned else None
        block.rewrite(
            lambda out: apply_charsmap(block.text, block.starts, block.ends, out, self._table),
            len(block.text) * 3 // 2,
        )
        # `tokenizers` overlooks a deletion at the very start, and Metaspace's "first" sees that.
        if sources is not None:
            block.reopen(sources)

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
        block = Block(Batch.from_strings(texts), watch=True)
        self(block)
        assert block.lossy is not None
        return block.spell(block.starts, block.ends), block.lossy.tolist()

    def _starts_of_ascii_pairs(self) -> Bytes:
        """The first characters of rules that go on with a second ASCII character."""
        units = self._table.units.astype(np.int64)
        offsets = (units >> 10) << ((units & 512) >> 6)
        labels = np.arange(1, 128)
        nodes = offsets[0] ^ labels
        children = (nodes ^ offsets.take(nodes, mode="clip"))[:, None] ^ labels
        goes_on = (units.take(children, mode="clip") & 0x800000FF == labels).any(axis=1)
        return labels[goes_on].astype(np.uint8)
