"""Why an event did or did not wake each subscriber."""

from collections.abc import Iterable

from wakeful.engine.ops.shapes import Id, View
from wakeful.engine.roster import Roster, path_of
from wakeful.engine.routing.verdicts import Word, judge
from wakeful.store import agents, tasks
from wakeful.store.accounts import Account
from wakeful.store.events import Event
from wakeful.store.reader import Reader
from wakeful.store.tasks import Task


class Explained(View):
    agent: str
    subscriber: str
    version: int
    """The version of the agent that the event met."""
    verdict: Word
    why: str
    task: Id | None


class Link(View):
    task: Id
    agent: str
    subscriber: str
    event: Id
    """What woke that task."""


class Explanation(View):
    items: list[Explained]
    """Empty if nothing was subscribed to the topic."""
    causes: list[Link]
    """The tasks that led to the event, oldest first. Empty if it came from outside."""


def explain(reader: Reader, event: Event, accounts: Iterable[Account]) -> Explanation:
    made = {(task.agent, task.subscriber): task.id for task in tasks.woken_by(reader, event.id)}
    items = []
    for member, subscriber in Roster(agents.in_force(reader, event.routing), accounts).listening(event.topic):
        stored = (event.verdicts or {}).get(path_of(member.name, subscriber.name))
        verdict, why = stored or judge(member.declared, member.caller, subscriber, event)[:2]
        found = {"agent": member.name, "subscriber": subscriber.name, "version": member.saved.version}
        task = made.get((member.name, subscriber.name))
        items.append(Explained.of(found | {"verdict": verdict, "why": why, "task": task}))
    return Explanation(
        items=sorted(items, key=lambda item: (item.agent, item.subscriber)), causes=_causes(reader, event)
    )


def _causes(reader: Reader, event: Event) -> list[Link]:
    links: list[Link] = []
    cause: Event | None = event
    while cause and cause.task and (task := reader.get(Task, cause.task)):
        links.insert(
            0, Link.of({"task": task.id, "agent": task.agent, "subscriber": task.subscriber, "event": task.event})
        )
        cause = reader.get(Event, task.event)
    return links
