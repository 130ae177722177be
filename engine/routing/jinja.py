"""The part of Jinja that declarations may use: paths, filters, `if` and `for`, over JSON alone.

Nothing can be called or assigned, and work is metered, so a template can neither change its
data nor hold up the engine.
"""

import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from wakeful.engine import documents
from wakeful.engine.refusals import did_you_mean
from wakeful.engine.routing.paths import MISSING, child

MOST_LOOPS = 100_000
LONGEST_TEXT = 25_000_000
MOST_WORK = 4 * LONGEST_TEXT
MOST_DIGITS = 1000

_FILTERS = """
    abs capitalize count default d dictsort escape e first items join last length list lower map max min reject
    rejectattr reverse round select selectattr sort striptags sum title trim truncate unique upper urlencode
    float int replace string tojson
""".split()  # noqa: SIM905
_NODES = (
    *(nodes.Output, nodes.If, nodes.For, nodes.Name, nodes.Literal, nodes.Pair, nodes.Keyword, nodes.Slice),
    *(nodes.Getattr, nodes.Getitem, nodes.Filter, nodes.Test, nodes.CondExpr, nodes.Concat, nodes.Compare),
    *(nodes.Operand, nodes.UnaryExpr, nodes.And, nodes.Or),
    *(nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.FloorDiv, nodes.Mod),
)
_LOOP_FIELDS = {"index", "index0", "first", "last", "length"}
_FREE_FILTERS = {"count", "length", "default", "d", "first", "last"}
_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")
_WORK_AN_ITEM = 25
_LARGEST_NUMBER = 10**MOST_DIGITS

_loops_left: ContextVar[int] = ContextVar("loops_left")
_work_left: ContextVar[int] = ContextVar("work_left")


class TemplateError(ValueError):
    """A template that cannot be read, or cannot be filled from this data."""


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON spells it."""
    return value if isinstance(value, str) else documents.dump(as_data(value)).decode()


def as_data(value: Any) -> Any:
    """An expression's value as plain JSON. This is where a missing path fails."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, jinja2.Undefined):
        value._fail_with_undefined_error()
    if isinstance(value, dict):
        return {as_text(key): as_data(each) for key, each in value.items()}
    return [as_data(each) for each in value] if isinstance(value, Iterable) else value


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset("*%")

    def getitem(self, obj: Any, argument: Any) -> Any:
        return _reach(obj, argument, str(argument))

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        # On text, these repeat and pad without bound.
        if not (isinstance(as_data(left), int | float) and isinstance(as_data(right), int | float)):
            raise TypeError(f"{operator} takes two numbers")
        return super().call_binop(context, operator, left, right)


def _reach(value: Any, key: Any, path: str) -> Any:
    if (found := child(value, key if type(key) is str else as_data(key))) is not MISSING:
        return found
    if isinstance(value, LoopContext) and key in _LOOP_FIELDS:
        return getattr(value, key)
    near = did_you_mean(str(key), value) if isinstance(value, dict) and len(value) < 500 else ""
    return jinja2.StrictUndefined(hint=f"{path} is missing.{near}")


