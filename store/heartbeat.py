"""The outside address that is told that this server is well. There is at most one."""

from datetime import datetime

import sqlalchemy as sa

from wakeful.store.rows import Instant, Row, Text, column


class Heartbeat(Row, table=True):
    name: str = column(Text, primary_key=True)
    sealed_url: bytes = column(sa.LargeBinary)
    every: str = column(Text)
    next_at: datetime = column(Instant)
    last_at: datetime | None = column(Instant, default=None)
    last_error: str | None = column(Text, default=None)
