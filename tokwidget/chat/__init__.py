"""Conversations as a chat template writes them: their text, content, overhead and mask."""

from tokwidget.chat.result import (
    Chat,
    Positions,
    flags_of,
    ids_around,
    layout_of,
    render_chat,
    token_ranges,
)

__all__ = [
    "Chat",
    "Positions",
    "flags_of",
    "ids_around",
    "layout_of",
    "render_chat",
    "token_ranges",
]
