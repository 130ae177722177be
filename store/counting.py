"""Counting the rows that meet each of many conditions, in one scan."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from wakeful.store.databases.base import Database
from wakeful.store.errors import BadQuery
from wakeful.store.q import Compiler, Condition, Fields, parse
from wakeful.store.reader import Reader

# PostgreSQL selects at most 1,664 columns.
_CONDITIONS_A_SCAN = 1000


class Counted(NamedTuple):
    """A table whose rows are counted apart for each value of one column, and the fields that a `q` may name."""

    by: sa.ColumnElement[str]
    fields: Fields
    rest: sa.ColumnElement[object] | None = None

    def condition(self, database: Database, q: str | None) -> Condition:
        compiler = Compiler(database, self.fields, self.rest)
        return sa.and_(sa.true(), *map(compiler.condition, parse(q)))

    def scan(self, reader: Reader, groups: Collection[str], conditions: Sequence[Condition]) -> dict[str, list[int]]:
        """For each group, a count for each condition."""
        found: dict[str, list[int]] = {group: [] for group in groups}
        for some in _in_parts(conditions):
            query = sa.select(self.by, *(sa.func.count().filter(each) for each in some))
            try:
                rows = {
                    group: rest for group, *rest in reader.execute(query.where(self.by.in_(groups)).group_by(self.by))
                }
            except sa.exc.DBAPIError:
                # Its own words could quote a record.
                raise BadQuery("The database could not run this query.") from None
            for group, counts in found.items():
                counts += rows.get(group) or [0] * len(some)
        return found


def _in_parts(conditions: Sequence[Condition]) -> Iterator[Sequence[Condition]]:
    return (conditions[at : at + _CONDITIONS_A_SCAN] for at in range(0, len(conditions), _CONDITIONS_A_SCAN))
