"""Conversations in bulk: rendering a batch of them, and `tw.encode_chats`."""
