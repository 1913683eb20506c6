"""Messages, tools and variables as people have them, turned into plain JSON types."""

import ast
import contextlib
import dataclasses
import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tokwidget.errors import TokwidgetError

Message = dict[str, Any]

REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
# Keys whose values tell a template what to do, and are not what the message says.
STRUCTURAL_KEYS = ("type", "id")
_EXAMPLE = '[{"role": "user", "content": "Hi"}]'
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant", "observation": "tool"}
# The kinds of finding that leave a conversation without a mask, and the way out of each.
NO_MASK, UNKNOWN_SPEAKER, WRONG_CONTENT = "no mask", "unknown speaker", "wrong content"
WAYS_TO_A_MASK = {
    NO_MASK: "Pass as chat_template= a copy of the template that has one {% generation %} tag "
    "around each answer, outside any macro.",
    UNKNOWN_SPEAKER: "Rename it to 'assistant', 'user', 'system' or 'tool'.",
    WRONG_CONTENT: "Give it as a str.",
}
# The `weight` of an answer that makes the mask one stretch, with all that is between the answers.
COMPLETION = "completion"
# For a prompt and its completion as plain texts, which TRL joins without the model's template.
PLAIN_TEMPLATE = (
    "{{ messages[0].content }}{% generation %}{% for m in messages[1:] %}{{ m.content }}"
    "{{ '' if (m.content | string).endswith(eos_token) else eos_token }}{% endfor %}"
    "{% endgeneration %}"
)


class StandIn(str):
    """What a template gets for an object that JSON has no type for, such as `<bytes>`."""

    __slots__ = ()


class RefusedChatError(TokwidgetError):
    """This conversation cannot be rendered, though the next may well be."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause or message.rstrip(".")


def plain_messages(messages: Sequence[Any]) -> list[Message]:
    """Copies in JSON's types, without None fields, and with reasoning under its usual names.

    ShareGPT's messages, and OpenAI's older `function_call`, are put in today's form.
    """
    if type(messages) is not list and (
        isinstance(messages, str | bytes) or not isinstance(messages, Sequence | np.ndarray)
    ):
        raise TypeError(f"messages must be a list like {_EXAMPLE}, not {type(messages).__name__}")
    if len(messages) == 0:
        raise RefusedChatError(f"There are no messages. Pass at least one, as in {_EXAMPLE}.")
    return [
        given.copy()
        if type(given) is dict
        and len(given) == 2
        and type(given.get("role")) is type(given.get("content")) is str
        else _plain_message(messages, index)
        for index, given in enumerate(messages)
    ]


def _plain_message(messages: Sequence[Any], index: int) -> Message:
    message = plain(messages[index])
    if not isinstance(message, dict):
        raise TypeError(f"message {index} must be a dict, not {type(messages[index]).__name__}")
    message = {field: value for field, value in message.items() if value is not None}
    if "role" not in message and isinstance(message.get("from"), str):
        message = _from_sharegpt(message)
    if not isinstance(message.get("role"), str):
        raise RefusedChatError(f'Message {index} has no "role". Write messages as {_EXAMPLE}.')
    if isinstance(message.get("function_call"), dict) and "tool_calls" not in message:
        calls = [{"type": "function", "function": message.pop("function_call")}]
        message = {**message, "content": message.get("content", ""), "tool_calls": calls}
    elif (
        message["role"] == "function" and index and plain(messages[index - 1]).get("function_call")
    ):
        message["role"] = "tool"
    for field in REASONING_FIELDS:
        if field in message:
            return {"thinking": message[field], **message, "reasoning_content": message[field]}
    return message


def _from_sharegpt(message: Message) -> Message:
    speaker = message.pop("from")
    said = {"content": message.pop("value")} if "value" in message else {}
    if speaker == "function_call" and (calls := _sharegpt_calls(said.get("content"))):
        return {"role": "assistant", "content": "", "tool_calls": calls, **message}
    return {"role": _SHAREGPT_ROLES.get(speaker, speaker), **said, **message}


def _sharegpt_calls(value: Any) -> list[dict[str, Any]]:
    """A `function_call` holds JSON: one call's name and arguments, or a list of them."""
    try:
        loaded = json.loads(value)
    except (TypeError, ValueError, RecursionError):
        return []
    calls = loaded if isinstance(loaded, list) else [loaded]
    if not all(isinstance(call, dict) and "name" in call for call in calls):
        return []
    return [{"type": "function", "function": call} for call in calls]


