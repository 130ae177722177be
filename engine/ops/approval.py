"""Ops on standing approvals. No agent can call these."""

from datetime import datetime
from typing import Any

from wakeful.engine.declarations.approval import Rule
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ById, Id, Listing, Nothing, Page, View, page_of_views
from wakeful.engine.outside import precedents
from wakeful.engine.outside.standing import Standing, why_not_alone
from wakeful.store.approvals import Approval, ApprovalStatus


class ApprovalView(View):
    id: Id
    agent: str
    status: ApprovalStatus
    """It has `lapsed` if its agent was deleted, or its granter could no longer approve alone."""
    rule: dict[str, Any]
    """As `approval/grant` takes it."""
    granter: str
    created_at: datetime
    uses: int
    """`effect/list` gives each, by its `approval`."""
    uses_today: int
    used_at: datetime | None
    ended_at: datetime | None
    why_ended: str | None


class OfferView(View):
    rule: dict[str, Any]
    """Pass it to `approval/grant`, as it is or changed."""
    signoffs: list[Id]
    """The cards that it is drawn from."""


class Offers(View):
    items: list[OfferView]


@op("approval/list", scope="agent", narrows=True)
def list_approvals(call: Reading, listing: Listing) -> Page[ApprovalView]:
    """Standing approvals, in force or ended, with their uses."""
    now = call.engine.clock()
    views = [_view(each, now) for each in call.reader.rows(Approval, newest_first=True)]
    return page_of_views(call.reader, views, ApprovalView, listing)


@op("approval/offers", scope="agent", narrows=True)
def list_offers(call: Reading, args: Nothing) -> Offers:
    """Rules that the caller could grant, each drawn from ten like requests in a row that were approved unedited."""
    members = call.engine.roster.members
    return Offers(
        items=[
            OfferView.of({"rule": rule.model_dump(mode="json"), "signoffs": signoffs})
            for rule, signoffs in precedents.offers(call.reader, call.engine.clock())
            if (member := members.get(rule.agent)) and not why_not_alone(call.caller, member)
        ]
    )


@op("approval/grant", scope="agent")
def grant(call: Writing, rule: Rule) -> ApprovalView:
    """Approve beforehand the HTTP requests that fit a rule. Only a person who could approve their cards alone may."""
    return _view(call.engine.service(Standing).grant(call.commit, rule, call.caller), call.commit.now)


@op("approval/revoke", scope="agent", narrows=True)
def revoke(call: Writing, args: ById) -> ApprovalView:
    """End a standing approval. Whatever has not left yet needs a sign-off."""
    approval = call.of_an_agent(Approval, args.id, "standing approval", "approval/revoke")
    call.engine.service(Standing).revoke(call.commit, approval, call.caller.actor)
    return _view(approval, call.commit.now)


def _view(approval: Approval, now: datetime) -> ApprovalView:
    return ApprovalView.of(vars(approval) | {"uses_today": approval.uses_on_the_day_of(now)})
