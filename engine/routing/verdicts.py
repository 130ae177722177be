"""What one subscriber makes of one event. The same function routes and explains."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.permissions import Caller
from wakeful.engine.routing import filters, templates
from wakeful.engine.routing.jinja import TemplateError
from wakeful.store.events import Event

Word = Literal["woke", "batched", "filtered", "duplicate", "paused", "self", "loop", "unwired", "error"]

WANTED = ("woke", "batched", "error")

_LONGEST_TITLE = 300


class Verdict(NamedTuple):
    word: Word
    why: str
    title: str = ""
    once: str | None = None


def scope_of(event: Event, events: Sequence[Event] | None = None) -> templates.Scope:
    """What a template sees."""
    batch = {} if events is None else {"events": [_seen(each) for each in events]}
    return {"event": _seen(event), "records": [], **batch}


def judge(agent: Agent, caller: Caller, subscriber: Subscriber, event: Event) -> Verdict:
    """The verdict on an event whose topic matches. Pausing, `once` and loops are the router's to add."""
    trigger = subscriber.trigger
    if not agent.wired:
        return Verdict("unwired", "The agent is declared with wired: false.")
    # An agent that changes what it watches would otherwise wake itself for ever.
    if event.actor == caller.actor and not trigger.wake_on_self:
        return Verdict("self", "The agent caused this event itself. Set wake_on_self to wake on it.")
    if (needed := permission_to_hear(event.topic)) and not caller.holds(needed):
        return Verdict("filtered", f'The agent lacks the permission "{needed}".')
    if trigger.where and (why := filters.mismatch(trigger.where, event.data, event.before, agent.name)):
        return Verdict("filtered", why)
    return fill(subscriber, event)


def fill(subscriber: Subscriber, event: Event) -> Verdict:
    """The verdict on an event that is wanted, with its title and `once` key."""
    filled: dict[str, str] = {}
    for name, template in (("title", None if subscriber.batch else subscriber.title), ("once", subscriber.once)):
        try:
            if template:
                filled[name] = templates.render_text(template, scope_of(event))
        except TemplateError as error:
            return Verdict("error", f"{name}: {error}", subscriber.name)
    if subscriber.batch:
        return Verdict("batched", "The event matched, and joined a batch.", once=filled.get("once"))
    title = filled.get("title", subscriber.name)[:_LONGEST_TITLE]
    return Verdict("woke", "The event matched.", title, filled.get("once"))


def title_of_batch(subscriber: Subscriber, size: int, read_events: Callable[[], Sequence[Event]]) -> Verdict:
    title = subscriber.title or f"{subscriber.name} ({size:,})"
    try:
        if templates.is_template(title):
            events = read_events()
            title = templates.render_text(title, scope_of(events[0], events))
    except TemplateError as error:
        return Verdict("error", f"title: {error}", subscriber.name)
    return Verdict("woke", "The batch is full.", title[:_LONGEST_TITLE])


def permission_to_hear(pattern: str) -> str | None:
    """A record's events hold the record, so hearing them is reading it."""
    if not pattern.startswith("record."):
        return None
    collection = pattern.split(".")[1]
    return "record/get" if collection in ("*", ">") else f"record/get:{collection}"


def _seen(event: Event) -> dict[str, Any]:
    return {
        "id": str(event.id),
        "topic": event.topic,
        "time": event.time.isoformat(),
        "source": event.source,
        "actor": event.actor,
        "data": event.data,
        **({"before": event.before} if event.body_before else {}),
    }
