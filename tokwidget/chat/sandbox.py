"""Jinja as chat templates expect it, sandboxed, with limits on time and size."""

import json
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes, pass_context
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context

from tokwidget.chat.access import GuardedEnvironment, QuietNamespace
from tokwidget.chat.budget import MAX_TOTAL_CHARACTERS, Budget, current
from tokwidget.chat.metering import METERS, Metering, charged, concatenated, metered

MAX_SECONDS = 5
_CONSTANT_CHARACTERS = 1_000_000
_TAGGED = "generation tag"
_USUAL_JSON = json.JSONEncoder(ensure_ascii=False).encode
# These return a number, or a value that exists already.
_FREE_FILTERS = ("length", "count", "default", "d", "first", "last")


class _Generation(Extension):
    """`{% generation %}` renders as its body, and says that the assistant wrote it."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.FilterBlock(body, nodes.Filter(None, _TAGGED, [], [], None, None), lineno=line)


@pass_context
def _note_generation(context: Context, body: str) -> str:
    chunks, tagged = context[_TAGGED]
    tagged.append((len(chunks), body))
    return body


def _printed(value: Any) -> Any:
    return value if type(value) is str else charged(value)


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Unlike Jinja's own filter, this keeps the order of keys and escapes nothing for HTML."""
    if not (ensure_ascii or sort_keys) and indent is separators is None:
        return _USUAL_JSON(value)
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def _from_json(value: Any) -> Any:
    """Not in transformers: Tekken's template writes JSON text anew, as mistral-common does."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _build_sandbox() -> GuardedEnvironment:
    sandbox = GuardedEnvironment(
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=[_Generation, loopcontrols],
        finalize=_printed,
    )
    for name, function in {**sandbox.filters, "tojson": _to_json, "from_json": _from_json}.items():
        sandbox.filters[name] = function if name in _FREE_FILTERS else metered(name, function)
    sandbox.filters.update({**METERS, _TAGGED: _note_generation})
    sandbox.globals.update(raise_exception=_refuse, namespace=QuietNamespace)
    # Random filler, of any length that is asked for.
    del sandbox.globals["lipsum"]
    return sandbox


_SANDBOX = _build_sandbox()


def start_clock() -> None:
    """Gives this thread the time for one conversation, however often it is rendered."""
    current.budget = Budget(MAX_SECONDS)


class Program:
    """A compiled template, the variables that it reads, and the strings that it looks for."""

    def __init__(self, source: str) -> None:
        tree = _SANDBOX.parse(source)
        self.variables = {name.name for name in tree.find_all(nodes.Name) if name.ctx == "load"}
        self.has_tags = any(node.name == _TAGGED for node in tree.find_all(nodes.Filter))
        self.inspected_strings = {
            constant.value
            for test in tree.find_all((nodes.Compare, nodes.Call, nodes.Filter))
            for constant in (*test.iter_child_nodes(), *_operands(test))
            if isinstance(constant, nodes.Const) and isinstance(constant.value, str)
        } - {""}
        Metering().visit(tree)
        tree.set_lineno(1).set_environment(_SANDBOX)
        # Jinja works out constant expressions now, and leaves for later those that fail.
        start_clock()
        current.budget.room = _CONSTANT_CHARACTERS
        self._template = _SANDBOX.from_string(tree)

    def run(self, variables: Mapping[str, Any]) -> tuple[str, list[tuple[int, str]]]:
        """The text, and what each `{% generation %}` wrote, with the length of the text by then."""
        current.budget.room = MAX_TOTAL_CHARACTERS
        chunks: list[str] = []
        tagged: list[tuple[int, str]] = []
        scope = {**_SANDBOX.globals, **variables, _TAGGED: (chunks, tagged)}
        context = Context(_SANDBOX, scope, None, self._template.blocks)
        # `extend` appends as it goes, so a tag sees how many chunks came before it.
        chunks.extend(self._template.root_render_func(context))
        text = concatenated(chunks)
        if tagged:
            before = [0, *accumulate(map(len, chunks))]
            tagged = [(before[count], body) for count, body in tagged]
        return text, tagged


def _operands(test: nodes.Node) -> list[nodes.Expr]:
    return [operand.expr for operand in test.ops] if isinstance(test, nodes.Compare) else []


@lru_cache(maxsize=32)
def compile_template(source: str) -> Program:
    return Program(source)