def plain(value: Any) -> Any:
    """`value` in JSON's types: a template must not reach the methods of a user's objects."""
    if value is None or type(value) in (str, bool, int, float):
        return value
    if isinstance(value, dict | Mapping):
        return {
            key if type(key) is str else plain(key): item if type(item) is str else plain(item)
            for key, item in value.items()
        }
    # Lists read from Parquet come as arrays of objects.
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        return list(map(plain, value))
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, int | float):
        return value.real
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain(dataclasses.asdict(value))
    if hasattr(value, "model_dump"):
        return plain(value.model_dump())
    return StandIn(f"<{type(value).__name__}>")


def plain_dicts(name: str, items: Any) -> list[dict[str, Any]] | None:
    """The argument `tools` or `documents`, also as a table's cell holds it."""
    items = without_nulls(items) if isinstance(items, np.ndarray) else parsed(items)
    if items is None or (isinstance(items, float) and np.isnan(items)):
        return None
    is_list = isinstance(items, list | tuple)
    if is_list and name == "tools":
        items = [_described(item) if _is_function(item) else item for item in items]
    if not (is_list and all(isinstance(item, dict | Mapping) for item in items)):
        hint = "; a tool is a JSON schema or a Python function" if name == "tools" else ""
        raise TypeError(f"{name} must be a list of dicts{hint}")
    return list(map(plain, items))


def parsed(value: Any) -> Any:
    """Datasets keep tools as JSON text, and Dask writes any list out as Python prints it."""
    if not isinstance(value, str):
        return value
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return parse(value) if value.strip() else None
    return value


def without_nulls(value: Any) -> Any:
    """Arrow gives each object the keys of all the others, as nulls, which templates would print."""
    if isinstance(value, dict):
        kept = (
            key for key in value if value[key] is not None or (key == "content" and "role" in value)
        )
        return {key: without_nulls(value[key]) for key in kept}
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def _is_function(tool: Any) -> bool:
    return inspect.isfunction(tool) or inspect.ismethod(tool)


def _described(function: Any) -> dict[str, Any]:
    """The schema must be the very one that the user's trainer will make of the function."""
    try:
        from transformers.utils import get_json_schema
    except ImportError:
        raise TokwidgetError(
            f"The tool {function.__name__} is a function, and describing one takes transformers. "
            "Install it, or pass the tool's JSON schema."
        ) from None
    try:
        return get_json_schema(function)
    except Exception as error:  # Its errors share no class but this.
        raise TokwidgetError(
            f"The tool {function.__name__} cannot be described: {str(error).rstrip('.!')}. "
            "Give it type hints and a docstring with Args, or pass its JSON schema."
        ) from None


def joined_text(content: Any) -> str | None:
    """The text of content that is a list of text parts and nothing else."""
    if not isinstance(content, list | tuple):
        return None
    texts = [part.get("text") if isinstance(part, dict) else None for part in content]
    return "".join(texts) if all(isinstance(text, str) for text in texts) else None  # type: ignore[arg-type]


def with_content(message: Message) -> Message:
    return message if "content" in message else {**message, "content": ""}


def with_parsed_arguments(value: Any) -> Any:
    """A message, or something in it, with each call's `arguments` as a dict if they spell one."""
    if isinstance(value, list):
        return list(map(with_parsed_arguments, value))
    if not isinstance(value, dict):
        return value
    if isinstance(arguments := parsed(value.get("arguments")), dict):
        return {**value, "arguments": plain(arguments)}
    return {key: with_parsed_arguments(item) for key, item in value.items()}


def strings_in(value: Any) -> Iterator[str]:
    """The strings at any depth of a message's field, without ids and types."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings_in(item)
    elif isinstance(value, dict):
        yield from strings_in([item for key, item in value.items() if key not in STRUCTURAL_KEYS])


def tool_names(items: Any) -> list[str]:
    """The names in a list of tools or of tool calls, with or without the `function` wrapper."""
    names = []
    for entry in items if isinstance(items, (list, tuple)) else ():
        function = entry.get("function", entry) if isinstance(entry, dict) else None
        name = function.get("name") if isinstance(function, dict) else None
        if name and isinstance(name, str):
            names.append(name)
    return names
