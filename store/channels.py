"""Channels, and what the log holds for one since its cursor."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from wakeful.store.effects import Signoff
from wakeful.store.events import Event
from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Json, Row, Text, column
from wakeful.store.tasks import Task

CARD_MADE = "signoff.created"
TASK_FAILED = "task.failed"


class SavedChannel(Row, table=True):
    __tablename__ = "channel"

    name: str = column(Text, primary_key=True)
    declaration: dict[str, Any] = column(Json)
    sealed_url: bytes = column(sa.LargeBinary)
    service: str = column(Text)
    saved_at: datetime = column(Instant)
    cursor: int = column(sa.BigInteger, default=0)
    """It has been told all that it wants, up to this event."""
    due_at: datetime | None = column(Instant, default=None)
    """Set while the log may hold news for it."""
    last_told_at: datetime | None = column(Instant, default=None)
    """When the log's news last went to it."""
    last_success_at: datetime | None = column(Instant, default=None)
    failures: int = 0
    last_error: str | None = column(Text, default=None)
    last_error_at: datetime | None = column(Instant, default=None)


class Example(NamedTuple):
    id: int
    agent: str
    title: str
    detail: str | None


class Tally(NamedTuple):
    by_agent: dict[str, int]
    """Most first."""
    examples: list[Example]


def open_cards(reader: Reader, after: int, roles: Collection[str], examples: int) -> Tally:
    """Cards made since that event, that are still open. With `roles`, only those for one of them."""
    made = sa.select(Event.c.detail).where(
        *_since(after, CARD_MADE), Event.c.task == Signoff.c.task, Event.c.step == Signoff.c.step
    )
    where = [Signoff.c.status == "open", made.exists(), *([Signoff.c.role.in_(roles)] if roles else [])]
    return _tally(reader, Signoff, made.order_by(Event.c.id.desc()).limit(1).scalar_subquery(), where, examples)


def failed_tasks(reader: Reader, after: int, examples: int) -> Tally:
    """Tasks that failed since that event, and have not been tried again."""
    failed = sa.select(Event.c.task).where(*_since(after, TASK_FAILED))
    return _tally(reader, Task, Task.c.error, [Task.c.status == "failed", Task.c.id.in_(failed)], examples)


def events_since(reader: Reader, after: int, topic: str) -> list[Event]:
    return reader.rows(Event, *_since(after, topic))


def any_since(reader: Reader, after: int, topics: Collection[str]) -> bool:
    return bool(reader.execute(sa.select(Event.c.id).where(Event.c.id > after, Event.c.topic.in_(topics)).limit(1)))


def _since(after: int, topic: str) -> list[sa.ColumnElement[bool]]:
    return [Event.c.id > after, Event.c.topic == topic]


def _tally(
    reader: Reader,
    model: type[Row],
    detail: sa.ColumnElement[Any],
    where: Sequence[sa.ColumnElement[bool]],
    examples: int,
) -> Tally:
    counts = sa.select(model.c.agent, sa.func.count()).where(*where).group_by(model.c.agent)
    first = sa.select(model.c.id, model.c.agent, model.c.title, detail).where(*where).order_by(model.c.id)
    return Tally(
        dict(reader.execute(counts.order_by(sa.func.count().desc(), model.c.agent))),
        [Example(*row) for row in reader.execute(first.limit(examples))],
    )