def _metered(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if not (left := _loops_left.get()):
            raise OverflowError(f"it loops more than {MOST_LOOPS:,} times")
        _loops_left.set(left - 1)
        yield item


@jinja2.pass_context  # Which also keeps Jinja from working out constants, unmetered, as it compiles.
def _weighed(context: Any, value: Any) -> Any:
    """Charge for a value that is about to be worked on. A part that it holds twice costs twice."""
    left, level = _work_left.get(), [value]
    while level:
        for each in level:
            if isinstance(each, str | list | tuple | dict):
                left -= len(each) * (1 if isinstance(each, str) else _WORK_AN_ITEM)
            elif isinstance(each, int) and abs(each) >= _LARGEST_NUMBER:
                raise OverflowError(f"it works on a number of more than {MOST_DIGITS:,} digits")
        if left < 0:
            raise OverflowError("it works through too much data")
        level = [
            part
            for each in level
            if isinstance(each, list | tuple | dict)
            for part in (each.values() if isinstance(each, dict) else each)
        ]
    _work_left.set(left)
    return value


def _round(number: float, precision: int = 0, method: Any = "common") -> float:
    if abs(precision) > MOST_DIGITS:
        raise OverflowError(f"round takes at most {MOST_DIGITS:,} digits")
    return jinja2.filters.do_round(number, precision, method)


def _divides(number: Any, by: Any) -> bool:
    return bool(_environment.call_binop(None, "%", number, by) == 0)


def _replace(text: Any, old: Any, new: Any) -> str:
    text, old, new = as_text(text), as_text(old), as_text(new)
    _check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return str(text.replace(old, new))


def _join(items: Iterable[Any], between: Any = "", attribute: str | None = None) -> str:
    if attribute is not None:
        items = map(jinja2.filters.make_attrgetter(_environment, attribute), items)
    texts, between = [as_text(item) for item in items], as_text(between)
    _check_length(len(texts) * len(between))
    return str(between.join(texts))


def _check_length(length: int) -> None:
    if length > LONGEST_TEXT:
        raise OverflowError(f"it makes more than {LONGEST_TEXT:,} characters")


_environment = _Environment(undefined=jinja2.StrictUndefined, finalize=as_text, keep_trailing_newline=True)
_environment.globals.clear()
_environment.filters = {name: _environment.filters[name] for name in _FILTERS} | {
    # Jinja's own `int` and `float` turn text that is no number into 0.
    "int": int,
    "float": float,
    "string": as_text,
    "tojson": lambda value: documents.dump(as_data(value)).decode(),
    "replace": _replace,
    "join": _join,
    "_reach": _reach,
    "round": _round,
    "_metered": _metered,
    "_weighed": _weighed,
}
# Jinja's own apply `%` to text too.
_environment.tests |= {"divisibleby": _divides, "even": lambda n: _divides(n, 2), "odd": lambda n: not _divides(n, 2)}


class _Restrict(NodeTransformer):
    """Refuses what is not allowed, and rewrites the rest to go through this module's functions."""

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> Any:
        if isinstance(node, nodes.Call):
            raise TemplateError("A template cannot call anything. Use a filter, as in {{ name | upper }}.")
        if not isinstance(node, _NODES) or getattr(node, "recursive", False):
            raise TemplateError("A template may use only paths, filters, arithmetic, `if` and `for`.")
        if isinstance(node, nodes.Filter) and node.name not in _FILTERS:
            raise TemplateError(f'There is no filter "{node.name}".{did_you_mean(node.name, _FILTERS)}')
        if isinstance(node, nodes.Const) and _HALF_A_CHARACTER.search(str(node.value)):
            raise TemplateError("An escape from \\ud800 to \\udfff is half a character. Write the character itself.")
        path = ".".join(_spelled(node))
        match self.generic_visit(node):
            case nodes.Getattr(node=parent, attr=name):
                return _through("_reach", parent, nodes.Const(name), nodes.Const(path))
            case nodes.Getitem(node=parent, arg=key) if not isinstance(key, nodes.Slice):
                return _through("_reach", parent, key, nodes.Const(path))
            case nodes.For() as loop:
                loop.iter = _through("_metered", loop.iter)
            case nodes.Concat() as joined:
                joined.nodes = [_through("string", _through("_weighed", each)) for each in joined.nodes]
            case nodes.Filter(node=nodes.Node() as value) as applied if applied.name not in _FREE_FILTERS:
                applied.node = _through("_weighed", value)
            case nodes.Add() | nodes.Mul() | nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load"):
                return _through("_weighed", node)
        return node


def _through(name: str, value: nodes.Node, *arguments: nodes.Node) -> nodes.Filter:
    return nodes.Filter(value, name, list(arguments), [], None, None)


def _spelled(node: nodes.Node) -> tuple[str, ...]:
    match node:
        case nodes.Name(name=name):
            return (name,)
        case nodes.Getattr(node=parent, attr=key) | nodes.Getitem(node=parent, arg=nodes.Const(value=key)):
            return *_spelled(parent), str(key)
    return ("(…)",)


class Program:
    """One compiled template. If it is exactly one `{{ … }}`, its value keeps its JSON type."""

    def __init__(self, source: str) -> None:
        try:
            tree = _environment.parse(source)
            reaching = tree.find_all((nodes.Name, nodes.Getattr, nodes.Getitem))
            self.paths = {_spelled(each) for each in reaching}
            _Restrict().generic_visit(tree)
            names = list(tree.find_all(nodes.Name))
            self.names = {each.name for each in names} - {each.name for each in names if each.ctx == "store"}
            self.names.discard("loop")
            match tree.body:
                case [nodes.Output(nodes=[only])] if not isinstance(only, nodes.TemplateData):
                    tree.body, self._typed = [nodes.Assign(nodes.Name("value", "store"), only)], True
                case _:
                    self._typed = False
            self._template = _environment.from_string(tree.set_lineno(1).set_environment(_environment))  # type: ignore[arg-type]
        except jinja2.TemplateSyntaxError as error:
            raise TemplateError(f"The template cannot be read: {error.message}") from None
        except (RecursionError, SyntaxError):
            raise TemplateError("The template nests too deep.") from None
        except TemplateError:
            raise
        except ValueError:
            raise TemplateError("The template cannot be read: a number in it is too long.") from None

    def run(self, scope: dict[str, Any]) -> Any:
        _loops_left.set(MOST_LOOPS)
        _work_left.set(MOST_WORK)
        # `new_context` would walk the template's globals, of which there are none, for a third of a short run's time.
        context = Context(_environment, scope, None, {})
        try:
            pieces, length = [], 0
            for piece in self._template.root_render_func(context):
                _check_length(length := length + len(piece))
                pieces.append(piece)
            return as_data(context.vars["value"]) if self._typed else "".join(pieces)
        except jinja2.UndefinedError as error:
            raise TemplateError(f"{error.message} To allow that, give it `| default(…)`.") from None
        except Exception as error:  # A filter given the wrong kind of data may raise anything.
            raise TemplateError(f"The template failed: {str(error)[:200]}.") from None
