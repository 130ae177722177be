"""Lookouts: the sources that go and look on a schedule, polls and mailboxes, and what each has seen."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from wakeful.store.rows import Instant, Json, Row, Text, column, postgres_index
from wakeful.store.transaction import Transaction


class Lookout(Row, table=True):
    key: str = column(Text, primary_key=True)
    """`poll:NAME` or `mailbox:NAME`, which is also the source of its events."""
    declaration: dict[str, Any] = column(Json)
    sealed_password: bytes | None = column(sa.LargeBinary, default=None)
    version: str = column(Text)
    """New at each saving, so that a look begun before it cannot write."""
    saved_at: datetime = column(Instant)
    next_at: datetime | None = column(Instant, default=None)
    held_until: datetime | None = column(Instant, default=None)
    """The end of a rate limit."""
    last_success_at: datetime | None = column(Instant, default=None)
    last_error: str | None = column(Text, default=None)
    last_error_at: datetime | None = column(Instant, default=None)
    failures: int = 0
    """Looks that have failed in a row."""
    events: int = column(sa.BigInteger, default=0)
    left_out: int = column(sa.BigInteger, default=0)


class Bookmark(Row, table=True):
    """How far a lookout has read. It can be large, so it is not in the row that every look writes."""

    key: str = column(Text, primary_key=True)
    place: dict[str, Any] = column(Json)


class Seen(Row, table=True):
    __table_args__ = (postgres_index("seen_by_lookout", "lookout"),)

    key: str = column(Text, primary_key=True)
    lookout: str = column(Text)
    fingerprint: str = column(Text)


def forget(transaction: Transaction, key: str) -> None:
    transaction.delete_where(Seen, Seen.c.lookout == key)
    transaction.delete_where(Bookmark, Bookmark.c.key == key)
