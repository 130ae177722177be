"""Ops on the log as a whole: the story of what happened, and the audit trail of who changed what."""

from datetime import datetime
from typing import Any

from wakeful.engine.ops.registry import Reading, op
from wakeful.engine.ops.shapes import Id, Listing, Page, View, kinds_of
from wakeful.store import paging


class ActivityView(View):
    id: Id
    time: datetime
    topic: str
    actor: str
    source: str
    agent: str | None
    subscriber: str | None
    task: Id | None
    run: int | None
    title: str | None
    detail: str | None


class AuditView(View):
    id: Id
    time: datetime
    actor: str
    topic: str
    """`audit.NOUN.VERB`, after the op."""
    title: str | None
    """The name of what was changed."""
    data: Any
    """The op's input, with any secret masked."""


@op("activity/list")
def list_activity(call: Reading, listing: Listing) -> Page[ActivityView]:
    """One timeline of events, tasks, sign-offs, effects, refused deliveries and changes."""
    lines, after = paging.page_of_log(call.reader, ActivityView.model_fields, listing.asked)
    return Page[ActivityView](items=[ActivityView.of(line) for line in lines], next=after)


@op("audit/list")
def list_audit(call: Reading, listing: Listing) -> Page[AuditView]:
    """Who changed which agent, ingress, secret or key, and to what."""
    notes, after = paging.page_of_events(call.reader, kinds_of(AuditView), listing.asked, notes="audit.")
    return Page[AuditView](items=[AuditView.of(note) for note in notes], next=after)
