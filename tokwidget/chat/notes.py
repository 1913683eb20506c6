"""Notes on a rendered chat: what the template left out, and what would spoil training on it."""

import difflib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from tokwidget.chat.assistant_turns import Turn
from tokwidget.chat.content_spans import ContentSpan
from tokwidget.chat.messages import (
    REASONING_FIELDS,
    UNKNOWN_SPEAKER,
    WRONG_CONTENT,
    Message,
    StandIn,
    strings_in,
    tool_names,
)
from tokwidget.chat.template_inputs import OPTIONS, ChatTemplate
from tokwidget.findings import Finding
from tokwidget.spec import Spec
from tokwidget.wording import counted, listed, quoted

_BRACKETED = re.compile(r"\[[^\[\]\s]+\]|<[^<>\s]+>")
_ARGUMENTS = ("add_generation_prompt", "truncation", "max_length", "tools", *OPTIONS)


def unfit_message(
    text: str, messages: list[Message], knows: Callable[[str], bool]
) -> Finding | None:
    """On the first message for which any mask would be a guess. Its text is a clause."""
    for index, message in enumerate(messages):
        if not knows(role := message["role"]):
            said = f"message {index} has the role {role[:40]!r}"
            return Finding(UNKNOWN_SPEAKER, "flaw", said)
        if type(message.get("content")) is not str and (kind := _wrong_type(text, message)):
            return Finding(WRONG_CONTENT, "flaw", f"the content of message {index} is {kind}")
    return None


def _wrong_type(text: str, message: Message) -> str | None:
    """Some templates take parts or dicts, and a tool's result may be any JSON."""
    content = message.get("content")
    if content is None:
        return "None" if message.keys() <= {"role", "name"} else None
    for string in strings_in(content):
        if type(string) is StandIn and string in text:
            return f"of type {string[1:-1]}"
    if message["role"] in ("tool", "function", "ipython"):
        return None
    is_printed = isinstance(content, dict) and _is_printed(content, text)
    is_wrong = is_printed or isinstance(content, int | float)
    return f"of type {type(content).__name__}" if is_wrong else None


def _is_printed(value: list | dict, text: str) -> bool:
    return any(form in text for form in (str(value), json.dumps(value, ensure_ascii=False)))


def one_of_each_kind(notes: list[Finding]) -> list[Finding]:
    by_kind: dict[str, list[Finding]] = {}
    for note in notes:
        by_kind.setdefault(note.kind, []).append(note)
    return [
        replace(first, text=f"{first.text} The chat has {counted(len(more), 'more such case')}.")
        if more
        else first
        for first, *more in by_kind.values()
    ]


def argument_notes(template: ChatTemplate, given: Iterable[str]) -> list[Finding]:
    known = sorted({*template.program.variables, *_ARGUMENTS})
    notes = []
    for name in given:
        if name not in known and template.variables[name] is not None:
            close = difflib.get_close_matches(name, known, 1, 0.8)
            advice = f" Did you mean {close[0]}=?" if close else ""
            said = f"The template does not read {name}=, so it left no trace.{advice}"
            notes.append(Finding(f"argument {name}", "remark", said))
    return notes


def message_notes(text: str, messages: list[Message], spans: list[ContentSpan]) -> list[Finding]:
    """The messages, calls and parts that left no trace. For reasoning, see `answer_notes`."""
    written: dict[int, list[tuple[int, int]]] = {}
    for start, end, index in spans:
        written.setdefault(index, []).append((start, end))
    notes = []
    for index, message in enumerate(messages):
        role, own = message["role"][:40], written.get(index, [])
        content = message.get("content")
        if own and type(content) is str and "tool_calls" not in message:
            continue
        parts = [text[start:end] for start, end in own]
        if not parts and _says_something(message):
            said = f"Message {index}, with the role {role!r}, left no trace in the text."
            notes.append(Finding("message", "loss", said))
        elif "tool_calls" in message and type(content) is str and not _ends_in(content, parts):
            said = f"The text beside the calls of message {index} left no trace in the text."
            notes.append(Finding("text beside calls", "loss", said))
        for name in tool_names(message.get("tool_calls")):
            if not any(name in part for part in parts):
                said = f"The call of {name[:40]!r} in message {index} left no trace in the text."
                notes.append(Finding("call", "loss", said))
        if _quotes_arguments(text, message.get("tool_calls"), own):
            said = (
                f"The arguments of the call in message {index} are JSON text, which the template "
                "writes in quotes, as a string. Parse them into a dict."
            )
            notes.append(Finding("quoted arguments", "flaw", said))
        if parts and isinstance(content, list):
            reach = len(str(content))
            around = text[max(own[0][0] - reach, 0) : own[0][1] + 2 * reach]
            notes += _part_notes(index, content, parts, around)
    return notes


def answer_notes(
    text: str, messages: list[Message], spans: list[ContentSpan], turns: list[Turn]
) -> list[Finding]:
    """For answers that are empty or have no prompt, and a last one that lost its reasoning."""
    notes = [
        Finding("empty answer", "flaw", f"The answer, message {index}, is empty.")
        for _, _, index in turns
        if index >= 0 and not _is_answer(messages[index])
    ]
    if all(message["role"] == "assistant" for message in messages):
        notes.append(Finding("no prompt", "flaw", "The answer has no prompt before it."))
    return notes + _reasoning_notes(text, messages, spans, turns[-1][2])


