"""Runs a chat template in Jinja's immutable sandbox, set up as transformers sets it up.

Two limits stop a template that has a mistake in it. The clock is read at each step of a loop and at
each call. The cap on size applies to the output, to `*` and `**`, to a string method's width, and
to what a namespace keeps or a call is given, which is how a value grows from step to step. They
are no defence against a template that was written to get round them.
"""

import json
import threading
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import accumulate
from time import monotonic, thread_time
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes, pass_context
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

MAX_SECONDS = 5
MAX_CHARACTERS = 50_000_000
MAX_BITS = 100_000
# The names of two filters. They hold a space, so that no template can spell them.
_TAGGED, _TIMED = "generation tag", "timed loop"
_USUAL_JSON = json.JSONEncoder(ensure_ascii=False).encode
_DICT_ATTRIBUTES = frozenset(dir(dict))
_SAFE_ATTRIBUTES: set[tuple[type, str]] = set()


class LimitError(TemplateError):
    """The template ran too long or made too much. That is no fault of one conversation."""


_clock = threading.local()


def _check_clock() -> None:
    # Processor time decides, so that a busy machine stops no template. It is the slower to read.
    if monotonic() > _clock.wall_deadline and thread_time() > _clock.deadline:
        raise LimitError(f"it ran for more than {MAX_SECONDS} seconds")


def _timed(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _check_clock()
        yield item


def _check_size(size: int) -> None:
    if size > MAX_CHARACTERS:
        raise LimitError(f"it writes more than {MAX_CHARACTERS:,} characters")


def _size(value: Any) -> int:
    """A list's item is a pointer of 8 bytes."""
    if isinstance(value, str):
        return len(value)
    return 8 * len(value) if isinstance(value, list | tuple) else 0


def _joined(texts: Iterable[str]) -> str:
    texts = list(texts)
    _check_size(sum(map(len, texts)))
    return "".join(texts)


class _CappedNamespace(Namespace):
    def __setitem__(self, name: str, value: Any) -> None:
        _check_size(_size(value))
        super().__setitem__(name, value)


class _Sandbox(ImmutableSandboxedEnvironment):
    """Its two shortcuts stay for what they save of a rendering, under five released templates:
    `getattr` a fifth to a half, and `is_safe_attribute` up to 30%."""

    intercepted_binops = frozenset({"*", "**"})
    concat = staticmethod(_joined)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Jinja's verdict, which is slow and depends only on the type and the name, is kept."""
        if (key := (type(obj), attr)) not in _SAFE_ATTRIBUTES:
            if not super().is_safe_attribute(obj, attr, value):
                return False
            _SAFE_ATTRIBUTES.add(key)
        return True

    def getattr(self, obj: Any, attribute: str) -> Any:
        # For `message.role`, Jinja comes to the same by way of an exception.
        if type(obj) is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        return super().getattr(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length()
            if (bits * right if operator == "**" else bits + right.bit_length()) > MAX_BITS:
                raise LimitError(f"it computes a number of more than {MAX_BITS:,} bits")
        elif isinstance(left, int) or isinstance(right, int):
            _check_size(_size(right) * left if isinstance(left, int) else _size(left) * right)
        return super().call_binop(context, operator, left, right)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        _check_clock()
        for argument in args:
            is_width = type(argument) is int and type(getattr(function, "__self__", None)) is str
            _check_size(argument if is_width else _size(argument))
        return super().call(context, function, *args, **kwargs)


class _Generation(Extension):
    """`{% generation %}` renders as its body, and says that the assistant wrote it."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.FilterBlock(body, nodes.Filter(None, _TAGGED, [], [], None, None), lineno=line)


@pass_context
def _record_generation(context: Context, body: str) -> str:
    outputs, tagged = context[_TAGGED]
    tagged.append((len(outputs), body))
    return body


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


_SANDBOX = _Sandbox(trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols])
_SANDBOX.filters |= {"tojson": _to_json, "from_json": _from_json}
_SANDBOX.filters |= {_TAGGED: _record_generation, _TIMED: _timed}
_SANDBOX.globals.update(raise_exception=_refuse, namespace=_CappedNamespace)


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
        # The sandbox has a hook for calls, but none for loops.
        for loop in list(tree.find_all(nodes.For)):
            loop.iter = nodes.Filter(loop.iter, _TIMED, [], [], None, None, lineno=loop.lineno)
        tree.set_environment(_SANDBOX)
        self._template = _SANDBOX.from_string(tree)

    def run(self, variables: Mapping[str, Any]) -> tuple[str, list[tuple[int, str]]]:
        """The text, and what each `{% generation %}` wrote, with the length of the text by then."""
        _clock.wall_deadline = monotonic() + MAX_SECONDS
        _clock.deadline = thread_time() + MAX_SECONDS
        outputs: list[str] = []
        tagged: list[tuple[int, str]] = []
        scope = {**_SANDBOX.globals, **variables, _TAGGED: (outputs, tagged)}
        context = Context(_SANDBOX, scope, None, self._template.blocks)
        # `extend` appends as it goes, so a tag sees how many outputs came before it.
        outputs.extend(self._template.root_render_func(context))
        text = _joined(outputs)
        if tagged:
            before = [0, *accumulate(map(len, outputs))]
            tagged = [(before[count], body) for count, body in tagged]
        return text, tagged


def _operands(test: nodes.Node) -> list[nodes.Expr]:
    return [operand.expr for operand in test.ops] if isinstance(test, nodes.Compare) else []


@lru_cache(maxsize=32)
def compile_template(source: str) -> Program:
    return Program(source)
