"""Which characters and tokens of a rendered chat are content, overhead and the assistant's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tokwidget.chat.spans import Span


@dataclass(frozen=True)
class ChatLayout:
    """Covers the whole text, whatever truncation cut. Arrays have an entry per token."""

    # The messages' own text, in order and disjoint.
    spans: list[Span]
    overhead: NDArray[np.bool_]
    # The tokens that truncation left, which are `Chat.ids`.
    kept: range
    # The mask. An end-of-turn token is both the assistant's and overhead.
    assistant: NDArray[np.bool_] | None = None
    # Why there is no mask, as a sentence for the user.
    no_mask: str | None = None
