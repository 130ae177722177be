"""Rows to add to one table and rows to change in it, written with one statement each."""

from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from types import NoneType
from typing import Any, Self

import sqlalchemy as sa

from wakeful.store.databases.base import Database
from wakeful.store.overflow import Compressed, LargeJson
from wakeful.store.rows import Instant, Json, Shape, Text, encoded

Values = tuple[Any, ...]

# A statement needs many times its rows' size in memory.
_ROWS_A_STATEMENT = 5000

_PYTHON_TYPES: dict[type[sa.types.TypeEngine[Any]], type | None] = {
    Text: str,
    Json: None,
    LargeJson: None,
    Instant: datetime,
    Compressed: bytes,
    sa.LargeBinary: bytes,
    sa.BigInteger: int,
    sa.Integer: int,
    sa.Double: float,
    sa.Boolean: bool,
}
COLUMN_TYPES = {kind.__name__: kind for kind in _PYTHON_TYPES}
_FROM_JSON: dict[type | None, Callable[[str], Any]] = {datetime: datetime.fromisoformat, bytes: b64decode}


@dataclass
class Changes:
    shape: Shape
    added: dict[object, Values] = field(default_factory=dict)
    changed: dict[object, Values] = field(default_factory=dict)
    columns: set[int] = field(default_factory=set)
    """The positions that differ in any changed row."""

    def __len__(self) -> int:
        return len(self.added) + len(self.changed)

    def absorb(self, later: "Changes") -> None:
        self.added |= later.added
        for key, values in later.changed.items():
            (self.added if key in self.added else self.changed)[key] = values
        self.columns |= later.columns

    def are_surely_valid(self) -> bool:
        """Whether every value is one that its column takes, and every row passes the table's checks."""
        columns = zip(*self.added.values(), *self.changed.values(), strict=True)
        by_name = dict(zip(self.shape.names, columns, strict=True))
        return all(map(_fits, self.shape.table.columns, by_name.values())) and all(
            all(map(rule.holds, *map(by_name.__getitem__, rule.columns))) for rule in self.shape.rules
        )

    def write(self, database: Database, connection: sa.Connection) -> None:
        table, names, primary = self.shape.table.name, self.shape.names, self.shape.primary
        for rows in _in_parts(self.added):
            select, parameters = self._select(database, rows, range(len(names)))
            listed = ", ".join(f'"{name}"' for name in names)
            connection.exec_driver_sql(f'INSERT INTO "{table}" ({listed}) {select}', parameters)
        for rows in _in_parts(self.changed):
            select, parameters = self._select(database, rows, sorted({self.shape.key, *self.columns}))
            listed = ", ".join(f'"{names[each]}" = new."{names[each]}"' for each in sorted(self.columns))
            connection.exec_driver_sql(
                f'UPDATE "{table}" AS old SET {listed} FROM ({select}) AS new WHERE old."{primary}" = new."{primary}"',
                parameters,
            )

    def document(self) -> dict[str, Any]:
        """As JSON that describes its own table, so that any later release can write it."""
        return {
            "table": self.shape.table.name,
            "types": self.shape.types,
            "primary": self.shape.primary,
            "added": list(self.added.values()),
            "changed": list(self.changed.values()),
            "columns": list(self.columns),
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        types = document["types"]
        columns = (
            sa.Column(name, COLUMN_TYPES[kind], primary_key=name == document["primary"]) for name, kind in types.items()
        )
        shape = Shape(sa.Table(document["table"], sa.MetaData(), *columns))
        readers = [_FROM_JSON.get(_PYTHON_TYPES[COLUMN_TYPES[kind]]) for kind in types.values()]

        def read(rows: list[list[Any]]) -> dict[object, Values]:
            typed = (
                tuple(
                    reader(value) if reader and value is not None else value
                    for reader, value in zip(readers, row, strict=True)
                )
                for row in rows
            )
            return {values[shape.key]: values for values in typed}

        return cls(shape, read(document["added"]), read(document["changed"]), set(document["columns"]))

    def _select(self, database: Database, rows: Iterable[Values], wanted: Iterable[int]) -> tuple[str, Values]:
        dialect, by_column = database.engine.dialect, list(zip(*rows, strict=True))
        batch: dict[sa.Column[Any], Sequence[Any]] = {}
        for position in wanted:
            column = self.shape.table.c[self.shape.names[position]]
            batch[column] = encoded(column.type, by_column[position], dialect)
        return database.select_batch(batch)


def _in_parts(rows: dict[object, Values]) -> Iterator[list[Values]]:
    left = iter(rows.values())
    while part := list(islice(left, _ROWS_A_STATEMENT)):
        yield part


def _fits(column: sa.Column[Any], values: Values) -> bool:
    found, wanted = set(map(type, values)), _PYTHON_TYPES[type(column.type)]
    if (NoneType in found and not column.nullable) or (wanted and found - {wanted, NoneType}):
        return False
    limit = 2 ** (63 if isinstance(column.type, sa.BigInteger) else 31)
    return wanted is not int or max(map(abs, filter(None, values)), default=0) < limit
