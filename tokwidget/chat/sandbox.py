"""Jinja as chat templates expect it, sandboxed, with limits on time and size."""

import json
import time
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

MAX_SECONDS = 5
MAX_CHARACTERS = 50_000_000
_MAX_POWER_BITS = 100_000


class _Generation(Extension):
    """`{% generation %}` marks the assistant's text for training, and renders as its body."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.Scope(body, lineno=line)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() > context["_deadline"]:
            raise TemplateError(f"it ran for more than {MAX_SECONDS} seconds")
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "*":
            for items, times in ((left, right), (right, left)):
                if isinstance(items, str | list | tuple) and isinstance(times, int):
                    _check_size(len(items) * times)
        elif isinstance(left, int) and left.bit_length() * right > _MAX_POWER_BITS:
            raise TemplateError(f"it computes a number of more than {_MAX_POWER_BITS:,} bits")
        return super().call_binop(context, operator, left, right)


def _check_size(size: int) -> None:
    if size > MAX_CHARACTERS:
        raise TemplateError(f"it writes more than {MAX_CHARACTERS:,} characters")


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
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


_SANDBOX = _Sandbox(trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols])
_SANDBOX.filters["tojson"] = _to_json
_SANDBOX.globals.update(raise_exception=_refuse, _same=lambda value: value)


class Program:
    """A compiled template, and the strings that it looks for in its inputs."""

    def __init__(self, source: str) -> None:
        tree = _SANDBOX.parse(source)
        self.inspected_strings = {
            constant.value
            for test in tree.find_all((nodes.Compare, nodes.Call, nodes.Filter))
            for constant in (*test.iter_child_nodes(), *_operands(test))
            if isinstance(constant, nodes.Const) and isinstance(constant.value, str)
        } - {""}
        # The clock is read at calls, so each loop is made to start with one.
        for loop in list(tree.find_all(nodes.For)):
            loop.iter = nodes.Call(nodes.Name("_same", "load"), [loop.iter], [], None, None)
        tree.set_lineno(1).set_environment(_SANDBOX)
        self._template = _SANDBOX.from_string(tree)

    def run(self, variables: Mapping[str, Any], now: datetime) -> str:
        context = {"strftime_now": now.strftime, **variables}
        chunks, size = [], 0
        for chunk in self._template.generate(context, _deadline=time.monotonic() + MAX_SECONDS):
            chunks.append(chunk)
            size += len(chunk)
            _check_size(size)
        return "".join(chunks)


def _operands(test: nodes.Node) -> list[nodes.Expr]:
    return [operand.expr for operand in test.ops] if isinstance(test, nodes.Compare) else []


@lru_cache(maxsize=32)
def compile_template(source: str) -> Program:
    return Program(source)
