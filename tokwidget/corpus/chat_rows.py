"""Finds the conversations in a table, and reads each row as TRL, LLaMA-Factory or OpenAI does.

Every layout is a system message, a prompt and an answer, of which any may be absent. An Alpaca row
has its prompt in `instruction` and `input`, a preference pair has two answers, and a plain list of
messages is all answer. What is not to be learned gets a `weight` of 0, so that `Tokenizer.chat`
needs to know nothing of layouts:

>>> fields = [TableField((name,), Content.CONVERSATIONS) for name in ("chosen", "rejected")]
>>> layout = ChatRows.found(fields, fields)
>>> start = [_message("user", "Hi"), _message("assistant", "Hi."), _message("user", "2+2?")]
>>> sides = [[*start, _message("assistant", said)] for said in ("4", "5")]
>>> chosen, rejected = layout.conversations(sides, None, {})
>>> [(message["content"], message.get("weight")) for message in chosen.messages]
[('Hi', None), ('Hi.', 0), ('2+2?', None), ('4', None)]
"""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from tokwidget.chat.messages import COMPLETION, PLAIN_TEMPLATE, parsed
from tokwidget.corpus.conversations import (
    Conversation,
    are_message_keys,
    plain_cells,
    spells_conversation,
)
from tokwidget.corpus.reading import ReadingLog, ReadOptions, listed
from tokwidget.corpus.table_fields import (
    ColumnError,
    Content,
    KeyPath,
    TableField,
    fields_named,
    fields_of,
    may_be_document,
)
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding

PAIRS = (("chosen", "rejected"), ("preferred_output", "non_preferred_output"))
_PAIR_PROMPTS = ("prompt", "conversations", "messages", "input.messages", "instruction", "question")
_BESIDE = ("system", "tools", "functions", "chat_template_kwargs")
# Whether an answer is a good one, in a set for KTO.
_VERDICTS = ("kto_tag", "label")
_ASSISTANTS = ("assistant", "gpt", "function_call")
_AS_PLAIN = {"chat_template": PLAIN_TEMPLATE}

# The fields that have a name, in the way that the table's names are compared.
Lookup = Callable[[str], list[TableField]]

_READ_BESIDE = Finding("beside", "remark", "Each conversation is read with its row's {place}.")
_UNREAD = Finding(
    "unread_fields",
    "loss",
    "Fields that hold messages or text, and were not read into the conversations: {place}.",
)
_UNREAD_LATER = Finding(
    "unread_later_fields",
    "loss",
    "Later rows have more fields with messages or text that were not read: {place}.",
)
_OVERRIDDEN = Finding(
    "overridden_system",
    "loss",
    "Rows whose `system` was not read, since they are plain texts or open with another system "
    "message: {count}, first in {place}.",
)
_PADDED = Finding(
    "padded_with_nulls",
    "flaw",
    "Rows whose tools, calls or parts hold nulls: {count}, first in {place}. Arrow and Parquet "
    "give each object the keys of all the others, so the nulls were left out. A trainer that reads "
    "this table renders them: keep the rows as JSON, or train on the ids of tw.encode_chats.",
)


