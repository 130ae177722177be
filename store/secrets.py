"""Secrets, sealed under a key that is never in the database."""

from datetime import datetime

import sqlalchemy as sa

from wakeful.store.rows import Instant, Json, Row, Text, column


class Secret(Row, table=True):
    name: str = column(Text, primary_key=True)
    sealed_value: bytes = column(sa.LargeBinary)
    hosts: list[str] = column(Json)
    header: str | None = column(Text)
    query: str | None = column(Text)
    path: str | None = column(Text)
    updated_at: datetime = column(Instant)
