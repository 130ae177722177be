"""Counting the log's lines over time."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from wakeful.store.events import Event
from wakeful.store.q import Condition
from wakeful.store.reader import Reader


class Counted(NamedTuple):
    start: datetime
    noun: str
    """The first token of the lines' topics."""
    lines: int


def span(reader: Reader, where: Sequence[Condition]) -> tuple[datetime, datetime] | None:
    """When the first and the last line were written."""
    ((first, last),) = reader.execute(sa.select(sa.func.min(Event.c.time), sa.func.max(Event.c.time)).where(*where))
    return (first, last) if first else None


def count(reader: Reader, where: Sequence[Condition], width: timedelta, offset: timedelta) -> list[Counted]:
    """In periods of this width, which start on round times of the zone with this offset."""
    seconds, ahead = width.total_seconds(), offset.total_seconds()
    period = sa.func.floor((sa.cast(sa.extract("epoch", Event.c.time), sa.Double) + ahead) / seconds)
    lines = sa.select(period.label("period"), Event.c.topic).where(*where).subquery()
    # Topics repeat, so they are counted whole first: cutting each line's costs more than all the rest.
    by_topic = sa.select(*lines.c, sa.func.count().label("lines")).group_by(*lines.c).subquery()
    noun = sa.func.split_part(by_topic.c.topic, sa.literal_column("'.'"), sa.literal_column("1"))
    query = sa.select(by_topic.c.period, noun, sa.func.sum(by_topic.c.lines)).group_by(by_topic.c.period, noun)
    return [
        Counted(datetime.fromtimestamp(number * seconds - ahead, UTC), first, int(total))
        for number, first, total in reader.execute(query)
    ]
