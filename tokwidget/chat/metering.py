"""Rewrites a template so that its loops, operators and literals draw on the rendering's budget.

Each becomes a call of one of `METERS`. They are installed as filters, which Jinja calls directly,
under names that no template can spell.
"""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

from jinja2 import nodes, pass_context
from jinja2.visitor import NodeTransformer

from tokwidget.chat.budget import GROWING, check_bits, current, growth, weight

_LOOP_STEP = 16


def charged(value: Any) -> Any:
    current.budget.spend(len(value) if type(value) is str else weight(value))
    return value


def concatenated(parts: Any) -> str:
    parts = list(parts)
    current.budget.spend(sum(map(len, parts)))
    return "".join(parts)


def metered(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A filter that pays for its result, in advance if that could be large."""
    # Jinja hands some filters a context before their subject.
    at = int(hasattr(function, "jinja_pass_arg"))
    grows = name in GROWING

    @functools.wraps(function)
    def paying(*args: Any, **kwargs: Any) -> Any:
        if grows and (kwargs or len(args) > at + 1 or name != "tojson"):
            subject = _listed(args[at]) if isinstance(args[at], Iterator) else args[at]
            args = (*args[:at], subject, *args[at + 1 :])
            named = [kwargs[key] for key in sorted(kwargs, key="old".__ne__)]
            current.budget.spend(growth(name, subject, [*args[at + 1 :], *named]))
        return charged(function(*args, **kwargs))

    return paying


def _listed(items: Iterator[Any]) -> list[Any]:
    return charged(list(items))


def _add(*terms: Any) -> Any:
    size = 0
    for term in terms:
        if type(term) is not str:
            current.budget.spend(sum(map(weight, terms)))
            return functools.reduce(operator.add, terms)
        size += len(term)
    current.budget.spend(size)
    return "".join(terms)


def _concat(*terms: Any) -> str:
    current.budget.spend(sum(map(weight, terms)))
    return "".join(map(str, terms))


def _multiply(left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        check_bits(left.bit_length() + right.bit_length())
    elif isinstance(left, int) or isinstance(right, int):
        items, times = (right, left) if isinstance(left, int) else (left, right)
        current.budget.spend(weight(items) * max(times, 0))
    return left * right


def _power(left: Any, right: Any) -> Any:
    if isinstance(left, int):
        check_bits(left.bit_length() * right)
    return left**right


def _modulo(left: Any, right: Any) -> Any:
    if isinstance(left, str | bytes):
        arguments = list(right) if isinstance(right, tuple) else [right]
        current.budget.spend(growth("format", left, arguments))
    return left % right


def _sliced(value: Any) -> Any:
    """A slice holds nothing new, so its length is its whole cost."""
    current.budget.spend(len(value) * (1 if isinstance(value, str) else 8))
    return value


# Asking for the context keeps Jinja from evaluating this once, as it compiles.
@pass_context
def _step(context: Any, value: Any) -> Any:
    current.budget.spend(_LOOP_STEP)
    return value


_OPERATORS = {nodes.Mul: "meter *", nodes.Pow: "meter **", nodes.Mod: "meter %"}
METERS: dict[str, Callable[..., Any]] = {
    "meter +": _add,
    "meter ~": _concat,
    "meter *": _multiply,
    "meter **": _power,
    "meter %": _modulo,
    "meter slice": _sliced,
    "meter step": _step,
    "meter value": charged,
}


def _call(meter: str, first: Any, *others: Any) -> nodes.Filter:
    return nodes.Filter(first, meter, list(others), [], None, None)


class Metering(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        match node:
            case nodes.Add(left=nodes.Filter(name="meter +") as chain):
                chain.args.append(node.right)
                return chain
            case nodes.Add():
                return _call("meter +", node.left, node.right)
            case nodes.Mul() | nodes.Pow() | nodes.Mod():
                return _call(_OPERATORS[type(node)], node.left, node.right)
            case nodes.Concat():
                return _call("meter ~", *node.nodes)
            case nodes.Getitem(arg=nodes.Slice()):
                return _call("meter slice", node)
            case nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load") if node.find(nodes.Name):
                return _call("meter value", node)
            case nodes.For():
                node.body.insert(0, nodes.ExprStmt(_call("meter step", nodes.Const(None))))
                node.test = node.test and _call("meter step", node.test)
        return node
