"""The declarations in force, in memory, and indexed by topic."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property, lru_cache, partial

from wakeful.engine import desks
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.queue import Queue
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.holdings import Acting, acting_as, grants_of
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import no_such
from wakeful.engine.routing.topics import TopicIndex, overlap
from wakeful.engine.visibility import Visibility
from wakeful.store import agents
from wakeful.store.accounts import Account
from wakeful.store.agents import Declaration, Switch
from wakeful.store.reader import Reader
from wakeful.store.tasks import Task
from wakeful.store.turns import News

EVERYTHING = "*"
DESK = "desk"

_AT_THE_DESK = (
    "Someone has written to you, or handed you a task. Do what they ask as far as your rules allow, and reply."
)


class Member:
    """One version of one agent."""

    def __init__(self, saved: Declaration, accounts: Mapping[str, Account] = {}) -> None:
        self.saved = saved
        self.name = saved.agent
        self.declared = Agent.model_validate(saved.document)
        self.subscribers = {each.name: each for each in self.declared.subscribers}
        self.listeners = _desk_listener(self.declared) | self.subscribers
        """Its subscribers, and the one that answers at its desk unless it declares its own."""
        self._account = accounts.get(self.declared.run_as or "")
        self._itself = acting_as(self.declared, self._account)
        self.caller = self._itself.caller

    @cached_property
    def grants(self) -> list[str]:
        return grants_of(self.declared)

    def acting(self, subscriber: str, started_with: Subscriber | None = None) -> Acting:
        """The agent as a subscriber narrows it: today's, or the one that a task started with if that is gone."""
        narrowing = self.listeners.get(subscriber, started_with)
        if not (narrowing and narrowing.narrows):
            return self._itself
        return acting_as(self.declared, self._account, narrowing)

    def queue_of(self, subscriber: str) -> Queue:
        own = self.listeners[subscriber].queue if subscriber in self.listeners else None
        return own or self.declared.queue

    def subscriber_for(self, task: Task) -> Subscriber | None:
        """The task's subscriber in this version, if it can take the task: one event and a batch are not alike."""
        subscriber = self.listeners.get(task.subscriber)
        return subscriber if subscriber and bool(subscriber.batch) == bool(task.batch) else None


