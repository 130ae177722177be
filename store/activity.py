"""Counting the log's lines over time."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from wakeful.store.events import Event
from wakeful.store.q import Compiler, Condition, fields_in, parse
from wakeful.store.reader import Reader


class Counted(NamedTuple):
    start: datetime
    noun: str
    """The first token of the lines' topics."""
    lines: int


class Lines:
    """The lines that meet a `q`.

    Topics repeat, so lines are grouped by topic first, and a term that is only about the topic is judged once for each
    group. It is the aggregate's filter: as a `WHERE`, the database would push it back down to every line.
    """

    def __init__(self, reader: Reader, fields: Collection[str], q: str | None) -> None:
        self._reader, terms = reader, parse(q)
        self._on_topic = [term for term in terms if fields_in(term) == {"topic"}]
        compiler = Compiler(reader.database, {name: Event.c[name] for name in fields})
        self._where = [compiler.condition(term) for term in terms if term not in self._on_topic]

    def span(self) -> tuple[datetime, datetime] | None:
        """When the first and the last were written."""
        topics, wanted = self._grouped(
            [], sa.func.min(Event.c.time).label("first"), sa.func.max(Event.c.time).label("last")
        )
        query = sa.select(sa.func.min(topics.c.first).filter(wanted), sa.func.max(topics.c.last).filter(wanted))
        ((first, last),) = self._reader.execute(query)
        return (first, last) if first else None

    def count(self, width: timedelta, offset: timedelta) -> list[Counted]:
        """In periods of this width, which start on round times of the zone with this offset."""
        seconds, ahead = width.total_seconds(), offset.total_seconds()
        period = sa.func.floor((sa.cast(sa.extract("epoch", Event.c.time), sa.Double) + ahead) / seconds)
        topics, wanted = self._grouped([period.label("period")], sa.func.count().label("lines"))
        noun = sa.func.split_part(topics.c.topic, sa.literal_column("'.'"), sa.literal_column("1"))
        query = sa.select(topics.c.period, noun, sa.func.sum(topics.c.lines).filter(wanted))
        return [
            Counted(datetime.fromtimestamp(number * seconds - ahead, UTC), first, int(lines))
            for number, first, lines in self._reader.execute(query.group_by(topics.c.period, noun))
            if lines
        ]

    def _grouped(self, keys: Sequence[sa.Label[Any]], *figures: sa.Label[Any]) -> tuple[sa.Subquery, Condition]:
        query = sa.select(Event.c.topic, *keys, *figures).where(*self._where)
        topics = query.group_by(Event.c.topic, *(sa.literal_column(key.name) for key in keys)).subquery()
        compiler = Compiler(self._reader.database, {"topic": topics.c.topic})
        return topics, sa.and_(sa.true(), *map(compiler.condition, self._on_topic))
