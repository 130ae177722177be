"""`q`: a SQL-like condition, parsed, held to an allow-list and rebuilt with bound values."""

import logging
import operator
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

import sqlalchemy as sa
import sqlglot
from sqlglot import exp

from wakeful.store.databases.base import Database, JsonKind
from wakeful.store.errors import BadQuery
from wakeful.store.rows import Instant, Json, Text

LONGEST = 20_000
DEEPEST = 32
MOST_VALUES = 1000

Value = str | Decimal | bool
Condition = sa.ColumnElement[bool]
Fields = Mapping[str, sa.ColumnElement[Any]]

_COMPARISONS: dict[type[exp.Expr], Callable[[Any, Any], Condition]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
}
_KINDS: dict[type[Value], JsonKind] = {str: "string", Decimal: "number", bool: "boolean"}
_GRAMMAR = "Compare a field with a value, as in status = 'ready'; in, like, is null, and, or and not also work."

# sqlglot warns of statements that it half understands, and `q` refuses those anyway.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def parse(q: str | None) -> list[exp.Expr]:
    """The terms of a `q`, all of which must hold."""
    if not q or q.isspace():
        return []
    if len(q) > LONGEST or "\0" in q:
        raise BadQuery(f"q must be at most {LONGEST:,} characters, none of them NUL.")
    try:
        (tree,) = sqlglot.parse(q)
    except Exception as error:  # On malformed text, sqlglot raises more than its own errors.
        if RecursionError in (type(error), type(error.__context__)):
            raise BadQuery(f"q nests more than {DEEPEST} deep.") from None
        tree = None
    if tree is None:
        raise BadQuery(f"q cannot be read. {_GRAMMAR}")
    if len(list(tree.find_all(exp.Literal))) > MOST_VALUES:
        raise BadQuery(f"q holds more than {MOST_VALUES:,} values. Ask for them in parts.")
    return list(tree.flatten()) if isinstance(tree, exp.And) else [tree]


def fields_in(term: exp.Expr) -> set[str]:
    return {column.parts[0].name for column in term.find_all(exp.Column)}


class Compiler:
    """Turns terms into conditions over `fields`. A dotted name reaches into a JSON field.

    Any other name is refused, or else looked for in the JSON column `rest`.
    """

    def __init__(self, database: Database, fields: Fields, rest: sa.ColumnElement[Any] | None = None) -> None:
        self._rest = rest
        self._database = database
        self._fields = fields

    def condition(self, node: exp.Expr, depth: int = 0) -> Condition:
        if depth > DEEPEST:
            raise BadQuery(f"q nests more than {DEEPEST} deep.")
        match node:
            case exp.Paren():
                return self.condition(node.this, depth + 1)
            case exp.Not():
                return sa.not_(self.condition(node.this, depth + 1))
            case exp.And() | exp.Or():
                join = sa.and_ if isinstance(node, exp.And) else sa.or_
                return join(*(self.condition(each, depth + 1) for each in node.flatten()))
        test = self._test(node)
        return sa.not_(test) if node.args.get("negate") else test

    def _test(self, node: exp.Expr) -> Condition:
        match node:
            case exp.Is(expression=exp.Null()):
                return self._text(node.this).is_(None)
            case exp.Is(expression=exp.Boolean()):
                return sa.func.coalesce(self._compare(operator.eq, node.this, node.expression), sa.false())
            case exp.In() if node.expressions:
                return sa.or_(*(self._compare(operator.eq, node.this, each) for each in node.expressions))
            case exp.Between():
                low = self._compare(operator.ge, node.this, node.args["low"])
                return low & self._compare(operator.le, node.this, node.args["high"])
            case exp.Like() | exp.ILike():
                pattern = _value(node.expression)
                if not isinstance(pattern, str) or pattern.replace("\\\\", "").endswith("\\"):
                    raise BadQuery("q: like takes a pattern in single quotes, such as 'Welcome%'.")
                text = self._text(node.this)
                # With an escape, DuckDB no longer sees that a pattern is a prefix or a plain search.
                escape = "\\" if "\\" in pattern else None
                return (text.ilike if isinstance(node, exp.ILike) else text.like)(pattern, escape=escape)
            case exp.Column() | exp.Dot():
                return self._compare(operator.eq, node, exp.true())
            case _ if type(node) in _COMPARISONS:
                return self._compare(_COMPARISONS[type(node)], node.this, node.expression)
        raise BadQuery(f"q does not allow {_shown(node)}. {_GRAMMAR}")

    def _compare(self, compare: Callable[[Any, Any], Condition], field: exp.Expr, to: exp.Expr) -> Condition:
        (column, path), value = self._field(field), _value(to)
        if not isinstance(column.type, Json):
            fitted = sa.literal(_fit(value, column, _shown(field)), column.type)
            return compare(_in_code_order(column, compare) if isinstance(column.type, Text) else column, fitted)
        same_kind = self._database.json_is(column, path, _KINDS[type(value)])
        text = self._database.json_text(column, path)
        if isinstance(value, Decimal):
            exact = compare(self._database.number(text, value), sa.literal(value))
            # A number too large for the database is beyond any value that `q` takes, so its sign decides.
            sign = sa.case((text.startswith("-"), -1), else_=1)
            test: Condition = sa.func.coalesce(exact, compare(sign, 0))
        else:
            test = compare(_in_code_order(text, compare), str(value).lower() if isinstance(value, bool) else value)
        # Types are strict: the text '5' differs from the number 5, and is neither more nor less.
        other_kind = sa.true() if compare is operator.ne else sa.false()
        return sa.case((same_kind, test), (text.is_not(None), other_kind))

    def _text(self, field: exp.Expr) -> sa.ColumnElement[str]:
        column, path = self._field(field)
        return self._database.json_text(column, path) if path else sa.cast(column, sa.String)

    def _field(self, node: exp.Expr) -> tuple[sa.ColumnElement[Any], list[str]]:
        parts = node.parts if isinstance(node, exp.Column | exp.Dot) else []
        if not parts or not all(isinstance(part, exp.Identifier) for part in parts):
            raise BadQuery(f"q: {_shown(node)} is not a field. {_GRAMMAR}")
        name, *path = (part.name for part in parts)
        if name not in self._fields and self._rest is not None:
            return self._rest, [name, *path]
        if name not in self._fields:
            nearest = "".join(f"Did you mean {near}? " for near in get_close_matches(name, self._fields, 1))
            raise BadQuery(f"q: there is no field {name}. {nearest}The fields are {', '.join(self._fields)}.")
        if path and not isinstance(self._fields[name].type, Json):
            raise BadQuery(f"q: {name} has no fields inside it.")
        return self._fields[name], path


