"""Renders conversations with both tokenizers' chat templates, and says where the texts part."""

import re
from collections.abc import Mapping
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from tokwidget.analysis.chats.rendering import BatchRenderer, RenderedBatch
from tokwidget.corpus import Conversation
from tokwidget.tokenizer import Tokenizer
from tokwidget.wording import common_start, quoted

# Markup such as `<|im_end|>`, a word, or any other character.
_UNIT = re.compile(r"<[^<>\s]{1,40}>|\[/?[A-Z_]{1,40}\]|\w{1,40}|.", re.DOTALL)
# The characters that are compared before and after the first difference.
_BEFORE, _AFTER = 60, 1000
_CONTEXT_UNITS = 2


def _message(role: str, content: str, **more: Any) -> dict[str, Any]:
    return {"role": role, "content": content, **more}


_ASK, _ANSWER = _message("user", "When is high tide?"), _message("assistant", "At noon.")
_AGAIN = _message("user", " And tomorrow?\n")
_REASONED = _message("assistant", "<think>\nThe table says 12.\n</think>\n\nAt noon.")
_PARAMETERS = {"type": "object", "properties": {"port": {"type": "string", "description": "Name"}}}
_TIDE = {"name": "tide", "description": "Gives the tides.", "parameters": _PARAMETERS}
_TOOLS = [{"type": "function", "function": _TIDE}]
_FUNCTION = {"name": "tide", "arguments": {"port": "Brest"}}
_CALL = _message(
    "assistant", "", tool_calls=[{"id": "call00001", "type": "function", "function": _FUNCTION}]
)
_RESULT = _message("tool", "12:00", name="tide", tool_call_id="call00001")
_PROMPT = {"add_generation_prompt": True}

# Model-written, by how a note describes each.
PROBE_CONVERSATIONS = {
    "a question and its answer": Conversation([_ASK, _ANSWER], None),
    "a prompt": Conversation([_ASK], None, _PROMPT),
    "a system message": Conversation([_message("system", "Be brief."), _ASK], None, _PROMPT),
    "a second turn": Conversation([_ASK, _ANSWER, _AGAIN], None, _PROMPT),
    "reasoning": Conversation([_ASK, _REASONED, _AGAIN, _REASONED], None),
    "enable_thinking=False": Conversation([_ASK], None, {**_PROMPT, "enable_thinking": False}),
    "tools": Conversation([_ASK], _TOOLS, _PROMPT),
    "a tool call": Conversation([_ASK, _CALL, _RESULT, _ANSWER], _TOOLS),
}


class TemplateDifference(NamedTuple):
    description: str
    # What each template writes around the first difference. None if it refuses the conversation.
    excerpts: tuple[str | None, str | None]


class TemplatePair:
    def __init__(self, a: Tokenizer, b: Tokenizer, chat: Mapping[str, Any]) -> None:
        # One time for both, since a template may write the date.
        now = datetime.now()
        self.renderers = BatchRenderer(a, chat, now), BatchRenderer(b, chat, now)
        self._names = a.name, b.name

    def render(self, conversations: list[Conversation | None]) -> list[RenderedBatch]:
        return [renderer.render(conversations) for renderer in self.renderers]

    def difference(self, rendered: list[RenderedBatch], row: int) -> TemplateDifference | None:
        """None if the two write this conversation alike, or both refuse it."""
        texts = [side.batch.document(row) for side in rendered]
        failed = [bool(side.failed[row]) for side in rendered]
        if failed[0] != failed[1]:
            side = failed.index(True)
            refusal = f"only {self._names[side]} refuses it. {rendered[side].problems[row]}"
            start = texts[1 - side][:_BEFORE]
            return TemplateDifference(refusal, (start, None) if side else (None, start))
        return self._first_difference(*texts) if texts[0] != texts[1] else None

    def _first_difference(self, a: str, b: str) -> TemplateDifference:
        at = common_start(a, b)
        units = [_UNIT.findall(text[max(at - _BEFORE, 0) : at + _AFTER]) for text in (a, b)]
        matcher = SequenceMatcher(None, units[0], units[1], autojunk=False)
        _, *bounds = next(code for code in matcher.get_opcodes() if code[0] != "equal")
        own, excerpts = [], []
        for some, (start, end) in zip(units, (bounds[:2], bounds[2:]), strict=True):
            own.append("".join(some[start:end]))
            excerpts.append("".join(some[max(start - _CONTEXT_UNITS, 0) : end + _CONTEXT_UNITS]))
        named = zip(self._names, own, strict=True)
        writes = [f"{name} writes {quoted(text)}" for name, text in named if text]
        description = " where ".join(writes) if all(own) else f"only {writes[0]}"
        return TemplateDifference(f"{description}.", (excerpts[0], excerpts[1]))
