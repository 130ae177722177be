"""Streams: the NATS JetStream streams that events come from, and that messages are published to."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from wakeful.store.rows import Instant, Json, Row, Text, column


class SavedStream(Row, table=True):
    __tablename__ = "stream"

    name: str = column(Text, primary_key=True)
    declaration: dict[str, Any] = column(Json)
    sealed_password: bytes | None = column(sa.LargeBinary, default=None)
    version: str = column(Text)
    """New at each saving, so that a connection made before it cannot write."""
    saved_at: datetime = column(Instant)
    consumer: str | None = column(Text, default=None)
    """The name of its durable consumer, if it listens."""
    since: datetime | None = column(Instant, default=None)
    """No earlier message is still wanted, so a consumer that must be made again starts here."""
    reports: dict[str, dict[str, Any]] = column(Json)
    """How each node's connection is doing, by the node's key."""
    events: int = column(sa.BigInteger, default=0)
    left_out: int = column(sa.BigInteger, default=0)
    last_loss: str | None = column(Text, default=None)
    """Why the last message that was left out made no event."""
    last_loss_at: datetime | None = column(Instant, default=None)
