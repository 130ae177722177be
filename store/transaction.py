"""A unit of work: commands change rows in memory, and one statement a table writes them all.

A DuckDB statement costs about 2 ms whether it carries one row or a hundred, so statements are
what must be few. There is one writer, so a row that it has read stays true until it commits.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from operator import is_not
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

from wakeful.store.databases.base import Database
from wakeful.store.reader import R, Reader
from wakeful.store.rows import Row, Shape, shape_of


class Link(NamedTuple):
    """What the writer lends to each transaction."""

    database: Database
    connection: sa.Connection
    serials: dict[type[Row], Iterator[int]]


class Key(NamedTuple):
    """Names one row, by its primary key or else by the unique column `by`."""

    model: type[Row]
    value: object
    by: str | None = None


class Transaction(Reader):
    def __init__(self, link: Link) -> None:
        super().__init__(link.database, link.connection)
        self._serials = link.serials
        self._known: defaultdict[tuple[type[Row], str], dict[object, Row | None]] = defaultdict(dict)
        self._added: defaultdict[type[Row], list[Row]] = defaultdict(list)
        self._stored: defaultdict[type[Row], list[tuple[Row, tuple[Any, ...]]]] = defaultdict(list)
        self.after_commit: list[Callable[[], object]] = []
        self.after_rollback: list[Callable[[], object]] = []

    def settle(self) -> None:
        """Called after a batch's last command, to do what follows from them all."""

    def load(self, keys: Iterable[Key]) -> None:
        """Fetch rows ahead of `get`, in one statement for each kind."""
        wanted: defaultdict[tuple[type[Row], str], list[object]] = defaultdict(list)
        for model, value, by in keys:
            index = (model, by or shape_of(model).primary)
            if value not in self._known[index]:
                self._known[index][value] = None
                wanted[index].append(value)
        for (model, by), values in wanted.items():
            for found in self._connection.execute(_lookup(model, by), {"keys": values}).all():
                self._build(model, found)

    def get(self, model: type[R], key: object, by: str | None = None) -> R | None:
        known = self._known[model, by or shape_of(model).primary]
        if key not in known:
            self.load([Key(model, key, by)])
        return cast("R | None", known[key])

    def need(self, model: type[R], key: object) -> R:
        """A row that another row refers to."""
        row = self.get(model, key)
        if row is None:
            raise LookupError(f"The store has no {model.__name__} {key}.")
        return row

    def add(self, row: R) -> R:
        model = type(row)
        if shape_of(model).serial:
            row.__dict__["id"] = self._next_id(model)
        self._added[model].append(row)
        self._remember(row, row)
        return row

    def delete(self, row: Row) -> None:
        shape = shape_of(type(row))
        self.execute_write(sa.delete(shape.table).where(shape.table.c[shape.primary] == vars(row)[shape.primary]))
        self._remember(row, None)

    def execute(self, statement: sa.Executable) -> Sequence[Any]:
        self.flush()
        return super().execute(statement)

    def execute_write(self, statement: sa.Executable) -> None:
        self.flush()
        self._connection.execute(statement)

    def flush(self) -> None:
        for model, stored in self._stored.items():
            self._update(shape_of(model), stored)
        for model, rows in self._added.items():
            shape = shape_of(model)
            values = [shape.values(vars(row)) for row in rows]
            select, parameters = self._batch(shape, values, range(len(shape.names)))
            names = ", ".join(f'"{name}"' for name in shape.names)
            self._connection.exec_driver_sql(f'INSERT INTO "{shape.table.name}" ({names}) {select}', parameters)
            self._stored[model] += zip(rows, values, strict=True)
        self._added.clear()

    def _update(self, shape: Shape, stored: list[tuple[Row, tuple[Any, ...]]]) -> None:
        changed: list[tuple[Any, ...]] = []
        columns: set[int] = set()
        for position, (row, before) in enumerate(stored):
            now = shape.values(vars(row))
            if any(map(is_not, before, now)):
                columns.update(index for index, value in enumerate(now) if value is not before[index])
                changed.append(now)
                stored[position] = (row, now)
        if not changed:
            return
        select, parameters = self._batch(shape, changed, sorted({shape.names.index(shape.primary), *columns}))
        changes = ", ".join(f'"{shape.names[index]}" = new."{shape.names[index]}"' for index in sorted(columns))
        self._connection.exec_driver_sql(
            f'UPDATE "{shape.table.name}" AS old SET {changes} FROM ({select}) AS new'
            f' WHERE old."{shape.primary}" = new."{shape.primary}"',
            parameters,
        )

    def _batch(self, shape: Shape, rows: list[tuple[Any, ...]], wanted: Iterable[int]) -> tuple[str, tuple[Any, ...]]:
        dialect = self._connection.dialect
        columns = list(zip(*rows, strict=True))
        batch: dict[sa.Column[Any], Sequence[Any]] = {}
        for index in wanted:
            column, values = shape.table.c[shape.names[index]], columns[index]
            if isinstance(column.type, sa.TypeDecorator):
                encode = column.type.process_bind_param
                values = tuple([None if value is None else encode(value, dialect) for value in values])
            batch[column] = values
        return self.database.select_batch(batch)

    def _build(self, model: type[R], values: Sequence[Any]) -> R:
        shape = shape_of(model)
        row = self._known[model, shape.primary].get(values[shape.names.index(shape.primary)])
        if row is None:
            row = super()._build(model, values)
            self._stored[model].append((row, tuple(values)))
            self._remember(row, row)
        return cast("R", row)

    def _remember(self, keys_of: Row, row: Row | None) -> None:
        model, values = type(keys_of), vars(keys_of)
        for name in shape_of(model).unique:
            if values[name] is not None:
                self._known[model, name][values[name]] = row

    def _next_id(self, model: type[Row]) -> int:
        if model not in self._serials:
            last = self._connection.scalar(sa.select(sa.func.max(shape_of(model).table.c.id)))
            self._serials[model] = count((last or 0) + 1)
        return next(self._serials[model])


@cache
def _lookup(model: type[Row], by: str) -> sa.Executable:
    table = shape_of(model).table
    return sa.select(table).where(table.c[by].in_(sa.bindparam("keys", expanding=True)))
