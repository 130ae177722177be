"""Ops on events."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from wakeful.engine import backlogs, gains, journal
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.request import Text
from wakeful.engine.declarations.trigger import AppTopic
from wakeful.engine.declarations.values import Name
from wakeful.engine.expired import absence
from wakeful.engine.insight import chains, explain
from wakeful.engine.insight.catalog import Catalog
from wakeful.engine.insight.explain import Explanation
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ById, Id, Listing, Page, RowId, View, kinds_of
from wakeful.engine.ops.task import Requested
from wakeful.engine.refusals import no_such
from wakeful.engine.routing.verdicts import Verdict, permission_to_hear
from wakeful.engine.work import replays
from wakeful.store import effects, paging
from wakeful.store.effects import Effect
from wakeful.store.events import Event
from wakeful.store.rows import digest
from wakeful.store.skimming import Skimmer
from wakeful.store.tasks import Task


class NewEvent(Declared):
    topic: AppTopic
    """A topic that starts with `app.`."""
    data: Any = {}
    """Becomes `event.data`."""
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


class Replay(ById):
    agent: Name
    subscriber: Name
    """The one of the agent's that is offered the event."""


class End(Declared):
    """Exactly one of these."""

    id: RowId | None = None
    """An event."""
    task: RowId | None = None
    """A task's id."""
    effect: RowId | None = None
    """An effect's id."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if sum(each is not None for each in (self.id, self.task, self.effect)) != 1:
            raise ValueError("Give exactly one of id, task and effect.")
        return self


class Chain(View):
    items: list[chains.Part]
    """Oldest first. After a task that was asked about come all its effects."""


@op("event/publish", scope="topic", for_agents=True, audited=False)
def publish(call: Writing, args: NewEvent) -> Published:
    """Publish an event. It and the tasks that it makes are committed before the answer."""
    call.engine.service(Catalog).hold_to_schema(args.topic, args.data)
    cause = journal.caused_by(call.task)
    key = digest("app", args.topic, args.key) if args.key else None
    body = journal.Body.of(args.data)
    if not call.task:  # A task cannot send it again later: it would only fail.
        backlogs.require_room(call.commit, [(args.topic, body, key)], "op", call.caller.actor)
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
    return explain.explain(call.reader, call.engine.roster, call.caller, routed_event(call, args))


@op("event/chain")
def chain(call: Reading, end: End) -> Chain:
    """The causes of an event, a task or an effect, from the event that came from outside."""
    if end.id is not None:
        return Chain(items=chains.up_to(call.reader, routed_event(call, ById(id=end.id)).id))
    reader = Skimmer(call.reader)
    effect = None if end.effect is None else ById(id=end.effect).row(reader, Effect, "effect")
    if effect and not reader.get(Task, effect.task):
        return Chain(items=[chains.EXPIRED, chains.of_effect(effect)])
    task = ById(id=effect.task if effect else end.task or 0).row(reader, Task, "task")
    sent = [effect] if effect else effects.effects_of(reader, [task.id])
    return Chain(items=[*chains.up_to(call.reader, task.event), chains.of_task(task), *map(chains.of_effect, sent)])


@op("event/replay", scope="agent", audited=False)
def replay(call: Writing, args: Replay) -> Requested:
    """Offer a past event again to one subscriber, as it is now. Its filter and `once` key still hold.

    The new task repeats whatever an earlier one did. The same replay within ten seconds is a `duplicate`.
    """
    roster, event = call.engine.roster, call.commit.get(Event, args.id)
    gains.require_to_direct(call.engine, call.caller, member := roster.member(args.agent))
    unread = event and (needed := permission_to_hear(event.topic)) and not call.caller.holds(needed)
    if not event or event.routing is None or unread or roster.hides(event.agent, call.caller):
        raise absence(call.commit, Event, "event", args.id)
    if not (subscriber := member.listeners.get(args.subscriber)):
        raise no_such("subscriber", args.subscriber, member.listeners)
    made = replays.replay(call.commit, event, member, subscriber, call.caller.actor)
    if isinstance(made, Verdict):
        return Requested(id=None, verdict=made.word, why=made.why)
    return Requested(id=str(made.id), verdict="error" if made.error else "woke", why=made.error or "It was replayed.")


def routed_event(call: Reading, args: ById) -> Event:
    event = args.row(call.reader, Event, "event")
    if event.routing is None:
        raise no_such("event", str(args.id))
    return event
