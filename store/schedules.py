"""Where each clock trigger has got to."""

from datetime import datetime

from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Row, Text, column


class Schedule(Row, table=True):
    name: str = column(Text, primary_key=True)
    """`agent/subscriber`."""
    timing: str = column(Text)
    """The part of the trigger that decides its slots. Saving an agent keeps `next_at` unless this changed."""
    next_at: datetime | None = column(Instant)
    """None while it is paused, and after its last slot."""


def due(reader: Reader, now: datetime) -> list[Schedule]:
    return reader.rows(Schedule, Schedule.c.next_at <= now)