class ChatRows(NamedTuple):
    """The layout of a table's rows. Each of `answers` gives a conversation of every row."""

    answers: list[TableField]
    prompt: TableField | None
    # By their usual names, the other fields that are read. None for one that no row has had yet.
    beside: dict[str, TableField | None]
    is_pair: bool = False
    # Whether prompt and answers are TRL's plain texts, which no template is applied to.
    is_plain: bool = False
    # The outermost keys of the rows that all this was chosen from.
    first_keys: frozenset[Hashable] = frozenset()

    @classmethod
    def found(cls, others: list[TableField], fields: list[TableField]) -> "ChatRows | None":
        """When no column is named. `others` are the fields that are not grouped by."""
        find = partial(fields_named, fields=fields)
        found = _find_layout(others, find)
        chats = [f for f in others if f.content == Content.CONVERSATIONS and may_be_document(f)]
        chats = [field for field in chats if field.name == "messages"] or chats
        if not found and len(chats) == 1:
            found = _whole_conversations(chats, fields)
        return found and found._replace(first_keys=_outermost(fields))

    @classmethod
    def of_columns(
        cls, chosen: list[TableField], fields: list[TableField], options: ReadOptions
    ) -> "ChatRows | None":
        """None if the chosen columns hold texts."""
        if all(field.content != Content.CONVERSATIONS for field in chosen):
            return None
        if not options.conversations:
            raise TokwidgetError(
                "The corpus holds conversations, which only tw.stats, tw.encode_chats and "
                "tw.disagreements take. Pass their texts instead, such as tok.chat(messages).text."
            )
        if any(field.content == Content.TEXT for field in chosen):
            raise ColumnError(
                "has conversations in one column and texts in another. Measure each alone."
            )
        return _whole_conversations(chosen, fields)

    @property
    def fields(self) -> list[TableField]:
        return list(filter(None, [self.prompt, *self.answers, *self.beside.values()]))

    @property
    def main_fields(self) -> list[TableField]:
        return [*filter(None, [self.prompt]), *self.answers]

    @property
    def column_groups(self) -> list[Hashable]:
        return [side.name for side in self.answers] if self.is_pair else []

    def describe(self, others: list[TableField], log: ReadingLog) -> None:
        """`others` are the table's fields that are not grouped by."""
        if beside := [field.name for field in self.beside.values() if field]:
            log.add(_READ_BESIDE, listed(beside))
        if unread := self._unread(others):
            log.add(_UNREAD, listed(unread))

    def with_later_fields(self, rows: list[Any], log: ReadingLog) -> "ChatRows":
        """A dict may have keys that the first rows lacked, such as `tools`."""
        dicts = [row for row in rows if isinstance(row, Mapping)]
        if not (later := set().union(*dicts) - self.first_keys):
            return self
        found = {name: TableField((name,), Content.OTHER) for name in later & self.beside.keys()}
        fields = fields_of([{key: row[key] for key in row if key in later} for row in dicts])
        if unread := self._unread(fields):
            log.add(_UNREAD_LATER, listed(unread))
        return self._replace(beside=self.beside | found)

    def read(
        self, values: Mapping[TableField, Any], rows: int, log: ReadingLog, place: str
    ) -> list[Conversation | None]:
        """`values` has a column of so many rows for each of `fields`."""
        cells, padded = {}, set()
        for field in self.fields:
            cells[field], own = plain_cells(values[field])
            padded |= own
        log.add(_PADDED, place, len(padded))
        columns = [(name, cells[field]) for name, field in self.beside.items() if field]
        prompts = cells[self.prompt] if self.prompt else [None] * rows
        held = []
        for row, prompt in enumerate(prompts):
            beside = {name: column[row] for name, column in columns}
            answers = [cells[answer][row] for answer in self.answers]
            held += self.conversations(answers, prompt, beside)
            if _overrides_system(held[-1], beside.get("system")):
                log.add(_OVERRIDDEN, place)
        return held

    def _unread(self, fields: list[TableField]) -> list[Hashable]:
        """Those that hold messages or text, and are no part of a row's conversation."""
        read = {field.path for field in self.fields} | {(name,) for name in self.beside}
        unread = [f for f in fields if not any(f.path[:n] in read for n in range(len(f.path) + 1))]
        return [field.name for field in unread if may_be_document(field)]

    @property
    def _is_alpaca(self) -> bool:
        return "history" in self.beside

    def conversations(
        self, cells: list[Any], prompt_cell: Any, beside: Mapping[str, Any]
    ) -> list[Conversation | None]:
        """One for each of `answers`, from one row's cells, of which a missing one is None."""
        prompt = self._prompt(prompt_cell, beside) if self.prompt else []
        sides = list(map(self._messages, self.answers, cells))
        if not isinstance(prompt, list):
            return [Conversation(prompt, None)] * len(cells)
        if self.is_pair and all(isinstance(side, list) for side in sides):
            prompt, sides = self._parted(prompt, sides)
        is_plain = self.is_plain and not any(map(_is_spelt, [prompt_cell, *cells]))
        found: list[Conversation | None] = []
        for cell, side in zip(cells, sides, strict=True):
            if not isinstance(side, list):
                found.append(Conversation(side, None))
            elif not (prompt or side) and (cell is None or isinstance(cell, str)):
                found.append(None)
            else:
                found.append(self._joined(prompt, side, beside, is_plain))
        return found

    def _joined(
        self, prompt: list[Any], answer: list[Any], beside: Mapping[str, Any], is_plain: bool
    ) -> Conversation:
        if is_plain and not prompt:
            prompt = [_message("user", None)]
        messages = prompt + answer
        # LLaMA-Factory learns the answers of an Alpaca row's history too.
        unlearned = 0 if self._is_alpaca and not self.is_pair else len(prompt)
        verdicts = {name: _verdict(beside[name]) for name in _VERDICTS if name in beside}
        marked_bad = next((name for name in verdicts if verdicts[name] is False), None)
        if marked_bad:
            unlearned = len(messages)
        elif any(verdicts.values()) and not unlearned:
            unlearned = len(messages) - 1
        for at in range(unlearned):
            if _role(messages[at]) in _ASSISTANTS:
                messages[at] = {**messages[at], "weight": 0}
        if self.is_pair and len(answer) > 1 and isinstance(messages[-1], Mapping):
            messages[-1] = {**messages[-1], "weight": COMPLETION}
        if is_plain:
            return Conversation(messages, _tools(beside), _AS_PLAIN, marked_bad)
        if beside.get("system") and messages and _role(messages[0]) != "system":
            messages.insert(0, _message("system", beside["system"]))
        return Conversation(messages, _tools(beside), _variables(beside), marked_bad)

    def _prompt(self, cell: Any, beside: Mapping[str, Any]) -> Any:
        if not self._is_alpaca:
            assert self.prompt
            return self._messages(self.prompt, cell, "user")
        messages: list[Any] = []
        history = parsed(beside.get("history")) or []
        for turn in history if isinstance(history, list | tuple) else [history]:
            is_pair = isinstance(turn, list | tuple) and len(turn) == 2
            # Anything else is passed on, to be taken as a message or refused.
            messages += map(_message, ("user", "assistant"), turn) if is_pair else [turn]
        # An empty input does not make up for a missing instruction.
        inputs = (beside.get(name) for name in ("input", "context") if beside.get(name) != "")
        said = [value for value in (cell, *inputs) if value is not None]
        # A spreadsheet makes a number of a cell such as 1984. Anything else is refused later.
        if odd := [value for value in said if not isinstance(value, str | Real)]:
            return [*messages, _message("user", odd[0])]
        texts = list(map(str, said))
        return [*messages, _message("user", "\n".join(filter(None, texts)))] if texts else messages

    def _messages(self, field: TableField, cell: Any, role: str = "assistant") -> Any:
        """A text is one message of this role. What is no list in the end is refused later."""
        is_text = field.content != Content.CONVERSATIONS
        if isinstance(cell, str):
            if is_text and not ((self.is_pair or self.is_plain) and spells_conversation(cell)):
                return [_message(role, cell)]
            cell = parsed(cell)
        if cell is None:
            return []
        if is_text and not isinstance(cell, list | tuple | Mapping):
            return [_message(role, cell)]
        return [cell] if isinstance(cell, Mapping) else list(cell) if type(cell) is tuple else cell

    def _parted(self, prompt: list[Any], sides: list[list[Any]]) -> tuple[list[Any], list[Any]]:
        """A pair's prompt, and what follows it on each side.

        Many preference sets hold the whole conversation on either side, with or without a prompt
        beside them. As in TRL, the prompt is then what the sides start with alike.
        """
        field = self.prompt
        if field and field.name == "prompt" and field.content == Content.CONVERSATIONS and prompt:
            size = len(prompt)
            return prompt, [side[size:] if side[:size] == prompt else side for side in sides]
        if prompt and all(_role(side[0]) in _ASSISTANTS for side in sides if side):
            return prompt, sides
        first, second = sides if all(sides) else [sides[0] or sides[1]] * 2
        differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
        size = next(differing, min(len(first), len(second)) - (len(first) == len(second)))
        return first[:size], [side[size:] for side in sides]


