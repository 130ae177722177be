"""Rows that are committed, but not yet in their tables.

A DuckDB statement costs 2 to 3 ms whether it carries one row or a thousand, and a commit touches
up to six tables. So a commit may instead add all its changes to the stage's file, as one row, and
they are moved to their tables later, thousands at a time: before any query, when there are many,
and at start. That move gives the store a new mark in the same transaction, so a crash at any point
loses nothing and repeats nothing.
"""

from collections.abc import Iterable
from uuid import uuid4

import sqlalchemy as sa
from pydantic_core import from_json

from wakeful.store.changes import Changes, Values
from wakeful.store.databases.base import Database
from wakeful.store.nodes import TRANSIENT
from wakeful.store.rows import Row, Shape, Text, as_json

_MOST_BYTES = 8_000_000
_MOST_ROWS = 40_000
"""More are unlikely to fit, and finding that out by writing them as JSON costs much memory."""


MARK = sa.Table("stage", Row.metadata, sa.Column("mark", Text, nullable=False), **TRANSIENT)
"""Its one row says which staged commits are yet to be moved."""


class Stage:
    """What its file holds, kept in memory too so that the writer can find a row there by its key."""

    def __init__(self, database: Database) -> None:
        self._database, self._file = database, database.stage_file
        self._mark: str | None = None
        """Nothing is staged until a move has made one."""
        self._next_mark: str | None = None
        self._changes: dict[str, Changes] = {}
        self._keys: dict[tuple[str, str, object], object] = {}
        self._commits = self._bytes = 0

    def __bool__(self) -> bool:
        return self._commits > 0

    def find(self, shape: Shape, by: str, value: object) -> Values | None:
        if (held := self._changes.get(shape.table.name)) is None:
            return None
        key = value if by == shape.primary else self._keys.get((shape.table.name, by, value))
        return held.added.get(key) or held.changed.get(key)

    def record(self, changes: list[Changes]) -> int | None:
        """Commit changes to the file, if they fit. Pass the result to `hold`."""
        if not (self._file and self._mark) or sum(map(len, changes)) > _MOST_ROWS:
            return None
        if not all(each.are_surely_valid() for each in changes):
            return None
        json = as_json([each.document() for each in changes])
        if self._bytes + len(json) > _MOST_BYTES:
            return None
        self._file.add(self._mark, json)
        return len(json)

    def hold(self, changes: Iterable[Changes], size: int = 0) -> None:
        for each in changes:
            shape = each.shape
            self._changes.setdefault(shape.table.name, Changes(shape)).absorb(each)
            for name in shape.unique[1:]:
                at = shape.names.index(name)
                self._keys.update(
                    ((shape.table.name, name, row[at]), key) for key, row in each.added.items() if row[at]
                )
        self._commits += 1
        self._bytes += size

    def move_to_tables(self, connection: sa.Connection) -> None:
        """Once that has committed, call `clear`."""
        self._next_mark = self._mark
        if self._file and (self or not self._mark):
            for each in self._changes.values():
                each.write(self._database, connection)
            self._next_mark = uuid4().hex
            connection.execute(sa.delete(MARK))
            connection.execute(sa.insert(MARK), {"mark": self._next_mark})

    def clear(self) -> None:
        has_moved, self._mark = self._mark != self._next_mark, self._next_mark
        self._changes, self._keys = {}, {}
        self._commits = self._bytes = 0
        if self._file and has_moved:
            self._file.empty()


def recover(database: Database, connection: sa.Connection) -> None:
    """Move what the last server left staged. This comes before any migration."""
    if database.stage_file and (mark := connection.scalar(sa.select(MARK.c.mark))):
        stage = Stage(database)
        for json in database.stage_file.read(mark):
            stage.hold(map(Changes.from_document, from_json(json)))
        if stage:
            stage.move_to_tables(connection)