def _reasoning_notes(
    text: str, messages: list[Message], spans: list[ContentSpan], index: int
) -> list[Finding]:
    """Templates drop reasoning on purpose from the turns before the user's last message."""
    message = messages[index]
    content = message.get("content")
    is_plain = type(content) is str and "</think>" not in content
    if index < 0 or (is_plain and "reasoning_content" not in message):
        return []
    inline, _, said = "".join(strings_in(content)).rpartition("</think>")
    thought = "".join(strings_in(message.get("reasoning_content"))) or inline.replace("<think>", "")
    word = "".join(re.findall(r"\w+", thought[-200:])[-1:])
    if not word or any(later["role"] == "user" for later in messages[index:]):
        return []
    # The answer may have the same word, so that only one more of it shows the reasoning.
    others = [said, *strings_in(message.get("tool_calls"))]
    written = [text[start:end] for start, end, own in spans if own == index]
    if " ".join(written).count(word) > " ".join(others).count(word):
        return []
    lost = f"The reasoning of the last answer, message {index}, left no trace in the text."
    return [Finding("reasoning", "loss", lost)]


def eos_note(spec: Spec, eos: Any, answer_ending: str | None) -> Finding | None:
    """If the model learns no token that stops generation: eos, or one that its configs list."""
    if answer_ending is None or not (eos and isinstance(eos, str)) or eos in answer_ending:
        return None
    stated = [config.get("eos_token_id") for _, config in spec.remarks.model_configs]
    stop_ids = [id for ids in stated for id in (ids if isinstance(ids, list) else [ids])]
    if any(token.id in stop_ids and token.content in answer_ending for token in spec.added_tokens):
        return None
    ending = quoted(answer_ending.strip()) if answer_ending.strip() else "no token"
    said = (
        f"The eos token {quoted(eos)} ends no turn: the template ends an answer with {ending}. "
        "A model that is trained on this does not stop, unless generation stops at that too."
    )
    return Finding("eos", "remark", said)


def tool_notes(template: ChatTemplate, text: str, spans: list[ContentSpan]) -> list[Finding]:
    tools = template.variables["tools"]
    if not tools:
        return []
    edges = [0, *(edge for span in spans for edge in span[:2]), len(text)]
    overhead = " ".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    is_read = "tools" in template.program.variables
    names = tool_names(tools) or ([] if is_read else ["unnamed"])
    if not (lost := [name for name in names if not (is_read and name in overhead)]):
        return []
    which = f"tool {lost[0][:40]!r}" if len(lost) == 1 else f"tools {listed(lost)}"
    return [Finding("tool", "loss", f"The {which} in tools= left no trace in the text.")]


def special_token_notes(
    text: str, spans: list[ContentSpan], specials: frozenset[str]
) -> list[Finding]:
    """For a tokenizer whose own library never finds special tokens in a message."""
    found = (m for start, end, _ in spans for m in _BRACKETED.findall(text, start, end))
    if not (token := next(filter(specials.__contains__, found), None)):
        return []
    said = (
        f"A message spells the special token {token!r}. "
        "mistral-common keeps that as text; here it is the token."
    )
    return [Finding("special token", "flaw", said)]


def _quotes_arguments(text: str, calls: Any, spans: list[tuple[int, int]]) -> bool:
    """OpenAI's format has arguments as JSON text, and most templates expect a dict."""
    for call in calls if spans and isinstance(calls, list) else ():
        function = call.get("function", call) if isinstance(call, dict) else None
        arguments = function.get("arguments") if isinstance(function, dict) else None
        if isinstance(arguments, str) and arguments.startswith("{"):
            written = json.dumps(arguments, ensure_ascii=False)
            if text.find(written, max(spans[0][0] - 1, 0), spans[-1][1] + 1) >= 0:
                return True
    return False


def _is_answer(message: Message) -> bool:
    if type(content := message.get("content")) is str and content.strip():
        return True
    fields = (message.get(field) for field in ("content", "reasoning_content", "tool_calls"))
    return any(map(str.strip, strings_in(list(fields))))


def _says_something(message: Message) -> bool:
    """Words under a field that no template reads, such as `text`, count if there are no others."""
    ignored = ("role", "name", "tool_call_id", "tool_calls", *REASONING_FIELDS)
    others = [value for field, value in message.items() if field not in ignored]
    return any(map(str.strip, strings_in(message.get("content", others))))


def _part_notes(index: int, content: list, written: list[str], around: str) -> list[Finding]:
    if content and _is_printed(content, around):
        said = f"The template writes the parts of message {index} as a list, brackets and all."
    elif not all(_ends_in(part, written) for part in strings_in(_texts_of(content))):
        said = f"A text part of message {index} left no trace in the text."
    else:
        return []
    return [Finding("parts", "loss", f"{said} Give the content as one str.")]


def _texts_of(content: list) -> list:
    return [part.get("text") for part in content if isinstance(part, dict)]


def _ends_in(said: str, written: list[str]) -> bool:
    """Only its last word is looked for, since a template may trim, escape or drop reasoning."""
    words = said and re.findall(r"\w+", said.rpartition("</think>")[2][-40:])
    return not words or any(words[-1] in part for part in written)
