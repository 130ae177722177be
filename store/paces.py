"""How much has lately been sent to each host, who is waiting for it, and which hosts have asked for a rest."""

from datetime import datetime

import sqlalchemy as sa

from wakeful.store.nodes import TRANSIENT
from wakeful.store.rows import Instant, Json, Row, Text, column

Counts = list[tuple[float, int]]
"""Sends, oldest first. Those close together are one entry: the POSIX time of the last, and how many."""


class Pace(Row, table=True):
    key: str = column(Text, primary_key=True)
    """A host and a period."""
    sends: Counts = column(Json)


class Waiter(Row, table=True):
    """A task in the line for a host. It is saved only where there may be other nodes to tell."""

    __table_args__ = TRANSIENT

    key: str = column(Text, primary_key=True)
    """The task, the rate and the host."""
    task: int = column(sa.BigInteger)


class Rest(Row, table=True):
    key: str = column(Text, primary_key=True)
    """An agent and a host."""
    until: datetime = column(Instant)
