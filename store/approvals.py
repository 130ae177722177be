"""Standing approvals, and the decisions that they are offered from."""

from datetime import datetime
from typing import Any, Literal, get_args

import sqlalchemy as sa

from wakeful.store.agents import Declaration
from wakeful.store.effects import Signoff
from wakeful.store.reader import Reader
from wakeful.store.rows import Instant, Json, Row, Text, column, one_of, serial

ApprovalStatus = Literal["active", "revoked", "expired", "lapsed"]


class Approval(Row, table=True):
    __table_args__ = (one_of("status", get_args(ApprovalStatus)),)

    id: int = serial()
    agent: str = column(Text)
    declaration: int = column(sa.BigInteger)
    """The latest version of the agent that is known to be the same agent that it was granted to."""
    status: ApprovalStatus = column(Text, default="active")
    rule: dict[str, Any] = column(Json)
    granter: str = column(Text)
    created_at: datetime = column(Instant)
    uses: int = 0
    uses_that_day: int = 0
    """On the day of `used_at`."""
    used_at: datetime | None = column(Instant, default=None)
    ended_at: datetime | None = column(Instant, default=None)
    why_ended: str | None = column(Text, default=None)

    def uses_on_the_day_of(self, moment: datetime) -> int:
        return self.uses_that_day if self.used_at and self.used_at.date() == moment.date() else 0


def active(reader: Reader) -> list[Approval]:
    return reader.rows(Approval, Approval.c.status == "active")


def deleted_since(reader: Reader, agent: str, declaration: int) -> bool:
    since = Declaration.c.agent == agent, Declaration.c.id > declaration
    return bool(reader.rows(Declaration, *since, Declaration.c.document.is_(None), limit=1))


def lately_judged(reader: Reader, op: str, limit: int) -> list[Signoff]:
    """The newest cards for an op that needed one person, and that a person said yes or no to."""
    judged = Signoff.c.status.in_(("approved", "rejected", "returned"))
    return reader.rows(Signoff, Signoff.c.op == op, judged, Signoff.c.people == 1, newest_first=True, limit=limit)
