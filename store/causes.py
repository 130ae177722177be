"""What ties an event to the work that it led to."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from wakeful.store.events import Event
from wakeful.store.held import Batched, Missed
from wakeful.store.reader import Reader


class Outline(NamedTuple):
    id: int
    time: datetime
    topic: str
    actor: str
    task: int | None


def outline(reader: Reader, event: int) -> Outline | None:
    """An event without its data."""
    query = sa.select(*(Event.c[name] for name in Outline._fields)).where(Event.c.id == event)
    return next((Outline(*row) for row in reader.execute(query)), None)


def batches_joined(reader: Reader, event: int) -> dict[str, int]:
    """By `agent/subscriber`, the first event of the batch that this one joined."""
    return {each.batch: each.first for each in reader.rows(Batched, Batched.c.event == event)}


def missed_by(reader: Reader, event: int, agent: str, subscriber: str) -> list[Missed]:
    return reader.rows(Missed, Missed.c.event == event, Missed.c.agent == agent, Missed.c.subscriber == subscriber)
