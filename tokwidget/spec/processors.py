"""What happens to a text's tokens. Bert and Roberta processing are templates."""

from dataclasses import dataclass, field
from typing import Literal

Direction = Literal["Left", "Right"]


@dataclass(frozen=True)
class TrimOffsets:
    add_prefix_space: bool


@dataclass(frozen=True)
class TemplateText:
    sequence: Literal["A", "B"]
    type_id: int = 0
    # Bert and Roberta processing join the token before it to the text, so that to a later
    # `TrimOffsets` the text's first token is not the first.
    follows_token: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class TemplateToken:
    id: int
    token: str
    type_id: int = 0


@dataclass(frozen=True)
class Template:
    single: tuple[TemplateText | TemplateToken, ...]
    pair: tuple[TemplateText | TemplateToken, ...] | None


PostProcessor = TrimOffsets | Template


@dataclass(frozen=True)
class Truncation:
    max_length: int
    strategy: Literal["LongestFirst", "OnlyFirst", "OnlySecond"] = "LongestFirst"
    direction: Direction = "Right"
    # Kept for a writer: the tokens that each overflowing window repeats.
    stride: int = 0


@dataclass(frozen=True)
class Padding:
    pad_id: int
    pad_token: str
    length: int | None = None
    pad_to_multiple_of: int | None = None
    pad_type_id: int = 0
    direction: Direction = "Right"
