"""Ops on sign-offs. No agent can call these: only a person approves an effect."""

from datetime import datetime
from typing import Any

from wakeful.engine import faults
from wakeful.engine.declarations.values import Prose
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ById, Id, Listing, Page, View, page_of_rows
from wakeful.engine.outside import decisions
from wakeful.engine.outside.decisions import Settlement
from wakeful.store.effects import Signoff, SignoffKind, SignoffStatus


class SignoffView(View):
    id: Id
    agent: str
    task: Id
    step: str
    op: str
    effect: Id | None
    thread: str | None
    kind: SignoffKind
    """`effect` asks whether to send, and `question` for an answer. `unknown` asks whether a send arrived."""
    status: SignoffStatus
    title: str
    why: str
    request: dict[str, Any]
    """The exact arguments of the effect, or a question's `text` and `schema`."""
    draft: dict[str, Any] | None
    """The request as the agent wrote it, if a person edited it."""
    value: Any
    """The answer to a question."""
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


class Answering(ById):
    value: Any
    """It must meet the question's `schema`, if it has one."""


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
    card = decisions.approve(call.commit, args.id, call.caller.actor, args.edit, args.reason)
    call.commit.after_commit.append(lambda: faults.reach("signoff.approved_but_not_answered"))
    return SignoffView.of(card)


@op("signoff/reject", audited=False)
def reject(call: Writing, args: Decision) -> SignoffView:
    """Reject a request or a question. Nothing is sent, and its task is cancelled; a model is told, and goes on."""
    return SignoffView.of(decisions.reject(call.commit, args.id, call.caller.actor, args.reason))


@op("signoff/answer", audited=False)
def answer(call: Writing, args: Answering) -> SignoffView:
    """Answer a question. The task that asked goes on."""
    return SignoffView.of(decisions.answer(call.commit, args.id, call.caller.actor, args.value))


@op("signoff/settle", audited=False)
def settle(call: Writing, args: Settling) -> SignoffView:
    """Say what is to become of a send whose outcome is unknown."""
    return SignoffView.of(decisions.settle(call.commit, args.id, call.caller.actor, args.outcome, args.reason))
