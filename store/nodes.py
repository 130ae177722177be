"""The servers that share a store, and the chores that only one of them may do at a time."""

from datetime import datetime
from typing import Any

from wakeful.store.rows import Instant, Json, Row, Text, column

TRANSIENT: dict[str, Any] = {"info": {"transient": True}}
"""For a table that is only about the servers running now, and has no place in a backup."""


class Node(Row, table=True):
    """One server, from its start to its stop. Only its `Lease` writes this row."""

    __table_args__ = TRANSIENT

    key: str = column(Text, primary_key=True)
    name: str = column(Text)
    """Its machine and home, which outlast a restart."""
    url: str = column(Text)
    version: str = column(Text)
    roles: list[str] = column(Json)
    started_at: datetime = column(Instant)
    seen_at: datetime | None = column(Instant, default=None)
    """By the database's clock. None where it is alone with its store."""
    report: dict[str, Any] | None = column(Json, default=None)
    """What it last said of itself."""

    def holds(self, role: str | None) -> bool:
        return role is None or not self.roles or role in self.roles


class Chore(Row, table=True):
    __table_args__ = TRANSIENT

    name: str = column(Text, primary_key=True)
    node: str | None = column(Text, default=None)
