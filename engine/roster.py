"""The declarations in force, in memory, and indexed by topic."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.permissions import Caller, actor_of
from wakeful.engine.reactions.checks import permissions_needed
from wakeful.engine.refusals import no_such
from wakeful.engine.routing.topics import TopicIndex
from wakeful.engine.routing.verdicts import permission_to_hear
from wakeful.store.agents import Declaration
from wakeful.store.tasks import Task

EVERYTHING = "*"


class Member:
    """One version of one agent."""

    def __init__(self, saved: Declaration) -> None:
        self.saved = saved
        self.name = saved.agent
        self.declared = Agent.model_validate(saved.document)
        self.subscribers = {each.name: each for each in self.declared.subscribers}
        self.caller = caller_of(self.declared)

    def subscriber_for(self, task: Task) -> Subscriber | None:
        """The task's subscriber in this version, if it can take the task: one event and a batch are not alike."""
        subscriber = self.subscribers.get(task.subscriber)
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
            for subscriber in old.subscribers.values():
                self._index.remove(pattern_of(name, subscriber), (old, subscriber.name))
        if member is None:
            self.members.pop(name, None)
        else:
            self.members[name] = member
            for subscriber in member.subscribers.values():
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
            yield member, member.subscribers[name]

    def is_paused(self, agent: str, subscriber: str) -> bool:
        paused = self.paused
        return bool(paused) and (EVERYTHING in paused or agent in paused or path_of(agent, subscriber) in paused)


def path_of(agent: str, subscriber: str) -> str:
    return f"{agent}/{subscriber}"


def pattern_of(agent: str, subscriber: Subscriber) -> str:
    """What a subscriber listens to. A clock's slots are events too, on a topic of its own."""
    return subscriber.trigger.topic or f"clock.{agent}.{subscriber.name}"


def caller_of(agent: Agent) -> Caller:
    """An agent always holds its own tasks."""
    own = (f"{op}:{agent.name}" for op in ("task/create", "task/list"))
    return Caller(actor_of(agent.name), (*permissions_of(agent), *own))


def permissions_of(agent: Agent) -> tuple[str, ...]:
    """As declared, or else just what its triggers and reactions need."""
    if agent.permissions is not None:
        return tuple(agent.permissions)
    return tuple({each: None for subscriber in agent.subscribers for each in needs_of(agent.name, subscriber)})


def needs_of(agent: str, subscriber: Subscriber) -> list[str]:
    trigger = subscriber.trigger
    heard = (
        permission_to_hear(pattern) for pattern in (trigger.topic, trigger.unless and trigger.unless.topic) if pattern
    )
    called = (each for reaction in subscriber.reactions.values() for each in permissions_needed(agent, reaction))
    return [*filter(None, heard), *called]
