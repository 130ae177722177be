"""Ops on the log as a whole: the story of what happened, and the audit trail of who changed what."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Zone
from wakeful.engine.insight.volume import Volume, volume
from wakeful.engine.ops.registry import Reading, op
from wakeful.engine.ops.shapes import Id, Listing, Page, View, kinds_of
from wakeful.store import paging
from wakeful.store.activity import Lines
from wakeful.store.reader import Reader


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


class Filtered(Declared):
    q: str | None = None
    """As for `activity/list`."""
    tz: Zone = "UTC"
    """The zone whose hours and days are counted."""


@op("activity/list")
def list_activity(call: Reading, listing: Listing) -> Page[ActivityView]:
    """One timeline of events, tasks, sign-offs, effects, refused deliveries and changes."""
    lines, after = lines_of(call.reader, listing.asked)
    return Page[ActivityView](items=[ActivityView.of(line) for line in lines], next=after)


@op("activity/count")
def count_activity(call: Reading, args: Filtered) -> Volume:
    """How many lines of the timeline meet `q`, by kind and over time."""
    return volume(Lines(call.reader, ActivityView.model_fields, args.q), ZoneInfo(args.tz))


@op("audit/list")
def list_audit(call: Reading, listing: Listing) -> Page[AuditView]:
    """Who changed which agent, ingress, secret or key, and to what."""
    notes, after = paging.page_of_events(call.reader, kinds_of(AuditView), listing.asked, notes="audit.")
    return Page[AuditView](items=[AuditView.of(note) for note in notes], next=after)


def lines_of(reader: Reader, asked: paging.Asked) -> paging.Found[Any]:
    """A page of the timeline, as tuples of its fields."""
    return paging.page_of_log(reader, ActivityView.model_fields, asked)
