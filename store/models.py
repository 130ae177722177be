"""The models that the owner has set up, and what agents have spent on them."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from wakeful.store.nodes import TRANSIENT
from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Json, Row, Text, column


class SavedModel(Row, table=True):
    name: str = column(Text, primary_key=True)
    document: dict[str, Any] = column(Json)
    updated_at: datetime = column(Instant)


class Spend(Row, table=True):
    """One agent's model calls on one day, UTC."""

    key: str = column(Text, primary_key=True)
    """`day/agent`, so that the newest sort last."""
    agent: str = column(Text)
    day: str = column(Text)
    calls: int = 0
    unpriced_calls: int = 0
    tokens_in: int = column(sa.BigInteger, default=0)
    tokens_out: int = column(sa.BigInteger, default=0)
    cost: float | None = column(sa.Double, default=None)
    """Of the calls whose price is known; None if there were none."""


class Reservation(Row, table=True):
    """What the calls that one node has under way for one agent may come to."""

    __table_args__ = TRANSIENT

    key: str = column(Text, primary_key=True)
    node: str = column(Text)
    agent: str = column(Text)
    tokens: int = column(sa.BigInteger, default=0)
    cost: float = column(sa.Double, default=0)


def spent_on(reader: Reader, day: str) -> list[Spend]:
    return reader.rows(Spend, Spend.c.day == day)


def spent_by(reader: Reader, agent: str | None) -> list[Spend]:
    """One agent's days, or everyone's, the latest first."""
    return reader.rows(Spend, *([Spend.c.agent == agent] if agent else []), newest_first=True)
