"""Chooses a tokenizer's chat template and gives it the inputs that transformers would."""

import copy
import textwrap
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from jinja2 import TemplateSyntaxError

from tokwidget.chat.messages import REASONING_FIELDS, Message, RefusedChatError, plain, plain_dicts
from tokwidget.chat.sandbox import LimitError, compile_template
from tokwidget.errors import TokwidgetError
from tokwidget.spec import Spec

_CUT_HERE = "TOKWIDGET_CUT_HERE"
# Arguments that steer the rendering, and are no variables of the template.
OPTIONS = ("chat_template", "continue_final_message", "train_on")


class ChatTemplate:
    """A template with everything but the messages filled in."""

    def __init__(self, spec: Spec, arguments: Mapping[str, Any], now: datetime) -> None:
        """`now` is read once, so that every rendering has the same date."""
        self.name = spec.name
        field = arguments.get("continue_final_message")
        # The field of the last message that is left open, if one is.
        self.continues = field if isinstance(field, str) else "content" if field else ""
        self.variables = {
            **{f"{role}_token": token for role, token in spec.special_tokens.items()},
            **plain({key: value for key, value in arguments.items() if key not in OPTIONS}),
            **{key: plain_dicts(key, arguments.get(key)) for key in ("tools", "documents")},
        }
        self._clock = now.strftime
        if self.continues and self.variables["add_generation_prompt"]:
            raise TokwidgetError(
                "continue_final_message leaves the last message open, so no new one can start. "
                "Pass add_generation_prompt=False."
            )
        has_tools = self.variables["tools"] is not None
        source = _choose(spec, arguments.get("chat_template"), has_tools)
        try:
            self.program = compile_template(source)
        except TemplateSyntaxError as error:
            raise self._failure(f"has an error on line {error.lineno}", error) from None
        except (RecursionError, SyntaxError, ValueError) as error:
            raise self._failure("cannot be compiled", error) from None

    def given(self, **variables: Any) -> "ChatTemplate":
        """A copy with these variables changed."""
        twin = copy.copy(self)
        twin.variables = {**self.variables, **variables}
        return twin

    def render(self, messages: list[Message]) -> tuple[str, list[tuple[int, str]]]:
        """As `Program.run`, and cut short for `continue_final_message`."""
        if not self.continues:
            return self.run(messages)
        whole, tagged = self.run([*messages[:-1], _with_cut(messages[-1], self.continues)])
        text, found, rest = whole.rpartition(_CUT_HERE)
        if not found:
            raise RefusedChatError(
                f"{self.name}: the chat template leaves out the last message's {self.continues}, "
                "so continue_final_message cannot continue it."
            )
        text = text if rest.startswith(" ") else text.rstrip()
        return text, [(at, body[: len(text) - at]) for at, body in tagged if at < len(text)]

    def run(self, messages: list[Message]) -> tuple[str, list[tuple[int, str]]]:
        try:
            scope = {"strftime_now": self._clock, **self.variables, "messages": messages}
            return self.program.run(scope)
        except LimitError as error:
            raise self._failure("was stopped", error) from None
        except Exception as error:  # A template is a program, and can raise anything.
            hint = _content_hint(messages)
            failure = self._failure(f"failed on these messages{hint}", error)
            raise RefusedChatError(str(failure), _cause(error) + hint) from None

    def _failure(self, what: str, error: Exception) -> TokwidgetError:
        return TokwidgetError(
            f"{self.name}: the chat template {what}: {_cause(error)}. "
            "Check the messages and variables, or pass another template as chat_template=."
        )


def _cause(error: Exception) -> str:
    return textwrap.shorten(str(error)[:1000], 300).rstrip(".") or type(error).__name__


def _content_hint(messages: list[Message]) -> str:
    """Points at content in a form that chat APIs allow and many templates do not."""
    for index, message in enumerate(messages):
        if "content" not in message:
            return f" (the content of message {index} is None or absent)"
        if not isinstance(message["content"], str):
            return f" (the content of message {index} is not a str)"
    return ""


def _choose(spec: Spec, requested: str | None, has_tools: bool) -> str:
    """The template's source. `requested` is the name of one, or a source itself."""
    templates = spec.chat_templates
    if requested is not None and not isinstance(requested, str):
        raise TypeError(f"chat_template must be a str, not {type(requested).__name__}")
    if requested is not None and "{" in requested:
        return requested
    if not templates:
        raise TokwidgetError(
            f"{spec.name} has no chat template. Load a folder that has one in "
            "tokenizer_config.json or chat_template.jinja, or pass its source as chat_template=."
        )
    name = requested or ("tool_use" if has_tools and "tool_use" in templates else "default")
    if name not in templates:
        raise TokwidgetError(
            f"{spec.name} has no chat template named {name[:40]!r}. "
            f"Pass one of {sorted(templates)} as chat_template=."
        )
    return templates[name]


def _with_cut(message: Message, field: str) -> Message:
    """The message with a mark after the last text of this field, a string or a list of parts."""
    # The trailing space shows whether the template trims the message.
    value, mark = message.get(field), f"{_CUT_HERE} "
    if isinstance(value, str):
        names = REASONING_FIELDS if field in REASONING_FIELDS else [field]
        return message | {name: value + mark for name in names if message.get(name) == value}
    parts = list(value) if isinstance(value, list | tuple) else []
    for index, part in reversed(list(enumerate(parts))):
        if isinstance(part, dict) and isinstance(part.get("text"), str):
            parts[index] = {**part, "text": part["text"] + mark}
            return {**message, field: parts}
    raise RefusedChatError(f"continue_final_message needs a last message with text as its {field}.")
