"""A unit of work: commands change rows in memory, and the changes are written together at the end.

There is one writer at a time, so a row that it has read stays true until it commits. That is what makes a
command's `if` as good as a guarded update.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, count
from operator import is_not
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

from wakeful.store.changes import Changes, Values
from wakeful.store.databases.base import Database
from wakeful.store.reader import R, Reader
from wakeful.store.rows import Changed, Row, shape_of
from wakeful.store.stage import Stage
from wakeful.store.turns import News

# Past about this many, DuckDB stops using an index.
KEYS_A_STATEMENT = 2000


class Link(NamedTuple):
    """What the writer lends to each transaction."""

    database: Database
    connection: sa.Connection
    stage: Stage
    serials: dict[type[Row], Iterator[int]]


class Key(NamedTuple):
    """Names one row, by its primary key or else by the unique column `by`."""

    model: type[Row]
    value: object
    by: str | None = None


class Transaction(Reader):
    def __init__(self, link: Link) -> None:
        super().__init__(link.database, link.connection)
        self._stage: Stage | None = link.stage
        self._serials = link.serials
        self._known: defaultdict[tuple[type[Row], str], dict[object, Row | None]] = defaultdict(dict)
        self._tracked: defaultdict[type[Row], list[tuple[Row, Values | None]]] = defaultdict(list)
        """Each row, with its values as last written."""
        self._writes = 0
        self._surely_valid = True
        """False once a row might break a constraint. The database must then see it before anyone is answered."""
        self.news = News()
        """What it has written, for other nodes to hear of."""
        self.after_commit: list[Callable[[], object]] = []
        self.after_rollback: list[Callable[[], object]] = []

    def settle(self) -> None:
        """Called after a batch's last command, to do what follows from them all."""

    def refresh(self, news: News) -> None:
        """Called on a transaction of its own, which must only read, when other nodes have written."""

    def screen(self) -> None:
        """Called whenever changes are about to be written."""

    def rewrite(self, columns: Mapping[type[Row], Sequence[str]], change: Callable[[Any], Any]) -> None:
        """Pass each value of these columns that is yet to be written through `change`."""
        for model, names in columns.items():
            for name in names if model in self._tracked else ():
                at = shape_of(model).names.index(name)
                for row, before in self._tracked[model]:
                    value = row.__dict__[name]
                    if value is not None and (before is None or value is not before[at]):
                        row.__dict__[name] = change(value)

    def mark(self) -> tuple[int, ...]:
        """Differs whenever a command has done anything but read."""
        return Changed.times, self._writes, len(self.after_commit), len(self.after_rollback)

    def load(self, keys: Iterable[Key]) -> None:
        """Fetch rows ahead of `get`, in one statement for each kind."""
        wanted: defaultdict[tuple[type[Row], str], list[object]] = defaultdict(list)
        for model, value, by in keys:
            shape = shape_of(model)
            index = (model, by or shape.primary)
            if value not in self._known[index]:
                self._known[index][value] = None
                if self._stage and (staged := self._stage.find(shape, index[1], value)):
                    self._build(model, staged)
                else:
                    wanted[index].append(value)
        for (model, by), values in wanted.items():
            shape = shape_of(model)
            for start in range(0, len(values), KEYS_A_STATEMENT):
                some = {"keys": values[start : start + KEYS_A_STATEMENT]}
                for found in self._connection.execute(_lookup(model, by), some).all():
                    newer = self._stage.find(shape, shape.primary, found[shape.key]) if self._stage else None
                    self._build(model, newer or found)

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
        model, shape = type(row), shape_of(type(row))
        for name in shape.unique[shape.serial :]:
            if (value := row.__dict__[name]) is not None and self._known[model, name].get(value, row) is not None:
                self._surely_valid = False
        if shape.serial:
            row.__dict__["id"] = next(self._serials.get(model) or self._start_serial(model))
        self._tracked[model].append((row, None))
        self._writes += 1
        self._remember(row, row)
        return row

    def delete(self, *rows: Row) -> None:
        """Delete rows of one table."""
        for start in range(0, len(rows), KEYS_A_STATEMENT):
            some, primary = rows[start : start + KEYS_A_STATEMENT], shape_of(type(rows[0])).primary
            self._delete(type(rows[0]), some[0].c[primary].in_([vars(row)[primary] for row in some]))
        for row in rows:
            self._remember(row, None)

    def delete_where(self, model: type[Row], *where: sa.ColumnElement[bool]) -> None:
        self._delete(model, *where)
        for name in shape_of(model).unique:
            self._known[model, name].clear()

    def execute(self, statement: sa.Executable) -> Sequence[Any]:
        self.flush()
        return super().execute(statement)

    def flush(self) -> None:
        """Bring the tables up to date, so that a query sees everything."""
        self._write(self._take_changes())

    def finish(self) -> None:
        """Make every change part of the database's transaction, staged if it can be."""
        changes, stage = self._take_changes(), self._stage
        if changes and stage is not None and self._surely_valid and (size := stage.record(self._connection, changes)):
            self.after_commit.insert(0, lambda: stage.hold(changes, size))
        elif changes:
            self._write(changes)

    def _delete(self, model: type[Row], *where: sa.ColumnElement[bool]) -> None:
        self.flush()
        self._writes += 1
        statement = sa.delete(model.table).where(*where)
        if not self.database.is_shared:
            self._connection.execute(statement)
        elif keys := self._connection.scalars(statement.returning(model.c[shape_of(model).primary])).all():
            self.news.add(model.table.name, keys)

    def _write(self, changes: list[Changes]) -> None:
        if self._stage is not None:
            self._stage.move_to_tables(self._connection)
            self.after_commit.insert(0, self._stage.clear)
            self._stage = None
        for each in changes:
            each.write(self.database, self._connection)
            if self.database.is_shared:
                self.news.add(each.shape.table.name, chain(each.added, each.changed))

    def _take_changes(self) -> list[Changes]:
        self.screen()
        taken = []
        for model, tracked in self._tracked.items():
            changes = Changes(shape := shape_of(model))
            for position, (row, before) in enumerate(tracked):
                now = shape.values(row.__dict__)
                if before is None:
                    changes.added[now[shape.key]] = now
                elif any(map(is_not, before, now)):
                    changes.changed[now[shape.key]] = now
                    changes.columns.update(at for at, value in enumerate(now) if value is not before[at])
                else:
                    continue
                tracked[position] = (row, now)
                for holds in shape.rules:
                    self._surely_valid &= holds(row.__dict__)
            if changes:
                taken.append(changes)
        return taken

    def _build(self, model: type[R], values: Sequence[Any]) -> R:
        shape = shape_of(model)
        row = self._known[model, shape.primary].get(values[shape.key])
        if row is None:
            row = super()._build(model, values)
            self._tracked[model].append((row, tuple(values)))
            self._remember(row, row)
        return cast("R", row)

    def _remember(self, keys_of: Row, row: Row | None) -> None:
        model, values = type(keys_of), keys_of.__dict__
        for name in shape_of(model).unique:
            if values[name] is not None:
                self._known[model, name][values[name]] = row

    def _start_serial(self, model: type[Row]) -> Iterator[int]:
        last = self._connection.scalar(sa.select(sa.func.max(model.table.c.id)))
        return self._serials.setdefault(model, count((last or 0) + 1))


@cache
def _lookup(model: type[Row], by: str) -> sa.Executable:
    table = model.table
    return sa.select(table).where(table.c[by].in_(sa.bindparam("keys", expanding=True)))