def _outermost(fields: list[TableField]) -> frozenset[Hashable]:
    return frozenset(field.path[0] for field in fields if field.path)


def _whole_conversations(columns: list[TableField], fields: list[TableField]) -> ChatRows:
    # Beside several columns, a label is no verdict on each of them.
    names = _BESIDE + _VERDICTS * (len(columns) == 1)
    beside = _beside(names, columns[0].path, fields, partial(fields_named, fields=fields))
    return ChatRows(columns, None, beside, first_keys=_outermost(fields))


def _find_layout(fields: list[TableField], find: Lookup) -> ChatRows | None:
    """The layout of rows whose conversation is spread over several fields, if they are such.

    Only `fields` can be a prompt or an answer. `find` also knows those that are grouped by.
    """

    def among_fields(name: str) -> list[TableField]:
        return [field for field in find(name) if field in fields]

    def holding(names: tuple[str, ...], *contents: Content) -> TableField | None:
        found = (_whole_field(name, fields, among_fields) for name in names)
        return next((field for field in found if field and field.content in contents), None)

    instruction = holding(("instruction",), Content.TEXT)
    text_prompt = holding(("prompt",), Content.TEXT)

    def layout(answers: list[TableField], prompt: TableField | None) -> ChatRows:
        is_pair = len(answers) == 2
        is_plain = prompt == text_prompt and {a.content for a in answers} == {Content.TEXT}
        names: tuple[str, ...] = _BESIDE + _VERDICTS * (not is_pair)
        names += ("input", "context", "history") if prompt and prompt == instruction else ()
        beside = _beside(names, (prompt or answers[0]).path, fields, find)
        return ChatRows(answers, prompt, beside, is_pair, is_plain)

    either = Content.CONVERSATIONS, Content.TEXT
    for names in PAIRS:
        sides = list(filter(None, (holding((name,), *either) for name in names)))
        prompt = holding(_PAIR_PROMPTS, *either)
        # Two texts with no prompt are whole documents.
        if len(sides) == 2 and (prompt or sides[0].content == Content.CONVERSATIONS):
            return layout(sides, prompt)
    prompt, completion = (
        holding((name,), Content.CONVERSATIONS) for name in ("prompt", "completion")
    )
    if prompt and completion:
        return layout([completion], prompt)
    if any(field.content == Content.CONVERSATIONS for field in fields):
        return None
    if instruction and (output := holding(("output", "response"), Content.TEXT)):
        return layout([output], instruction)
    if text_prompt and (completion := holding(("completion",), Content.TEXT)):
        return layout([completion], text_prompt)
    return None


