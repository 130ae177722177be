"""The declarations in force, in memory, and indexed by topic."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from wakeful.engine import desks
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.holdings import caller_of
from wakeful.engine.refusals import no_such
from wakeful.engine.routing.topics import TopicIndex, overlap
from wakeful.store.agents import Declaration
from wakeful.store.tasks import Task

EVERYTHING = "*"
DESK = "desk"

_AT_THE_DESK = (
    "Someone has written to you, or handed you a task. Do what they ask as far as your rules allow, and reply."
)


class Member:
    """One version of one agent."""

    def __init__(self, saved: Declaration) -> None:
        self.saved = saved
        self.name = saved.agent
        self.declared = Agent.model_validate(saved.document)
        self.subscribers = {each.name: each for each in self.declared.subscribers}
        self.listeners = _desk_listener(self.declared) | self.subscribers
        """Its subscribers, and the one that answers at its desk unless it declares its own."""
        self.caller = caller_of(self.declared)

    def subscriber_for(self, task: Task) -> Subscriber | None:
        """The task's subscriber in this version, if it can take the task: one event and a batch are not alike."""
        subscriber = self.listeners.get(task.subscriber)
        return subscriber if subscriber and bool(subscriber.batch) == bool(task.batch) else None


class Roster:
    """Only the writer changes it, or looks up a topic. Other threads may read the rest."""

    def __init__(self, declarations: Iterable[Declaration] = ()) -> None:
        self.version = 0
        self.members: dict[str, Member] = {}
        self.paused: dict[str, datetime] = {}
        """When each paused `agent`, `agent/subscriber` or `EVERYTHING` was paused."""
        self._index: TopicIndex[tuple[Member, str]] = TopicIndex()
        for saved in declarations:
            self.put(saved.agent, None if saved.document is None else Member(saved), saved.id)

    def put(self, name: str, member: Member | None, version: int) -> None:
        if old := self.members.get(name):
            for subscriber in old.listeners.values():
                self._index.remove(pattern_of(name, subscriber), (old, subscriber.name))
        if member is None:
            self.members.pop(name, None)
        else:
            self.members[name] = member
            for subscriber in member.listeners.values():
                self._index.add(pattern_of(name, subscriber), (member, subscriber.name))
        self.version = version

    def member(self, name: str) -> Member:
        if found := self.members.get(name):
            return found
        raise no_such("agent", name, self.members)

    def by_name(self) -> list[Member]:
        return sorted(self.members.copy().values(), key=lambda member: member.name)

    def listening(self, topic: str) -> Iterator[tuple[Member, Subscriber]]:
        for member, name in self._index.matching(topic):
            yield member, member.listeners[name]

    def is_paused(self, agent: str, subscriber: str) -> bool:
        paused = self.paused
        return bool(paused) and (EVERYTHING in paused or agent in paused or path_of(agent, subscriber) in paused)


def path_of(agent: str, subscriber: str) -> str:
    return f"{agent}/{subscriber}"


def pattern_of(agent: str, subscriber: Subscriber) -> str:
    """What a subscriber listens to. A clock's slots are events too, on a topic of its own."""
    return subscriber.trigger.topic or f"clock.{agent}.{subscriber.name}"


def _desk_listener(agent: Agent) -> dict[str, Subscriber]:
    topic = desks.topic_of(agent.name)
    patterns = (each.trigger.topic for each in agent.subscribers if each.trigger.topic)
    if not agent.uses_a_model or any(overlap(pattern, topic) for pattern in patterns):
        return {}
    title = "{{ event.data.text | default('desk') | string | truncate(80) }}"
    declared = {"name": DESK, "trigger": {"topic": topic}, "title": title, "do": {"model": _AT_THE_DESK}}
    return {DESK: Subscriber.model_validate(declared)}
