"""Secrets, sealed under a key that is never in the database."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from wakeful.store.nodes import TRANSIENT
from wakeful.store.rows import Instant, Json, Row, Text, column


class Secret(Row, table=True):
    name: str = column(Text, primary_key=True)
    sealed_value: bytes = column(sa.LargeBinary)
    """All that must stay unseen: the value, those that it replaced, and any tokens."""
    hosts: list[str] = column(Json)
    header: str | None = column(Text, default=None)
    query: str | None = column(Text, default=None)
    path: str | None = column(Text, default=None)
    oauth: dict[str, Any] | None = column(Json, default=None)
    why_dead: str | None = column(Text, default=None)
    created_at: datetime = column(Instant)
    updated_at: datetime = column(Instant)
    updated_by: str | None = column(Text, default=None)
    rotated_at: datetime | None = column(Instant, default=None)
    """When its value last changed."""
    rotated_by: str | None = column(Text, default=None)


class Consent(Row, table=True):
    """A person has been sent to an OAuth2 provider, and may come back to any node."""

    __table_args__ = TRANSIENT

    key: str = column(Text, primary_key=True)
    """A digest of the flow's state."""
    secret: str = column(Text)
    terms: list[Any] = column(Json)
    """The secret's, when the flow began."""
    person: str = column(Text)
    sealed_verifier: bytes = column(sa.LargeBinary)
    until: datetime = column(Instant)
