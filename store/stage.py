"""Rows that are committed, but not yet in their tables.

A DuckDB statement costs 2 to 3 ms whether it carries one row or a thousand, and a commit touches
up to six tables. So a commit may instead add all its changes to the table `staged`, as one row, and
they are moved to their own tables later, thousands at a time: before any query, when there are
many, and at start. Both moves are ordinary transactions, so a crash at any point loses nothing.
"""

from collections.abc import Iterable

import sqlalchemy as sa
from pydantic_core import from_json

from wakeful.store.changes import Changes, Values
from wakeful.store.databases.base import Database
from wakeful.store.rows import Row, Shape, Text, as_json

_MOST_CHARACTERS = 8_000_000
_MOST_ROWS = 40_000
"""More are unlikely to fit, and finding that out by writing them as JSON costs much memory."""


# With no key: DuckDB does not give back the space of deleted rows in a table that has an index.
STAGED = sa.Table(
    "staged", Row.metadata, sa.Column("id", sa.BigInteger, nullable=False), sa.Column("changes", Text, nullable=False)
)


class Stage:
    """What `staged` holds, kept in memory too so that the writer can find a row there by its key."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._changes: dict[str, Changes] = {}
        self._keys: dict[tuple[str, str, object], object] = {}
        self._commits = self._characters = 0

    def __bool__(self) -> bool:
        return self._commits > 0

    def find(self, shape: Shape, by: str, value: object) -> Values | None:
        if (held := self._changes.get(shape.table.name)) is None:
            return None
        key = value if by == shape.primary else self._keys.get((shape.table.name, by, value))
        return held.added.get(key) or held.changed.get(key)

    def record(self, connection: sa.Connection, changes: list[Changes]) -> int | None:
        """Write changes to `staged`, if they fit. Once that has committed, pass the result to `hold`."""
        if not self._database.stages_commits or sum(map(len, changes)) > _MOST_ROWS:
            return None
        if not all(each.are_surely_valid() for each in changes):
            return None
        text = as_json([each.document() for each in changes]).decode()
        if self._characters + len(text) > _MOST_CHARACTERS:
            return None
        connection.exec_driver_sql("INSERT INTO staged VALUES (?, ?)", (self._commits, text))
        return len(text)

    def hold(self, changes: Iterable[Changes], characters: int = 0) -> None:
        for each in changes:
            shape = each.shape
            self._changes.setdefault(shape.table.name, Changes(shape)).absorb(each)
            for name in shape.unique[1:]:
                at = shape.names.index(name)
                self._keys.update(
                    ((shape.table.name, name, row[at]), key) for key, row in each.added.items() if row[at]
                )
        self._commits += 1
        self._characters += characters

    def move_to_tables(self, connection: sa.Connection) -> None:
        """Once that has committed, call `clear`."""
        if self:
            for each in self._changes.values():
                each.write(self._database, connection)
            connection.execute(sa.delete(STAGED))

    def clear(self) -> None:
        self._changes, self._keys = {}, {}
        self._commits = self._characters = 0


def recover(database: Database, connection: sa.Connection) -> None:
    """Move what the last server left staged. This comes before any migration."""
    stage = Stage(database)
    for text in connection.scalars(sa.select(STAGED.c.changes).order_by(STAGED.c.id)).all():
        stage.hold(map(Changes.from_document, from_json(text)))
    stage.move_to_tables(connection)
