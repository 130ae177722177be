"""The base of every table, and the column types that behave alike on both databases."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from hashlib import blake2b
from operator import itemgetter
from typing import Any, ClassVar, Self

import sqlalchemy as sa
from pydantic_core import from_json, to_json
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel
from sqlmodel.main import SQLModelMetaclass

Rule = Callable[[Mapping[str, Any]], bool]

_MAPPINGS = registry()


class Text(sa.TypeDecorator[str]):
    impl = sa.String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        # PostgreSQL cannot hold a NUL, and a title may quote any byte of a webhook.
        return value and value.replace("\0", "\ufffd")


class Json(sa.TypeDecorator[Any]):
    """JSON kept as text, which alone preserves key order and every digit on both databases."""

    impl = sa.String
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else to_json(value, inf_nan_mode="null").decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else from_json(value)


class Instant(sa.TypeDecorator[datetime]):
    """A moment, kept in UTC with no zone so that no session setting can shift it."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and _naive_utc(value)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


@lru_cache(maxsize=64)  # Every row of a commit has the same time.
def _naive_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def encoded(kind: sa.types.TypeEngine[Any], values: Sequence[Any], dialect: sa.Dialect) -> Sequence[Any]:
    """Values as the database takes them for a column of this type."""
    if not isinstance(kind, sa.TypeDecorator):
        return values
    encode = kind.process_bind_param
    return [None if value is None else encode(value, dialect) for value in values]


def column(kind: type[sa.types.TypeEngine[Any]], **options: Any) -> Any:
    return Field(sa_type=kind, **options)


def serial() -> Any:
    """A rising id, given by `Transaction.add`."""
    return column(sa.BigInteger, default=0, primary_key=True, sa_column_kwargs={"autoincrement": False})


def one_of(name: str, values: tuple[str, ...]) -> sa.CheckConstraint:
    return _check(f"known_{name}", sa.column(name).in_(values), lambda row: row[name] in values)


def set_only_while(rule: str, name: str, statuses: tuple[str, ...]) -> sa.CheckConstraint:
    """A column that has a value in these statuses, and in no other."""
    condition = sa.column("status").in_(statuses) == sa.column(name).is_not(None)
    return _check(rule, condition, lambda row: (row["status"] in statuses) == (row[name] is not None))


def _check(name: str, condition: sa.ColumnElement[bool], holds: Rule) -> sa.CheckConstraint:
    # A staged row meets the database only after its commit was answered, so the stage asks `holds` first.
    return sa.CheckConstraint(condition, name=name, info={"holds": holds})


def postgres_index(name: str, *columns: str, where: str | None = None) -> sa.Index:
    """An index for PostgreSQL alone: DuckDB skips by zone map, and an index only slows its updates."""
    condition = sa.text(where) if where else None
    return sa.Index(name, *columns, postgresql_where=condition).ddl_if(dialect="postgresql")


def digest(*parts: str) -> str:
    """A key of fixed size for text of any size or alphabet."""
    return blake2b(to_json(parts), digest_size=16).hexdigest()


class Changed:
    """Counts changes to rows, so that the writer can tell whether a command that failed had made any."""

    times = 0


class _TableOnly(SQLModelMetaclass):
    """Keeps a model's table and lets go of its ORM mapping, which cost a sixth of the engine's time."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if (table := vars(self).get("__table__")) is not None:
            _MAPPINGS.dispose()
            self.table, self.c = table, table.c


class Row(SQLModel, metaclass=_TableOnly, registry=_MAPPINGS):
    """A table whose rows are plain values. `Transaction` tracks their changes; `c` holds its columns.

    Replace a JSON value to change it: a change made inside one is not noticed.
    """

    table: ClassVar[sa.Table]
    c: ClassVar[sa.ColumnCollection[str, sa.Column[Any]]]

    def __new__(cls, **columns: Any) -> Self:
        return object.__new__(cls)

    def __init__(self, **columns: Any) -> None:
        self.__dict__.update(_defaults(type(self)), **columns)

    def __setattr__(self, name: str, value: Any) -> None:
        self.__dict__[name] = value
        Changed.times += 1


@cache
def _defaults(model: type[Row]) -> dict[str, Any]:
    return {name: field.default for name, field in model.model_fields.items() if not field.is_required()}


class Shape:
    """What the store needs to know of a table, worked out once."""

    def __init__(self, table: sa.Table) -> None:
        self.table = table
        self.types = {each.name: type(each.type).__name__ for each in table.columns}
        self.names = tuple(self.types)
        self.values: Callable[[dict[str, Any]], tuple[Any, ...]] = itemgetter(*self.names)
        (primary,) = table.primary_key
        self.primary = primary.name
        self.key = self.names.index(primary.name)
        """The primary key's position among a row's values."""
        self.serial = primary.name == "id"
        self.rules: list[Rule] = [
            each.info["holds"] for each in table.constraints if isinstance(each, sa.CheckConstraint)
        ]
        self.unique = (self.primary, *(each.name for each in table.columns if each.unique))


@cache
def shape_of(model: type[Row]) -> Shape:
    return Shape(model.table)
