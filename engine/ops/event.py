"""Ops on events."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from wakeful.engine import journal
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.request import Text
from wakeful.engine.declarations.trigger import AppTopic
from wakeful.engine.insight import explain
from wakeful.engine.insight.catalog import Catalog
from wakeful.engine.insight.explain import Explanation
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ById, Id, Listing, Page, View, kinds_of
from wakeful.engine.refusals import no_such
from wakeful.store import paging
from wakeful.store.events import Event
from wakeful.store.rows import digest


class NewEvent(Declared):
    topic: AppTopic
    """A topic that starts with `app.`."""
    data: Any = {}
    key: Annotated[Text, Field(min_length=1)] | None = None
    """Publishing again on this topic with the same key adds nothing, and gives the first event's id."""


class Published(View):
    id: Id


class EventView(View):
    id: Id
    topic: str
    time: datetime
    source: str
    actor: str
    agent: str | None
    task: Id | None
    """The task that caused it, or that it tells of."""
    data: Any
    before: Any
    """For an update, the record as it was."""


@op("event/publish", scope="topic", for_agents=True, audited=False)
def publish(call: Writing, args: NewEvent) -> Published:
    """Publish an event. It and the tasks that it makes are committed before the answer."""
    call.engine.service(Catalog).hold_to_schema(args.topic, args.data)
    cause = journal.caused_by(call.task)
    key = digest("app", args.topic, args.key) if args.key else None
    body = journal.Body.of(args.data)
    return Published.of(
        journal.publish(call.commit, args.topic, body, source="op", actor=call.caller.actor, key=key, **cause)
    )


@op("event/list", for_agents=True)
def list_events(call: Reading, listing: Listing) -> Page[EventView]:
    """Events, with their whole data. `q` can reach into that: `data.issue.number = 7`."""
    events, after = paging.page_of_events(call.reader, kinds_of(EventView), listing.asked)
    return Page[EventView](items=[EventView.of(event) for event in events], next=after)


@op("event/get", for_agents=True)
def get(call: Reading, args: ById) -> EventView:
    """One event."""
    return EventView.of(routed_event(call, args))


@op("event/explain", for_agents=True)
def explain_event(call: Reading, args: ById) -> Explanation:
    """Why an event did or did not wake each subscriber to its topic, by the declarations then in force."""
    return explain.explain(call.reader, routed_event(call, args), call.engine.roster.accounts.copy().values())


def routed_event(call: Reading, args: ById) -> Event:
    event = args.row(call.reader, Event, "event")
    if event.routing is None:
        raise no_such("event", str(args.id))
    return event
