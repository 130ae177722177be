"""Ingresses: the addresses that webhooks are sent to."""

from datetime import datetime

import sqlalchemy as sa

from wakeful.store.rows import Instant, Row, Text, column


class Ingress(Row, table=True):
    name: str = column(Text, primary_key=True)
    scheme: str = column(Text)
    sealed_secret: bytes | None = column(sa.LargeBinary)
    created_at: datetime = column(Instant)
