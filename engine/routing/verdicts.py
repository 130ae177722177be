"""What one subscriber makes of one event. The same function routes and explains."""

from typing import Any, Literal, NamedTuple

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.permissions import actor_of
from wakeful.engine.routing import filters, templates
from wakeful.engine.routing.jinja import TemplateError
from wakeful.store.events import Event

Word = Literal["woke", "filtered", "duplicate", "paused", "self", "loop", "unwired", "error"]

_LONGEST_TITLE = 300


class Verdict(NamedTuple):
    word: Word
    why: str
    title: str = ""
    once: str | None = None


def scope_of(event: Event) -> dict[str, Any]:
    """What a template sees."""
    return {
        "event": {
            "id": str(event.id),
            "topic": event.topic,
            "time": event.time.isoformat(),
            "source": event.source,
            "actor": event.actor,
            "data": event.data,
        }
    }


def judge(agent: Agent, subscriber: Subscriber, event: Event) -> Verdict:
    """The verdict on an event whose topic matches. Pausing, `once` and loops are the router's to add."""
    trigger = subscriber.trigger
    if not agent.wired:
        return Verdict("unwired", "The agent is declared with wired: false.")
    # An agent that changes what it watches would otherwise wake itself for ever.
    if event.actor == actor_of(agent.name) and not trigger.wake_on_self:
        return Verdict("self", "The agent caused this event itself. Set wake_on_self to wake on it.")
    if trigger.where and (why := filters.mismatch(trigger.where, event.data, None, agent.name)):
        return Verdict("filtered", why)
    filled: dict[str, str] = {}
    for name, template in (("title", subscriber.title), ("once", subscriber.once)):
        try:
            if template:
                filled[name] = templates.render_text(template, scope_of(event))
        except TemplateError as error:
            return Verdict("error", f"{name}: {error}", subscriber.name)
    title = filled.get("title", subscriber.name)[:_LONGEST_TITLE]
    return Verdict("woke", "The event matched.", title, filled.get("once"))
