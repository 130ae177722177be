"""The base of every table, and the column types that behave alike on both databases."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from hashlib import blake2b
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_json
from sqlmodel import Field, SQLModel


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
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def column(kind: type[sa.types.TypeEngine[Any]], **options: Any) -> Any:
    return Field(sa_type=kind, **options)


def serial() -> Any:
    """A rising id, given by `Transaction.add`."""
    return column(sa.BigInteger, default=0, primary_key=True, sa_column_kwargs={"autoincrement": False})


def one_of(name: str, values: tuple[str, ...]) -> sa.CheckConstraint:
    return sa.CheckConstraint(sa.column(name).in_(values), name=f"known_{name}")


def postgres_index(name: str, *columns: str, where: str | None = None) -> sa.Index:
    """An index for PostgreSQL alone: DuckDB skips by zone map, and an index only slows its updates."""
    condition = sa.text(where) if where else None
    return sa.Index(name, *columns, postgresql_where=condition).ddl_if(dialect="postgresql")


def digest(*parts: str) -> str:
    """A key of fixed size for text of any size or alphabet."""
    return blake2b(to_json(parts), digest_size=16).hexdigest()


class Row(SQLModel):
    """A table whose rows are plain values. `Transaction` tracks their changes, not an ORM session.

    Replace a JSON value to change it: a change made inside one is not noticed.
    """

    def __init__(self, **columns: Any) -> None:
        self.__dict__.update(shape_of(type(self)).defaults, **columns)

    def __setattr__(self, name: str, value: Any) -> None:
        self.__dict__[name] = value


class Shape:
    """What the store needs to know of a table, worked out once."""

    def __init__(self, model: type[Row]) -> None:
        self.table: sa.Table = model.__table__  # type: ignore[attr-defined]
        self.names = tuple(self.table.columns.keys())
        self.values: Callable[[dict[str, Any]], tuple[Any, ...]] = itemgetter(*self.names)
        (primary,) = self.table.primary_key
        self.primary = primary.name
        self.serial = isinstance(primary.type, sa.BigInteger)
        self.unique = (self.primary, *(each.name for each in self.table.columns if each.unique))
        self.defaults = {name: field.default for name, field in model.model_fields.items() if not field.is_required()}


shape_of = cache(Shape)
