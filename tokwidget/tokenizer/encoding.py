"""The result of encoding one text or a pair."""

from typing import TYPE_CHECKING

from tokwidget.pipeline.output.post_processors import Columns
from tokwidget.vocabulary import Vocabulary

if TYPE_CHECKING:
    import pandas as pd


class Encoding:
    """A text's tokens. The attributes are lists with an entry per token, as in `tokenizers`.

    Attributes:
        ids: Token ids; -1 where the tokenizer's files do not say.
        tokens: Tokens as the vocabulary stores them.
        offsets: `(start, end)` in the text's code points; `(0, 0)` for a template's tokens.
        type_ids: Which text of a pair, or what the template says.
        attention_mask: 0 for padding, else 1.
        special_tokens_mask: 1 for what the template or padding added, else 0.
        word_ids: The number of the token's word, or None for what was added.
    """

    def __init__(self, columns: Columns, vocabulary: Vocabulary) -> None:
        self.ids = columns.ids
        self.tokens = columns.tokens
        self.offsets = columns.offsets
        self.type_ids = columns.type_ids
        self.attention_mask = columns.attention_mask
        self.special_tokens_mask = columns.special_tokens_mask
        self.word_ids = columns.word_ids
        self._inserted = columns.inserted
        self._vocabulary = vocabulary

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        shown = ", ".join([*map(repr, self.tokens[:20]), "…"][: len(self)])
        return f"Encoding({len(self)} {'token' if len(self) == 1 else 'tokens'}: [{shown}])"

    def to_frame(self) -> "pd.DataFrame":
        """A row per token: `id`, `token` (as stored), `text` (readable), `start`, `end`, `kind`.

        `kind` is the one in `Tokenizer.vocab`, or else `inserted` (no character of the text
        produced the token) or `no id`.
        """
        import pandas as pd

        columns = {
            "id": (self.ids, "int64"),
            "token": (self.tokens, "str"),
            "text": (self._texts, "str"),
            "start": ([start for start, _ in self.offsets], "int64"),
            "end": ([end for _, end in self.offsets], "int64"),
            "kind": (self._kinds, "str"),
        }
        return pd.DataFrame(
            {name: pd.Series(v, dtype=dtype) for name, (v, dtype) in columns.items()}
        )

    @property
    def _kinds(self) -> list[str]:
        return [
            "inserted" if inserted else "no id" if token_id < 0 else self._vocabulary.kind(token_id)
            for token_id, inserted in zip(self.ids, self._inserted, strict=True)
        ]

    @property
    def _texts(self) -> list[str]:
        return [
            token if token_id < 0 or from_template else self._vocabulary.text(token_id)
            for token_id, token, from_template in zip(
                self.ids, self.tokens, self.special_tokens_mask, strict=True
            )
        ]