def _overrides_system(conversation: Conversation | None, system: Any) -> bool:
    """Whether a conversation does not open with its row's `system` field."""
    messages = conversation and conversation.messages
    if not (system and isinstance(messages, list) and messages):
        return False
    return system not in (messages[0].get("content"), messages[0].get("value"))


def _beside(
    names: tuple[str, ...], path: KeyPath, fields: list[TableField], find: Lookup
) -> dict[str, TableField | None]:
    """Beside a nested conversation, such as `input.messages`, `input.tools` is tried first."""
    parent = "".join(f"{key}." for key in path[:-1])
    found = {
        name: _whole_field(parent + name, fields, find) or _whole_field(name, fields, find)
        for name in names
    }
    return {name: f for name, f in found.items() if not f or f.path != path} if path else {}


def _whole_field(name: str, fields: list[TableField], find: Lookup) -> TableField | None:
    """A dict is listed as a field for each of its keys. This gives it as one."""
    if found := find(name):
        return found[0]
    path = tuple(name.split("."))
    keys = [f.path[len(path)] for f in fields if f.path[: len(path)] == path != f.path]
    if not keys:
        return None
    return TableField(path, Content.CONVERSATIONS if are_message_keys(keys) else Content.OTHER)


def _is_spelt(cell: Any) -> bool:
    return isinstance(cell, str) and spells_conversation(cell)


def _verdict(cell: Any) -> bool | None:
    """0 counts as false, so that no bad answer is learned. A 1 may as well be a class's number."""
    if isinstance(cell, str):
        return {"true": True, "false": False, "0": False, "0.0": False}.get(cell.strip().lower())
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    return False if isinstance(cell, Real) and cell == 0 else None


def _tools(beside: Mapping[str, Any]) -> Any:
    tools, functions = parsed(beside.get("tools")), parsed(beside.get("functions"))
    if not (functions and isinstance(functions, list)):
        return tools if tools is not None else functions or None
    if tools and not isinstance(tools, list):
        return tools
    wrapped = [{"type": "function", "function": function} for function in functions]
    return [*(tools or []), *wrapped]


def _variables(beside: Mapping[str, Any]) -> Any:
    variables = parsed(beside.get("chat_template_kwargs"))
    if isinstance(variables, Mapping):
        return {name: value for name, value in variables.items() if value is not None} or None
    return variables


def _message(role: str, content: Any) -> dict[str, Any]:
    return {"role": role, "content": content}


def _role(message: Any) -> Any:
    return message.get("role") or message.get("from") if isinstance(message, Mapping) else None
