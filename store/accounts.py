"""Service accounts."""

from datetime import datetime

from wakeful.store.rows import Instant, Json, Row, Text, column


class Account(Row, table=True):
    name: str = column(Text, primary_key=True)
    about: str = column(Text)
    permissions: list[str] = column(Json)
    secrets: list[str] = column(Json)
    roles: list[str] = column(Json)
    updated_at: datetime = column(Instant)
