"""The age at which history expires, and the little that is remembered of what has."""

from datetime import datetime
from typing import Literal, get_args

import sqlalchemy as sa

from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Row, Text, column, one_of

ONLY = "only"
"""The key of the one `Policy`."""

Happening = Literal["active", "failed", "done", "slot_taken", "slot_missed"]


class Policy(Row, table=True):
    __tablename__ = "retention"

    name: str = column(Text, primary_key=True)
    age: str | None = column(Text, default=None)
    """None keeps everything."""
    expired_before: datetime | None = column(Instant, default=None)
    """History from before this may be gone."""
    deleted: int = column(sa.BigInteger, default=0)
    """Rows, in all."""


class Highest(Row, table=True):
    """The highest id that has been deleted from a table, so that no id is ever given twice."""

    name: str = column(Text, primary_key=True)
    number: int = column(sa.BigInteger)


class Trace(Row, table=True):
    """When something last happened, of the history that has expired. Without it, it would seem never to have."""

    __table_args__ = (one_of("what", get_args(Happening)),)

    key: str = column(Text, primary_key=True)
    what: Happening = column(Text)
    agent: str = column(Text)
    subscriber: str = column(Text)
    time: datetime = column(Instant)


def policy(reader: Reader) -> Policy:
    return reader.get(Policy, ONLY) or Policy(name=ONLY)


def highest_id(table: sa.Table) -> sa.Select[int]:
    """Of the rows that it has, and those that it has had."""
    deleted = sa.select(Highest.c.number).where(Highest.c.name == table.name)
    return sa.select(sa.func.greatest(sa.select(sa.func.max(table.c.id)).scalar_subquery(), deleted.scalar_subquery()))


def may_have_expired(reader: Reader, model: type[Row], number: int) -> bool:
    highest = reader.get(Highest, model.table.name)
    return highest is not None and 0 < number <= highest.number


def latest(reader: Reader, *whats: Happening) -> list[tuple[tuple[str, str], list[datetime | None]]]:
    """By agent and subscriber, a time for each of these."""
    times = (sa.func.max(Trace.c.time).filter(Trace.c.what == what) for what in whats)
    by = Trace.c.agent, Trace.c.subscriber
    query = sa.select(*by, *times).where(Trace.c.what.in_(whats)).group_by(*by)
    return [((agent, subscriber), found) for agent, subscriber, *found in reader.execute(query)]
