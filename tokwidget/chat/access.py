"""What a template may read and call, and what a call costs it."""

from collections.abc import Iterator, Mapping
from types import BuiltinMethodType
from typing import Any

from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from tokwidget.chat.budget import GROWING, current, growth
from tokwidget.chat.metering import charged, concatenated

_DICT_ATTRIBUTES = frozenset(dir(dict))
_LOOP_ATTRIBUTES = frozenset({"first", "last", "index", "index0"})
_STRING_METHODS = frozenset(name for name in dir(str) if not name.startswith(("_", "format")))
# Methods that make nothing, and those that make only pieces of a string.
_LOOKUPS = frozenset({"get", "startswith", "endswith"})
_CUTTERS = frozenset({"strip", "lstrip", "rstrip", "split"})
_SHORT = 100_000


class QuietNamespace(Namespace):
    """Quicker to read than Jinja's, and it does not print what it holds, which has no bound."""

    __getattribute__ = object.__getattribute__

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        self._values = dict(*args, **kwargs)

    def __setitem__(self, name: str, value: Any) -> None:
        self._values[name] = value

    def __repr__(self) -> str:
        return "<Namespace>"

    def lookup(self, name: str, environment: ImmutableSandboxedEnvironment) -> Any:
        values = self._values
        return values[name] if name in values else environment.undefined(obj=self, name=name)


class GuardedEnvironment(ImmutableSandboxedEnvironment):
    """Jinja's checks take most of a rendering's time, so plainly safe cases go round them."""

    concat = staticmethod(concatenated)

    def getattr(self, obj: Any, attribute: str) -> Any:
        kind = type(obj)
        if kind is dict:
            if attribute not in _DICT_ATTRIBUTES:
                if attribute in obj:
                    return obj[attribute]
                return self.undefined(obj=obj, name=attribute)
            if attribute == "get":
                return obj.get
        elif kind is QuietNamespace:
            return obj.lookup(attribute, self)
        elif (kind is LoopContext and attribute in _LOOP_ATTRIBUTES) or (
            kind is str and attribute in _STRING_METHODS
        ):
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        try:
            return obj[argument]
        except (TypeError, LookupError):
            if isinstance(argument, str):
                return self.getattr(obj, str(argument))
        return self.undefined(obj=obj, name=argument)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        kind = type(function)
        if kwargs:
            # Jinja adds these for the functions that ask for a context, and none here does.
            kwargs.pop("_loop_vars", None)
            kwargs.pop("_block_vars", None)
        if kind is BuiltinMethodType:
            name, subject = function.__name__, function.__self__
            if name in _LOOKUPS:
                return function(*args, **kwargs)
            if name in _CUTTERS and len(subject) < _SHORT:
                current.budget.spend(len(subject))
                return function(*args, **kwargs)
        elif kind is Macro:
            if function.catch_varargs or function.catch_kwargs:
                charged((args, kwargs))
            return context.call(function, *args, **kwargs)
        if isinstance(name := getattr(function, "__name__", None), str) and name in GROWING:
            args = _pay_for_method(name, function, args, kwargs)
        return charged(super().call(context, function, *args, **kwargs))

    def call_test(self, *args: Any, **kwargs: Any) -> Any:
        current.budget.spend(0)
        return super().call_test(*args, **kwargs)


def _pay_for_method(
    name: str, method: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[Any, ...]:
    """Returns the arguments, since pricing them uses an iterator up."""
    subject = getattr(getattr(method, "__wrapped__", method), "__self__", None)
    args = tuple(charged(list(a)) if isinstance(a, Iterator) else a for a in args)
    if name == "join" and args:
        current.budget.spend(growth(name, args[0], [subject]))
    elif subject is not None:
        current.budget.spend(growth(name, subject, [*args, *kwargs.values()]))
    return args
