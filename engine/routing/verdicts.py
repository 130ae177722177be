"""What one subscriber makes of one event. The same function routes and explains."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.permissions import Caller
from wakeful.engine.routing import filters, templates
from wakeful.engine.routing.jinja import TemplateError
from wakeful.store.events import Event

Word = Literal["woke", "batched", "filtered", "duplicate", "paused", "self", "loop", "unwired", "error"]

WANTED = ("woke", "batched", "error")

LONGEST_TITLE = 300

READ_WITH = {"record": "record/get", "desk": "desk/list"}


class Verdict(NamedTuple):
    word: Word
    why: str
    title: str = ""
    once: str | None = None
    thread: str | None = None


def scope_of(event: Event, events: Sequence[Event] | None = None) -> templates.Scope:
    """What a template sees."""
    scope = {"event": _seen(event), "records": []}
    return scope if events is None else scope | {"events": [_seen(each) for each in events]}


def judge(agent: Agent, caller: Caller, subscriber: Subscriber, event: Event) -> Verdict:
    """The verdict on an event whose topic matches. Pausing, `once` and loops are the router's to add."""
    trigger = subscriber.trigger
    if not agent.wired:
        return Verdict("unwired", "The agent is declared with wired: false.")
    # An agent that changes what it watches would otherwise wake itself for ever.
    if event.actor == caller.actor and not trigger.wake_on_self:
        return Verdict("self", "The agent caused this event itself. Set wake_on_self to wake on it.")
    if needed := _lacking_to_hear(caller, event.topic):
        return Verdict("filtered", f'The agent lacks the permission "{needed}".')
    if trigger.where and (why := filters.mismatch(trigger.where, event.data, event.before, agent.name)):
        return Verdict("filtered", why)
    return fill(subscriber, event)


def fill(subscriber: Subscriber, event: Event) -> Verdict:
    """The verdict on an event that is wanted, with its title, thread and `once` key."""
    if subscriber.batch:
        return _filled(
            Verdict("batched", "The event matched, and joined a batch."), subscriber, partial(scope_of, event), "once"
        )
    thread = event.data["thread"] if event.topic.startswith("desk.") else None
    woke = Verdict("woke", "The event matched.", subscriber.name, thread=thread)
    return _filled(woke, subscriber, partial(scope_of, event), "title", "thread", "once")


def title_of_batch(subscriber: Subscriber, size: int, read_events: Callable[[], Sequence[Event]]) -> Verdict:
    events = read_events() if templates.names_in([subscriber.title, subscriber.thread]) else []
    woke = Verdict("woke", "The batch is full.", f"{subscriber.name} ({size:,})")
    return _filled(woke, subscriber, lambda: scope_of(events[0], events) if events else {}, "title", "thread")


def permission_to_hear(pattern: str) -> str | None:
    """The events of a record or a desk hold what is in it, so hearing them is reading it."""
    noun, name, *_ = *pattern.split("."), "*"
    if noun not in READ_WITH:
        return None
    return READ_WITH[noun] if name in ("*", ">") else f"{READ_WITH[noun]}:{name}"


@lru_cache(maxsize=10_000)
def _lacking_to_hear(caller: Caller, topic: str) -> str | None:
    return needed if (needed := permission_to_hear(topic)) and not caller.holds(needed) else None


def _filled(verdict: Verdict, subscriber: Subscriber, look: Callable[[], templates.Scope], *keys: str) -> Verdict:
    filled: dict[str, Any] = {}
    scope = None
    for key in keys:
        if template := getattr(subscriber, key):
            try:
                text = templates.render_text(template, scope := scope or look())
            except TemplateError as error:
                return Verdict("error", f"{key}: {error}", subscriber.name)
            filled[key] = text if key == "once" else text[:LONGEST_TITLE]
    return verdict._replace(**filled) if filled else verdict


def _seen(event: Event) -> dict[str, Any]:
    seen = {
        "id": str(event.id),
        "topic": event.topic,
        "time": event.time.isoformat(),
        "source": event.source,
        "actor": event.actor,
        "data": event.data,
    }
    return seen | {"before": event.before} if event.body_before else seen
