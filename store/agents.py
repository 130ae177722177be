"""Agents, and every version of their declarations."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Json, Row, Text, column, serial


class Declaration(Row, table=True):
    """One saved version, never changed. The highest id is the routing version."""

    id: int = serial()
    agent: str = column(Text)
    version: int
    document: dict[str, Any] | None = column(Json)
    """None where the agent was deleted."""
    time: datetime = column(Instant)
    actor: str = column(Text)


class Switch(Row, table=True):
    """Something that is paused: `agent`, or `agent/subscriber`."""

    name: str = column(Text, primary_key=True)
    since: datetime = column(Instant)


def in_force(reader: Reader, routing: int | None = None) -> list[Declaration]:
    """Each agent's latest declaration as of a routing version, or now."""
    latest = sa.select(sa.func.max(Declaration.c.id)).group_by(Declaration.c.agent)
    if routing is not None:
        latest = latest.where(Declaration.c.id <= routing)
    return reader.rows(Declaration, Declaration.c.id.in_(latest))


def latest(reader: Reader, agent: str) -> Declaration | None:
    return next(iter(reader.rows(Declaration, Declaration.c.agent == agent, newest_first=True, limit=1)), None)


def last_of_deleted(reader: Reader) -> list[Declaration]:
    """The last declaration of each agent that has since been deleted."""
    last = sa.func.max(Declaration.c.id)
    written = last.filter(Declaration.c.document.is_not(None))
    return reader.rows(
        Declaration, Declaration.c.id.in_(sa.select(written).group_by(Declaration.c.agent).having(written < last))
    )


def mentioning(reader: Reader, key: str) -> list[Declaration]:
    """At least every version, of any agent, that has this key."""
    return reader.rows(Declaration, sa.cast(Declaration.c.document, sa.String).contains(f'"{key}"'))
