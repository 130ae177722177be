"""The log: everything that happened, in commit order. Events, and notes that wake nobody."""

from datetime import datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sa
import zstandard
from pydantic_core import from_json

from wakeful.store.rows import Instant, Json, Row, Text, column, postgres_index, serial


class Event(Row, table=True):
    __table_args__ = (
        postgres_index("event_by_topic", "topic", "id"),
        postgres_index("event_by_agent", "agent", "id"),
        postgres_index("event_by_task", "task"),
    )

    id: int = serial()
    time: datetime = column(Instant)
    topic: str = column(Text)
    source: str = column(Text)
    actor: str = column(Text)
    key: str | None = column(Text, default=None, unique=True)
    """A digest of the sender's own id for it: the same key never makes a second event."""
    agent: str | None = column(Text, default=None)
    subscriber: str | None = column(Text, default=None)
    task: int | None = column(sa.BigInteger, default=None)
    """The task that caused it, or that it tells of."""
    run: int | None = None
    step: str | None = column(Text, default=None)
    title: str | None = column(Text, default=None)
    detail: str | None = column(Text, default=None)
    body: bytes | None = column(sa.LargeBinary, default=None)
    """`data` as compressed JSON. A lifecycle event has none: its columns say it all."""
    body_before: bytes | None = column(sa.LargeBinary, default=None)
    """Likewise `before`: a record as it was until this change."""
    routing: int | None = column(sa.BigInteger, default=None)
    """The version of the declarations that it met. A note is never routed, and has none."""
    verdicts: dict[str, list[str]] | None = column(Json, default=None)
    """`agent/subscriber` to verdict and reason, for the verdicts that depended on the moment."""

    @cached_property
    def data(self) -> Any:
        if self.body is not None:
            return from_json(zstandard.decompress(self.body))
        return {
            "task": str(self.task),
            "agent": self.agent,
            "subscriber": self.subscriber,
            "title": self.title,
            "run": self.run,
            "step": self.step,
            "error" if self.topic.endswith(".failed") else "detail": self.detail,
        }

    @cached_property
    def before(self) -> Any:
        return from_json(zstandard.decompress(self.body_before)) if self.body_before else None

    @property
    def size(self) -> int:
        """The bytes of JSON in its body."""
        return zstandard.frame_content_size(self.body) if self.body else 0


def compress(json: bytes) -> bytes:
    return zstandard.compress(json, 1)
