"""PostgreSQL, through psycopg: the `postgres` extra."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from wakeful.store.databases.base import Batch, Database, JsonKind
from wakeful.store.errors import CannotOpen, StoreUnavailable

_SERVER_LOCK = int.from_bytes(b"wakeful")
_IN_USE = "Another Wakeful server is using this database. Stop it, or name another."


class Postgres(Database):
    def __init__(self, url: str) -> None:
        try:
            self.engine = sa.create_engine(
                sa.make_url(url).set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": 10},
                isolation_level="REPEATABLE READ",  # A reader sees one snapshot, as on DuckDB.
                max_overflow=20,
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except ImportError:
            raise CannotOpen("PostgreSQL needs its driver: install Wakeful with the `postgres` extra.") from None
        except (ValueError, sa.exc.ArgumentError):
            raise CannotOpen("The database URL cannot be read. Write postgresql://USER@HOST:PORT/NAME.") from None
        self._writer = self.engine.connect()
        if not self._lock():
            self.close()
            raise CannotOpen(_IN_USE)

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        try:
            locked = self._lock()
        except sa.exc.DBAPIError:
            locked = self._lock()  # The connection was found dead, and this makes a new one.
        if not locked:
            raise StoreUnavailable(_IN_USE)
        with self._writer.begin():
            yield self._writer

    def select_batch(self, batch: Batch) -> tuple[str, tuple[Any, ...]]:
        arrays = ", ".join(f"%b::{column.type.compile(self.engine.dialect)}[]" for column in batch)
        names = ", ".join(f'"{column.name}"' for column in batch)
        return f"SELECT * FROM unnest({arrays}) AS batch({names})", tuple(map(list, batch.values()))

    def json_text(self, document: sa.ColumnElement[Any], path: Sequence[str]) -> sa.ColumnElement[str]:
        return _at(document, path).op("#>>", return_type=sa.String)(sa.literal_column("'{}'"))

    def json_is(self, document: sa.ColumnElement[Any], path: Sequence[str], kind: JsonKind) -> sa.ColumnElement[bool]:
        return sa.func.json_typeof(_at(document, path)) == kind

    def number(self, text: sa.ColumnElement[str], like: Decimal) -> sa.ColumnElement[Any]:
        return sa.cast(text, sa.Numeric())

    def close(self) -> None:
        self._writer.close()
        super().close()

    def _lock(self) -> bool:
        """The lock lives on the connection that writes, so losing it and writing on cannot both happen."""
        with self._writer.begin():
            return bool(self._writer.scalar(sa.select(sa.func.pg_try_advisory_lock(_SERVER_LOCK))))


def _at(document: sa.ColumnElement[Any], path: Sequence[str]) -> sa.ColumnElement[Any]:
    # One escaped NUL anywhere in one document would otherwise fail the whole query.
    readable = sa.func.replace(document, "\\u0000", "\\ufffd")
    return sa.cast(readable, sa.JSON).op("#>")(sa.literal(list(path), sa.ARRAY(sa.Text)))
