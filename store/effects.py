"""The ledger of effects, and the sign-offs that people give them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, get_args

import sqlalchemy as sa

from wakeful.store.overflow import LargeJson
from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Json, Row, Text, column, one_of, postgres_index, serial, set_only_while

EffectStatus = Literal["waiting", "ready", "sending", "sent", "failed", "unknown", "rejected", "cancelled"]
SignoffKind = Literal["effect", "question", "unknown"]
SignoffStatus = Literal["open", "approved", "rejected", "returned", "answered", "settled", "expired", "cancelled"]


class Effect(Row, table=True):
    __table_args__ = (one_of("status", get_args(EffectStatus)), postgres_index("effect_by_task", "task"))

    id: int = serial()
    agent: str = column(Text)
    task: int = column(sa.BigInteger)
    step: str = column(Text)
    op: str = column(Text)
    by_model: bool = False
    request: dict[str, Any] = column(LargeJson)
    idempotency_key: str = column(Text)
    status: EffectStatus = column(Text)
    """`sending` is committed before a byte leaves, so after a crash it means "may have arrived"."""
    abandoned: bool = False
    """A person chose to leave it unknown, so nobody is asked again until its task is tried again."""
    superseded: bool = False
    """Its task was tried again, and the step drafts a new request."""
    approver: str | None = column(Text, default=None)
    edited: list[str] | None = column(Json, default=None)
    """The fields of `request` that the approver changed."""
    attempts: int = 0
    outcome: str | None = column(Text, default=None)
    created_at: datetime = column(Instant)
    first_sent_at: datetime | None = column(Instant, default=None)


class Signoff(Row, table=True):
    __table_args__ = (
        one_of("status", get_args(SignoffStatus)),
        set_only_while(
            "decided_says_who", "decided_by", tuple(each for each in get_args(SignoffStatus) if each != "open")
        ),
        postgres_index("signoff_by_task", "task"),
        postgres_index("signoff_open", "agent", where="status = 'open'"),
    )

    id: int = serial()
    kind: SignoffKind = column(Text)
    status: SignoffStatus = column(Text, default="open")
    agent: str = column(Text)
    task: int = column(sa.BigInteger)
    step: str = column(Text)
    op: str = column(Text)
    effect: int | None = column(sa.BigInteger, default=None)
    by_model: bool = False
    """A model asked, so a refusal is told to it and does not cancel the task."""
    thread: str | None = column(Text, default=None)
    title: str = column(Text)
    why: str = column(Text)
    request: dict[str, Any] = column(LargeJson)
    draft: dict[str, Any] | None = column(LargeJson, default=None)
    """The request as the agent wrote it, if a person edited it."""
    role: str | None = column(Text, default=None)
    people: int = 1
    approvals: list[str] | None = column(Json, default=None)
    """Who has approved `request` as it now is."""
    claimed_by: str | None = column(Text, default=None)
    claimed_until: datetime | None = column(Instant, default=None)
    expires_at: datetime | None = column(Instant, default=None)
    on_expiry: str | None = column(Text, default=None)
    value: Any = column(LargeJson, default=None, nullable=True)
    """The answer to a question."""
    outcome: str | None = column(Text, default=None)
    reason: str | None = column(Text, default=None)
    created_at: datetime = column(Instant)
    decided_at: datetime | None = column(Instant, default=None)
    decided_by: str | None = column(Text, default=None)


def effects_of(reader: Reader, tasks: Sequence[int]) -> list[Effect]:
    return reader.rows(Effect, Effect.c.task.in_(tasks), ~Effect.c.superseded)


def sending(reader: Reader) -> list[Effect]:
    return reader.rows(Effect, Effect.c.status == "sending")


def open_signoffs(reader: Reader, tasks: Sequence[int]) -> list[Signoff]:
    return reader.rows(Signoff, Signoff.c.status == "open", Signoff.c.task.in_(tasks))


def signoffs_of(reader: Reader, tasks: Sequence[int]) -> list[Signoff]:
    return reader.rows(Signoff, Signoff.c.task.in_(tasks))


def open_in_thread(reader: Reader, agent: str, thread: str | None) -> list[Signoff]:
    return reader.rows(Signoff, Signoff.c.status == "open", Signoff.c.agent == agent, Signoff.c.thread == thread)


def lapsed(reader: Reader, now: datetime) -> list[Signoff]:
    """Open cards whose own time, or whose claim's, has run out."""
    return reader.rows(Signoff, Signoff.c.status == "open", _lapses_at() <= now)


def next_lapse(reader: Reader) -> datetime | None:
    moment: datetime | None = reader.execute(sa.select(sa.func.min(_lapses_at())).where(Signoff.c.status == "open"))[0][
        0
    ]
    return moment


def _lapses_at() -> sa.ColumnElement[datetime]:
    return sa.func.least(Signoff.c.expires_at, Signoff.c.claimed_until, type_=Instant)


def open_signoff_counts(reader: Reader) -> dict[str, int]:
    query = sa.select(Signoff.c.agent, sa.func.count()).where(Signoff.c.status == "open")
    return dict(reader.execute(query.group_by(Signoff.c.agent)))
