"""Nodes take turns at being the one writer, and each turn leaves word of the rows that it changed.

A node reads what the others have left before it runs a command. So whatever it keeps in memory is
as true in its turn as if it were alone, and ids follow the order of commits.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from wakeful.store.databases.base import Database
from wakeful.store.nodes import TRANSIENT
from wakeful.store.rows import Json, Row, column, serial

_MOST_KEYS = 10_000
_KEPT = 5000
"""A node that is further behind than this many turns reads everything again."""


class Turn(Row, table=True):
    __table_args__ = TRANSIENT

    id: int = serial()
    changed: dict[str, list[Any] | None] = column(Json)


class News:
    """Which rows have been added, changed or deleted."""

    def __init__(self) -> None:
        self.changed: dict[str, set[Any] | None] = {}
        """Primary keys, by table. None stands for any."""

    @classmethod
    def of_everything(cls) -> "News":
        news = cls()
        news.changed = dict.fromkeys(Row.metadata.tables)
        return news

    def __bool__(self) -> bool:
        return bool(self.changed)

    def touches(self, *models: type[Row]) -> bool:
        return any(model.table.name in self.changed for model in models)

    def keys(self, model: type[Row]) -> Collection[Any] | None:
        """The primary keys of its rows that are not as they were, or None if that may be any."""
        return self.changed.get(model.table.name, ())

    def add(self, table: str, keys: Iterable[Any] | None) -> None:
        known = self.changed.setdefault(table, set())
        if known is not None and keys is not None:
            known.update(keys)
        if keys is None or (known and len(known) > _MOST_KEYS):
            self.changed[table] = None


class Turns:
    """One writer's place among the turns. A commit that seemed to fail, and did not, comes back as news too."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._seen: int | None = None

    def since_seen(self, connection: sa.Connection) -> tuple[News, int]:
        """What has happened, and the turn to `see` once that has been taken in."""
        news = News()
        if self._seen is None:
            return news, connection.scalar(sa.select(sa.func.max(Turn.c.id))) or 0
        turns = connection.execute(_AFTER, {"seen": self._seen}).all()
        if turns and turns[0].id != self._seen + 1:
            news = News.of_everything()
        for turn in turns:
            for table, keys in turn.changed.items():
                news.add(table, keys)
        return news, turns[-1].id if turns else self._seen

    def see(self, turn: int) -> None:
        self._seen = turn

    def leave_word(self, connection: sa.Connection, news: News) -> int:
        """Gives this turn, to `see` once it has committed."""
        assert self._seen is not None
        turn, lease = self._seen + 1, self._database.lease
        # With nobody known to be listening, the names of the tables will do.
        changed: Mapping[str, object] = news.changed if lease.has_peers else dict.fromkeys(news.changed)
        connection.execute(_ADD, {"id": turn, "changed": changed})
        if turn % (_KEPT // 10) == 0:
            connection.execute(sa.delete(Turn.table).where(Turn.c.id <= turn - _KEPT))
        lease.tell_peers(connection)
        return turn


_AFTER = sa.select(Turn.table).where(Turn.c.id > sa.bindparam("seen")).order_by(Turn.c.id)
_ADD = sa.insert(Turn.table)
