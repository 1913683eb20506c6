"""The line of Python that selects all the documents of a list, of which the view shows a few."""

import re
from collections.abc import Hashable
from typing import NamedTuple

from tokwidget.analysis.stats.figures import Measurements
from tokwidget.corpus.options import FILE_OPTIONS, listed

# Stands for the length limit, which the page fills in. `repr` never writes it.
LIMIT = "\0"


class Selection(NamedTuple):
    code: str
    # What the names in the code stand for.
    legend: str


class Selections:
    """The user's names and labels are in the code only as `repr` writes them."""

    def __init__(self, measured: Measurements) -> None:
        self._options, self._labels = measured.options, measured.labels
        self._column_groups = measured.column_groups
        self._is_chats = measured.chats is not None
        self._arguments = ", chat=chat" * measured.has_chat_arguments
        self._special = ", add_special_tokens=False" * (not measured.add_special_tokens)
        self._columns = measured.columns_read or ["messages" if self._is_chats else "text"]

    def longest(self, name: str, count: int) -> Selection:
        return Selection(f"stats.lengths.nlargest({count}, {name!r})", "")

    def of_length(self, name: str, least: int, most: int) -> Selection:
        return Selection(f"stats.lengths[stats.lengths[{name!r}].between({least}, {most})]", "")

    def unanswered(self, name: str) -> Selection:
        rows = self._encoded(f", max_length={LIMIT}")
        code = f"{rows}.query('assistant_cut == assistant_tokens')"
        return Selection(code, self._legend(name, "`corpus` is what `tw.stats` got"))

    def with_token(self, name: str, id: int, text: str) -> Selection:
        """A token with no id is one character."""
        if self._is_chats:
            code = f"{self._encoded()}.input_ids.dropna().loc[lambda s: [{id} in ids for ids in s]]"
            return Selection(code, self._legend(name, "`corpus` is what `tw.stats` got"))
        test = f"{id} in ids for ids in tok.encode_batch(s, add_special_tokens=False)"
        test = test if id >= 0 else f"{text!r} in tok.encode(t).tokens for t in s"
        return Selection(f"{self._texts()}.loc[lambda s: [{test}]]", self._of_table(name))

    def losing(self, name: str, character: str) -> Selection:
        if self._is_chats:
            lost = f"tw.stats(tok, df.iloc[[row]]{self._column()}{self._arguments}).lost.character"
            code = f"df[[{character!r} in set({lost}) for row in range(len(df))]]"
        else:
            test = f"{character!r} in t and {character!r} in set(tw.stats(tok, [t]).lost.character)"
            code = f"{self._texts()}.loc[lambda s: [{test} for t in s]]"
        return Selection(code, self._of_table(name))

    def by_measure(self, name: str, measure: str, group: int | None) -> Selection:
        """With each row's number as a group, `stats.groups` has every document's figures."""
        keys, label = self._options.keys, () if group is None else self._labels[group]
        values = label if isinstance(label, tuple) else (label,)
        # A label names the column, then a dataset's split, then the values of `by`.
        leading = list(values[: max(0, len(values) - len(keys))])
        column = leading.pop(0) if leading and self._column_groups else None
        # The two sides of a preference pair are read together.
        side = None if self._options.column_groups else column
        tests = list(map(_equals, keys, values[len(values) - len(keys) :])) if values else []
        mask = " & ".join(f"({test})" for test in tests) if len(tests) > 1 else "".join(tests)
        rows = "df.assign(row=range(len(df)))" + f"[{mask}]" * bool(mask)
        arguments = (
            f"{self._column(None if side else column)}, by='row'{self._special}{self._arguments}"
        )
        figure, condition = {
            "loss": ("lost_rate", "lost_rate > 0"),
            "fertility": ("fertility", "words > 0"),
            "length": ("length_max", "documents > 0"),
        }[measure]
        code = f"tw.stats(tok, {rows}{arguments}).groups.query({condition!r})"
        code += f".loc[lambda s: [label[0] == {side!r} for label, _ in s.index]]" * bool(side)
        legend = self._of_table(name, keys if tests else [], leading)
        return Selection(f"{code}.sort_values({figure!r}, ascending=False)", legend)

    def lossy_corpus(self) -> str:
        """The arguments by which `tw.extend` gets all that is lost. It reads no conversations."""
        return "stats.lost.character" if self._is_chats else f"corpus{self._reading()}"

    def _reading(self) -> str:
        """The reading options that were given, as arguments that follow the corpus."""
        given = {name: getattr(self._options, name) for name in ("column", *FILE_OPTIONS)}
        return "".join(f", {name}={value!r}" for name, value in given.items() if value is not None)

    def _encoded(self, limit: str = "") -> str:
        return f"tw.encode_chats(tok, corpus{limit}{self._reading()}{self._arguments})"

    def _column(self, chosen: Hashable = None) -> str:
        column = self._options.column if chosen is None else chosen
        if column is None and not self._is_chats:
            column = self._columns[0]
        return "" if column is None else f", column={column!r}"

    def _texts(self) -> str:
        several = self._options.column_groups
        texts = f"df[{several!r}].stack()" if several else f"df[{self._columns[0]!r}]"
        return f"{texts}.dropna()"

    def _of_table(self, name: str, keys: list | None = None, split: list | None = None) -> str:
        part = f"the split {listed(split)}" if split else "the corpus"
        columns = [*self._columns, *(keys or [])]
        having = f"the column{'s' * (len(columns) > 1)} {listed(columns)}"
        return self._legend(name, f"`df` is {part} as a DataFrame with {having}")

    def _legend(self, name: str, corpus: str) -> str:
        chat = ", `chat` is the argument of `tw.stats`" * bool(self._arguments)
        return f"`tok` is {name}{chat}, and {corpus}"


def _equals(key: Hashable, value: Hashable) -> str:
    if value is None:
        return f"df[{key!r}].isna()"
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", value):
        # The labels of a CSV file are text, even where pandas reads numbers.
        return f"df[{key!r}].isin([{value!r}, {float(value)}])"
    if type(value) in (int, float, bool, str) and value not in ("True", "False"):
        return f"df[{key!r}] == {value!r}"
    return f"df[{key!r}].map(str) == {str(value)!r}"
