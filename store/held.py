"""Events held for a subscriber: gathered into a batch, or gone by while it was paused."""

from datetime import datetime

import sqlalchemy as sa

from wakeful.store import events
from wakeful.store.events import Event
from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Json, Row, Text, column, postgres_index, serial
from wakeful.store.transaction import Transaction


class Batch(Row, table=True):
    """The batch that a subscriber is gathering. It is empty between one and the next."""

    name: str = column(Text, primary_key=True)
    """`agent/subscriber`."""
    count: int = 0
    size: int = 0
    """The bytes of JSON in its events."""
    first: int = column(sa.BigInteger, default=0)
    """Its first event, by which its task finds the rest."""
    declaration: int = column(sa.BigInteger, default=0)
    chain: list[str] | None = column(Json, default=None)
    root: int | None = column(sa.BigInteger, default=None)
    opened_at: datetime | None = column(Instant, default=None)
    due_at: datetime | None = column(Instant, default=None)


class Batched(Row, table=True):
    __table_args__ = (postgres_index("batched_by_first", "first"),)

    id: int = serial()
    batch: str = column(Text)
    first: int = column(sa.BigInteger)
    event: int = column(sa.BigInteger)


class Missed(Row, table=True):
    __table_args__ = (postgres_index("missed_by_agent", "agent", "id"),)

    id: int = serial()
    agent: str = column(Text)
    subscriber: str = column(Text)
    event: int = column(sa.BigInteger)
    size: int


def batches_due(reader: Reader, now: datetime) -> list[Batch]:
    return reader.rows(Batch, Batch.c.due_at <= now)


def events_of_batch(reader: Reader, batch: str, first: int) -> list[Event]:
    members = sa.select(Batched.c.event).where(Batched.c.batch == batch, Batched.c.first == first)
    wanted = events.heads(reader, Event.c.id.in_(members))
    return [event for portion in events.in_portions(reader, wanted) for event in portion][::-1]


def missed(reader: Reader, agent: str | None, subscriber: str | None, limit: int) -> list[Missed]:
    """The oldest, and no more than can be read at once."""
    found = reader.rows(Missed, *_missed_by(agent, subscriber), limit=limit)
    return found[: events.fitting([each.size for each in found])]


def count_missed(reader: Reader, agent: str | None, subscriber: str | None) -> int:
    query = sa.select(sa.func.count(sa.distinct(Missed.c.event))).where(*_missed_by(agent, subscriber))
    return int(reader.execute(query)[0][0])


def missed_counts(reader: Reader) -> dict[str, int]:
    query = sa.select(Missed.c.agent, sa.func.count(sa.distinct(Missed.c.event))).group_by(Missed.c.agent)
    return dict(reader.execute(query))


def forget_missed(
    transaction: Transaction, agent: str | None, subscriber: str | None, up_to: int | None = None
) -> None:
    transaction.delete_where(Missed, *_missed_by(agent, subscriber), *([Missed.c.id <= up_to] if up_to else []))


def _missed_by(agent: str | None, subscriber: str | None) -> list[sa.ColumnElement[bool]]:
    return [Missed.c[name] == value for name, value in (("agent", agent), ("subscriber", subscriber)) if value]
