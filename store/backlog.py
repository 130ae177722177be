"""Counting the tasks that are not finished."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from wakeful.store.reader import Reader
from wakeful.store.tasks import UNFINISHED, Task


class Unfinished(NamedTuple):
    agent: str
    subscriber: str
    ready: int
    running: int
    blocked: int
    unstarted_since: datetime | None
    """When the oldest that has never run was made. One that has run keeps no time of becoming ready again."""


def unfinished(reader: Reader) -> list[Unfinished]:
    by, status = (Task.c.agent, Task.c.subscriber), Task.c.status
    counts = (sa.func.count().filter(status == each) for each in UNFINISHED)
    oldest = sa.func.min(Task.c.created_at).filter(status == "ready", Task.c.run == 0)
    query = sa.select(*by, *counts, oldest).where(Task.c.finished_at.is_(None)).group_by(*by)
    return [Unfinished(*row) for row in reader.execute(query)]
