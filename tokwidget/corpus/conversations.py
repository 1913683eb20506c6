"""A conversation as plain Python values, whatever table it was kept in."""

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tokwidget.chat.messages import parsed, without_nulls
from tokwidget.pipeline.text.arrow import ArrowColumn


class Conversation(NamedTuple):
    """Nothing is checked here: what is wrong with a row is for the chat template to say."""

    messages: Any
    tools: Any
    # The row's `chat_template_kwargs`.
    variables: Any = None
    # The field that marks its answer as a bad one, if one does.
    marked_bad: str | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of `Tokenizer.chat` that the row sets."""
        variables = self.variables if isinstance(self.variables, dict) else {}
        return variables if self.tools is None else {**variables, "tools": self.tools}


def are_message_keys(keys: Container) -> bool:
    if "role" in keys:
        return "content" in keys or "tool_calls" in keys or "function_call" in keys
    return "from" in keys and "value" in keys


def spells_conversation(text: str) -> bool:
    """Whether it is a message or a list of them, as JSON or as Python prints it."""
    if not text.lstrip().startswith(("[", "{")):
        return False
    value = parsed(text)
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and are_message_keys(first)


def plain_cells(column: Any) -> tuple[list[Any], set[int]]:
    """A column's values without Arrow's nulls, and the rows in which a template would print some.

    A template prints what a message or a tool holds, such as a call's arguments.
    """
    is_arrow = isinstance(column, ArrowColumn)
    cells, padded = column.to_pylist() if is_arrow else list(column), set()
    for row, cell in enumerate(cells):
        # A cell is an array where pandas took the column from Arrow.
        if isinstance(cell, np.ndarray) or (is_arrow and isinstance(cell, list | dict)):
            cells[row] = without_nulls(cell)
            items = [cell] if isinstance(cell, dict) else cell
            values = (v for item in items if isinstance(item, dict) for v in item.values())
            if any(type(value) is not str and _holds_null(value) for value in values):
                padded.add(row)
        elif not isinstance(cell, list | str) and pd.isna(cell) is True:
            cells[row] = None
    return cells, padded


def _holds_null(value: Any) -> bool:
    if isinstance(value, dict):
        return any(inner is None or _holds_null(inner) for inner in value.values())
    return isinstance(value, list | np.ndarray) and any(map(_holds_null, value))