class Roster(Visibility):
    """Only the writer changes it, or looks up a topic. Other threads may read the rest."""

    def __init__(self) -> None:
        super().__init__()
        self.version = 0
        self.members: dict[str, Member] = {}
        self.deleted: dict[str, Declaration] = {}
        """The last version of each agent that is gone. Its desk, notes and tasks are not."""
        self.accounts: dict[str, Account] = {}
        self.paused: dict[str, datetime] = {}
        """When each paused `agent`, `agent/subscriber` or `EVERYTHING` was paused."""
        self._index: TopicIndex[tuple[Member, str]] = TopicIndex()
        self.listening = lru_cache(maxsize=1000)(self._listening)

    @classmethod
    def load(cls, reader: Reader) -> "Roster":
        roster = cls()
        roster.accounts = {each.name: each for each in reader.rows(Account)}
        roster.deleted = {each.agent: each for each in agents.last_of_deleted(reader)}
        for old in (*agents.mentioning(reader, "visible_to"), *roster.deleted.values()):
            roster.limit(_outline(old))
        for saved in agents.in_force(reader):
            roster.put(saved.agent, None if saved.document is None else Member(saved, roster.accounts), saved.id)
        roster._load_switches(reader)
        return roster

    def refresh(self, commit: Commit, news: News) -> None:
        if news.touches(Account):
            accounts = {each.name: each for each in commit.rows(Account)}
            for name in self.accounts | accounts:
                self.put_account(commit, name, accounts.get(name))
        if news.touches(Declaration):
            for saved in commit.rows(Declaration, Declaration.c.id > self.version):
                self.adopt(commit, saved)
        if news.touches(Switch):
            self._load_switches(commit)

    def adopt(self, commit: Commit, saved: Declaration) -> Member | None:
        """Put a new version in force. None if it deletes its agent."""
        name, old = saved.agent, self.members.get(saved.agent)
        new = None if saved.document is None else Member(saved, self.accounts)
        commit.after_rollback.append(partial(setattr, self, "limited", self.limited))
        commit.keep(self.deleted, name, old.saved if old and not new else None)
        commit.after_rollback.append(partial(self.put, name, old, self.version))
        self.put(name, new, saved.id)
        return new

    def _load_switches(self, reader: Reader) -> None:
        self.paused = {switch.name: switch.since for switch in reader.rows(Switch)}

    def put(self, name: str, member: Member | None, version: int) -> None:
        if old := self.members.get(name):
            for subscriber in old.listeners.values():
                self._index.remove(pattern_of(name, subscriber), (old, subscriber.name))
        if member is None:
            self.members.pop(name, None)
        else:
            self.members[name] = member
            self.limit(member.declared)
            for subscriber in member.listeners.values():
                self._index.add(pattern_of(name, subscriber), (member, subscriber.name))
        self.version = version
        self.listening.cache_clear()

    def last(self, name: str) -> Member | None:
        """The agent as it is, or as it was when it was deleted."""
        return Member(self.deleted[name]) if name in self.deleted else self.members.get(name)

    def put_account(self, commit: Commit, name: str, account: Account | None) -> None:
        commit.keep(self.accounts, name, account)
        for old in [each for each in self.members.values() if each.declared.run_as == name]:
            self.put(old.name, Member(old.saved, self.accounts), self.version)
            commit.after_rollback.append(partial(self.put, old.name, old, self.version))

    def hides_domain(self, domain: str, caller: Caller) -> bool:
        """Whether its notes are those of an agent that the caller may not see."""
        was_theirs = any(domain in self.domains.get(name, ()) for name in self.hidden_from(caller))
        # It may since have been given to another.
        return was_theirs and not any(each.declared.domain == domain for each in self.seen_by(caller))

    def seen_by(self, caller: Caller) -> list[Member]:
        return [member for member in self.by_name() if not self.hides(member.name, caller)]

    def member(self, name: str) -> Member:
        if found := self.members.get(name):
            return found
        raise no_such("agent", name, self.members)

    def by_name(self) -> list[Member]:
        return sorted(self.members.copy().values(), key=lambda member: member.name)

    def _listening(self, topic: str) -> list[tuple[Member, Subscriber]]:
        return [(member, member.listeners[name]) for member, name in self._index.matching(topic)]

    def is_paused(self, agent: str, subscriber: str) -> bool:
        paused = self.paused
        return bool(paused) and (EVERYTHING in paused or agent in paused or path_of(agent, subscriber) in paused)


def path_of(agent: str, subscriber: str) -> str:
    return f"{agent}/{subscriber}"


def pattern_of(agent: str, subscriber: Subscriber) -> str:
    """What a subscriber listens to. A clock's slots are events too, on a topic of its own."""
    return subscriber.trigger.topic or f"clock.{agent}.{subscriber.name}"


def _outline(saved: Declaration) -> Agent:
    """Just who saw an old version, and its domain. Checking each one whole would slow the start."""
    document = saved.document or {}
    return Agent.model_validate({key: document[key] for key in ("name", "visible_to", "knowledge") if key in document})


def _desk_listener(agent: Agent) -> dict[str, Subscriber]:
    topic = desks.topic_of(agent.name)
    patterns = (each.trigger.topic for each in agent.subscribers if each.trigger.topic)
    if not agent.uses_a_model or any(overlap(pattern, topic) for pattern in patterns):
        return {}
    title = "{{ event.data.text | default('desk') | string | truncate(80) }}"
    declared = {"name": DESK, "trigger": {"topic": topic}, "title": title, "do": {"model": _AT_THE_DESK}}
    return {DESK: Subscriber.model_validate(declared)}