def _in_code_order(text: sa.ColumnElement[str], compare: object) -> sa.ColumnElement[str]:
    # PostgreSQL would order text by its locale. Equality needs no collation, and with one it loses its index.
    return text if compare in (operator.eq, operator.ne) else text.collate("C")


def _value(node: exp.Expr) -> Value:
    match node:
        case exp.Literal(is_string=True) | exp.Boolean():
            value: Value = node.this
            return value
        case exp.Literal() | exp.Neg(this=exp.Literal(is_string=False)):
            try:
                if abs(number := Decimal(node.sql(comments=False))) < 10**37:
                    return round(number, 20) if number.as_tuple().exponent < -20 else Decimal(f"{number:f}")  # type: ignore[operator]
            except ArithmeticError:
                pass
            raise BadQuery(f"q: {_shown(node)} is not a number of at most 37 digits.")
        case exp.Null():
            raise BadQuery("q: write `is null` or `is not null` to ask about null.")
    raise BadQuery(f"q: {_shown(node)} is not a value. Put text in single quotes, as in 'ready'.")


def _fit(value: Value, column: sa.ColumnElement[Any], name: str) -> object:
    """The value as the column's type."""
    kind = column.type
    try:
        if isinstance(kind, Instant):
            wanted = "a time such as '2027-01-31T09:00:00Z'"
            moment = datetime.fromisoformat(str(value))
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
        if isinstance(kind, sa.Integer):
            # Ids are strings outside the store, so '12' must find 12.
            wanted = "a whole number"
            if abs(number := int(str(value))) < 2 ** (63 if isinstance(kind, sa.BigInteger) else 31):
                return number
        elif isinstance(kind, sa.Double):
            wanted = "a number"
            return float(str(value))
        elif isinstance(kind, sa.Boolean):
            wanted = "true or false"
            if isinstance(value, bool):
                return value
        else:
            wanted = "text in single quotes"
            if isinstance(value, str):
                return value
    except (ValueError, OverflowError):
        pass
    raise BadQuery(f"q: {name} takes {wanted}, not {value}.")


def _shown(node: exp.Expr) -> str:
    try:
        return node.sql()[:80]
    except RecursionError:
        return "an expression this long"
