"""Ops on sign-offs. No agent can call these: only a person approves an effect."""

from datetime import datetime
from typing import Any

from wakeful.engine import faults
from wakeful.engine.declarations.values import Prose
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ById, Id, Listing, Page, View, page_of_rows
from wakeful.engine.outside import signoffs
from wakeful.engine.outside.signoffs import Settlement
from wakeful.store.effects import Signoff, SignoffKind, SignoffStatus


class SignoffView(View):
    id: Id
    agent: str
    task: Id
    effect: Id
    kind: SignoffKind
    """`effect` asks whether to send. `unknown` asks whether a send arrived."""
    status: SignoffStatus
    title: str
    why: str
    request: dict[str, Any]
    """The exact arguments of the effect."""
    draft: dict[str, Any] | None
    """The request as the agent wrote it, if a person edited it."""
    outcome: str | None
    reason: str | None
    created_at: datetime
    decided_at: datetime | None
    decided_by: str | None


class Decision(ById):
    reason: Prose | None = None


class Approval(Decision):
    edit: dict[str, Any] = {}
    """Fields of `request` to replace; null removes one. The result is checked again."""


class Settling(Decision):
    outcome: Settlement
    """`arrived` goes on without sending, `resend` sends it again, and `abandon` cancels the task."""


@op("signoff/list")
def list_signoffs(call: Reading, listing: Listing) -> Page[SignoffView]:
    """Sign-offs. Those that wait for a person have `status = 'open'`."""
    return page_of_rows(call.reader, Signoff, SignoffView, listing)


@op("signoff/approve", audited=False)
def approve(call: Writing, args: Approval) -> SignoffView:
    """Approve a request, as it is or edited. It is then sent once."""
    card = signoffs.approve(call.commit, args.id, call.caller.actor, args.edit, args.reason)
    call.commit.after_commit.append(lambda: faults.reach("signoff.approved_but_not_answered"))
    return SignoffView.of(card)


@op("signoff/reject", audited=False)
def reject(call: Writing, args: Decision) -> SignoffView:
    """Reject a request. Nothing is sent, and its task is cancelled."""
    return SignoffView.of(signoffs.reject(call.commit, args.id, call.caller.actor, args.reason))


@op("signoff/settle", audited=False)
def settle(call: Writing, args: Settling) -> SignoffView:
    """Say what is to become of a send whose outcome is unknown."""
    return SignoffView.of(signoffs.settle(call.commit, args.id, call.caller.actor, args.outcome, args.reason))
