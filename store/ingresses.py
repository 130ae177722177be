"""Ingresses, the addresses that webhooks are sent to, and what the log says has reached them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from wakeful.store.events import Event
from wakeful.store.q import Condition
from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Row, Text, column

_LINE = sa.select(
    Event.c.id,
    Event.c.time,
    Event.c.topic,
    Event.c.source,
    Event.c.actor,
    Event.c.detail,
    Event.c.routing.is_(None).label("refused"),
)


class Ingress(Row, table=True):
    name: str = column(Text, primary_key=True)
    scheme: str = column(Text)
    sealed_secret: bytes | None = column(sa.LargeBinary)
    sealed_retiring: bytes | None = column(sa.LargeBinary, default=None)
    """Earlier secrets, each with the time until which it passes."""
    created_at: datetime = column(Instant)
    accepted_at: datetime | None = column(Instant, default=None)
    refused_at: datetime | None = column(Instant, default=None)
    refusal: str | None = column(Text, default=None)
    refused_in_a_row: int = 0


def source_of(name: str) -> str:
    return f"ingress:{name}"


def refusal_topic(name: str) -> str:
    return f"ingress.{name}.refused"


def recent(reader: Reader, name: str, topics: Mapping[str, int], limit: int) -> list[Any]:
    """An ingress's latest deliveries and refusals, newest first, given the last id on each of its topics."""
    # Topics have an index, and one on the source would slow every delivery.
    accepted = Event.c.topic.in_(topics) & (Event.c.id <= max(topics.values(), default=0))
    lines = [*_newest(reader, accepted, limit), *_newest(reader, Event.c.topic == refusal_topic(name), limit)]
    return sorted(lines, key=lambda line: -line.id)[:limit]


def _newest(reader: Reader, where: Condition, limit: int) -> list[Any]:
    return list(reader.execute(_LINE.where(where).order_by(Event.c.id.desc()).limit(limit)))
