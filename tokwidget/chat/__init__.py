"""Conversations as a chat template writes them: their text, content, overhead and mask."""

from tokwidget.chat.result import Chat, layout_of, render_chat

__all__ = ["Chat", "layout_of", "render_chat"]
