"""Outboxes: the SMTP accounts that email leaves by."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from wakeful.store.rows import Instant, Json, Row, Text, column


class SavedOutbox(Row, table=True):
    __tablename__ = "outbox"

    name: str = column(Text, primary_key=True)
    declaration: dict[str, Any] = column(Json)
    sealed_password: bytes | None = column(sa.LargeBinary, default=None)
    saved_at: datetime = column(Instant)
