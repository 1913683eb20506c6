"""Chooses a tokenizer's chat template and gives it the inputs that transformers would."""

import dataclasses
import textwrap
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from jinja2 import TemplateSyntaxError

from tokwidget.chat.sandbox import compile_template
from tokwidget.chat.spans import REASONING_FIELDS, Message
from tokwidget.errors import TokwidgetError
from tokwidget.spec import Spec

_EXAMPLE = '[{"role": "user", "content": "Hi"}]'
_CUT_HERE = "TOKWIDGET_CUT_HERE"


class ChatTemplate:
    """A template with everything but the messages filled in."""

    def __init__(
        self, spec: Spec, add_generation_prompt: bool, variables: Mapping[str, Any]
    ) -> None:
        self._name = spec.name
        self._variables = {
            **{f"{role}_token": token for role, token in spec.special_tokens.items()},
            "tools": _schemas("tools", variables.get("tools")),
            "documents": _schemas("documents", variables.get("documents")),
            "add_generation_prompt": add_generation_prompt,
        }
        self._variables |= _plain(variables)
        self._continues = self._variables.pop("continue_final_message", False)
        if self._continues and add_generation_prompt:
            raise TokwidgetError(
                "continue_final_message leaves the last message open, so no new one can start. "
                "Pass add_generation_prompt=False."
            )
        has_tools = self._variables["tools"] is not None
        source = _choose(spec, self._variables.pop("chat_template", None), has_tools)
        try:
            self._program = compile_template(source)
        except TemplateSyntaxError as error:
            raise self._failure(f"has an error on line {error.lineno}", error) from None
        except (RecursionError, SyntaxError) as error:
            raise self._failure("cannot be compiled", error) from None
        self.inspected_strings = self._program.inspected_strings
        # One reading of the clock, so that every rendering of a conversation has the same date.
        self._now = datetime.now()

    def render(self, messages: list[Message]) -> str:
        if not self._continues:
            return self._run(messages)
        # The trailing space shows whether the template trims the message.
        last = {**messages[-1], "content": _extended(messages[-1].get("content"), f"{_CUT_HERE} ")}
        text, found, rest = self._run([*messages[:-1], last]).rpartition(_CUT_HERE)
        if not found:
            raise TokwidgetError(
                f"{self._name}: the chat template leaves out the last message, "
                "so continue_final_message cannot continue it."
            )
        return text if rest.startswith(" ") else text.rstrip()

    def _run(self, messages: list[Message]) -> str:
        try:
            return self._program.run({**self._variables, "messages": messages}, self._now)
        except Exception as error:  # A template is a program, and can raise anything.
            raise self._failure(f"failed on these messages{_oddity(messages)}", error) from None

    def _failure(self, what: str, error: Exception) -> TokwidgetError:
        cause = textwrap.shorten(str(error), 300).rstrip(".") or type(error).__name__
        return TokwidgetError(
            f"{self._name}: the chat template {what}: {cause}. "
            "Check the messages and variables, or pass another template as chat_template=."
        )


def _oddity(messages: list[Message]) -> str:
    """Points at content in a form that chat APIs allow and many templates do not."""
    for index, message in enumerate(messages):
        if "content" not in message:
            return f" (the content of message {index} is None or absent)"
        if not isinstance(message["content"], str):
            return f" (the content of message {index} is not a str)"
    return ""


def plain_messages(messages: Sequence[Any]) -> list[Message]:
    """Copies made of JSON types, without None fields, and with reasoning under its usual names."""
    if isinstance(messages, str | bytes) or not isinstance(messages, Sequence | np.ndarray):
        raise TypeError(f"messages must be a list like {_EXAMPLE}, not {type(messages).__name__}")
    if len(messages) == 0:
        raise TokwidgetError(f"There are no messages. Pass at least one, as in {_EXAMPLE}.")
    result = []
    for index, given in enumerate(messages):
        message = _plain(given)
        if not isinstance(message, dict):
            raise TypeError(f"message {index} must be a dict, not {type(given).__name__}")
        if not isinstance(message.get("role"), str):
            raise TokwidgetError(f'Message {index} has no "role". Write messages as {_EXAMPLE}.')
        message = {field: value for field, value in message.items() if value is not None}
        if reasoning := [message[field] for field in REASONING_FIELDS if field in message]:
            message = {"thinking": reasoning[0], **message, "reasoning_content": reasoning[0]}
        result.append(message)
    return result


def _plain(value: Any) -> Any:
    """`value` in JSON's types: a template must not reach the methods of a user's objects."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return str.__str__(value)
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    # Lists read from Parquet come as arrays of objects.
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        return list(map(_plain, value))
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, int | float):
        return value.real
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _plain(dataclasses.asdict(value))
    if hasattr(value, "model_dump"):
        return _plain(value.model_dump())
    return f"<{type(value).__name__}>"


def _schemas(name: str, items: Any) -> Any:
    is_list = isinstance(items, list | tuple | np.ndarray)
    if items is not None and not (is_list and all(isinstance(item, Mapping) for item in items)):
        hint = "; describe a function by its JSON schema" if name == "tools" else ""
        raise TypeError(f"{name} must be a list of dicts{hint}")
    return _plain(items)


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


def _extended(content: Any, ending: str) -> Any:
    """`content`, a string or a list of parts, with `ending` after its last text."""
    if isinstance(content, str):
        return content + ending
    parts = list(content) if isinstance(content, list | tuple) else []
    for index, part in reversed(list(enumerate(parts))):
        if isinstance(part, dict) and isinstance(part.get("text"), str):
            parts[index] = {**part, "text": part["text"] + ending}
            return parts
    raise TokwidgetError("continue_final_message needs a last message with text as its content.")
