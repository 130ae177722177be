"""What packages own, and the repositories that they follow."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from wakeful.store.rows import Instant, Json, Row, Text, column


class Claim(Row, table=True):
    """An agent, ingress, topic or collection that a package declared, as it was last applied."""

    key: str = column(Text, primary_key=True)
    """`noun/name`."""
    package: str = column(Text)
    document: dict[str, Any] = column(Json)
    applied_at: datetime = column(Instant)


class ShelvedSecret(Row, table=True):
    """The secret of an ingress that left with its package, kept for its return."""

    key: str = column(Text, primary_key=True)
    sealed: bytes = column(sa.LargeBinary)


class Repository(Row, table=True):
    package: str = column(Text, primary_key=True)
    sealed_url: bytes = column(sa.LargeBinary)
    """It may hold a password."""
    ref: str | None = column(Text)
    revision: str = column(Text)
    fetched_at: datetime = column(Instant)
    tried_at: datetime = column(Instant)
    error: str | None = column(Text, default=None)
