"""Why an event did or did not wake each subscriber."""

from wakeful.engine.ops.shapes import Id, View
from wakeful.engine.roster import Roster, path_of
from wakeful.engine.routing.verdicts import Word, judge
from wakeful.store import agents, tasks
from wakeful.store.events import Event
from wakeful.store.reader import Reader


class Explained(View):
    agent: str
    subscriber: str
    version: int
    """The version of the agent that the event met."""
    verdict: Word
    why: str
    task: Id | None


class Explanation(View):
    items: list[Explained]
    """Empty if nothing was subscribed to the topic."""


def explain(reader: Reader, event: Event) -> Explanation:
    made = {(task.agent, task.subscriber): task.id for task in tasks.woken_by(reader, event.id)}
    items = []
    for member, subscriber in Roster(agents.in_force(reader, event.routing)).listening(event.topic):
        stored = (event.verdicts or {}).get(path_of(member.name, subscriber.name))
        verdict, why = stored or judge(member.declared, subscriber, event)[:2]
        found = {"agent": member.name, "subscriber": subscriber.name, "version": member.saved.version}
        items.append(
            Explained.of(found | {"verdict": verdict, "why": why, "task": made.get((member.name, subscriber.name))})
        )
    return Explanation(items=sorted(items, key=lambda item: (item.agent, item.subscriber)))
