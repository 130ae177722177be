"""Counting the rows that meet each of many conditions, in one scan."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

from wakeful.store.databases.base import Database
from wakeful.store.errors import BadQuery
from wakeful.store.q import Compiler, Condition, Fields, parse
from wakeful.store.reader import Reader
from wakeful.store.rows import digest

# PostgreSQL selects at most 1,664 columns.
_COLUMNS_A_SCAN = 1000

Column = sa.ColumnElement[Any]


class Test(NamedTuple):
    """A condition on named values, and how each is read from a row."""

    condition: Condition
    reads: Mapping[str, Column]


class _Naming:
    """Stands in for the database, and names each reach into JSON, which conditions can then share."""

    def __init__(self, database: Database) -> None:
        self._database, self.number = database, database.number
        self.reads: dict[str, Column] = {}

    def json_text(self, document: Column, path: Sequence[str]) -> Column:
        return self._named(self._database.json_text(document, path), "text", document.name, *path)

    def json_is(self, document: Column, path: Sequence[str], kind: Any) -> Column:
        return self._named(self._database.json_is(document, path, kind), kind, document.name, *path)

    def _named(self, read: Column, *what: str) -> Column:
        self.reads[name := f"read_{digest(*what)}"] = read
        return sa.column(name, read.type)


class Counted(NamedTuple):
    """A table whose rows are counted apart for each value of one column, and the fields that a `q` may name."""

    by: sa.Column[str]
    fields: Fields
    rest: sa.ColumnElement[object] | None = None

    def test(self, database: Database, q: str | None) -> Test:
        fields = {name: sa.column(each.name, each.type) for name, each in self.fields.items()}
        compiler = Compiler(cast("Database", naming := _Naming(database)), fields, self.rest)
        return Test(sa.and_(sa.true(), *map(compiler.condition, parse(q))), naming.reads)

    def scan(self, reader: Reader, groups: Collection[str], tests: Sequence[Test]) -> dict[str, list[int]]:
        """For each group, a count for each test."""
        found: dict[str, list[int]] = {group: [] for group in groups}
        for some in _in_parts(tests):
            reads = {name: read.label(name) for each in some for name, read in each.reads.items()}
            # The offset keeps PostgreSQL from moving each read back into every condition.
            read = sa.select(self.by.table, *reads.values()).where(self.by.in_(groups)).offset(0)
            by = read.subquery().c[self.by.name]
            tallies = (sa.func.count().filter(each.condition) for each in some)
            try:
                rows = {group: rest for group, *rest in reader.execute(sa.select(by, *tallies).group_by(by))}
            except sa.exc.DBAPIError:
                # Its own words could quote a record.
                raise BadQuery("The database could not run this query.") from None
            for group, counts in found.items():
                counts += rows.get(group) or [0] * len(some)
        return found


def _in_parts(tests: Sequence[Test]) -> Iterator[Sequence[Test]]:
    part: list[Test] = []
    names: set[str] = set()
    for test in tests:
        if part and max(len(part) + 1, len(names | test.reads.keys())) > _COLUMNS_A_SCAN:
            yield part
            part, names = [], set()
        part.append(test)
        names.update(test.reads)
    yield part
