"""A run: one attempt at a task, with all that earlier runs saved."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.roster import Member
from wakeful.engine.work.outcomes import LOST, Failed
from wakeful.store import effects, tasks
from wakeful.store.agents import Declaration
from wakeful.store.effects import Effect
from wakeful.store.events import Event
from wakeful.store.tasks import Task
from wakeful.store.transaction import Key

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

V = TypeVar("V")


@dataclass(slots=True)
class Run:
    engine: "Engine"
    task: Task
    """As it was when the run started."""
    subscriber: Subscriber
    event: Event
    saved: dict[str, Any] = field(default_factory=dict)
    """The result of each finished step."""
    effects: dict[str, Effect] = field(default_factory=dict)
    """The effect of each step that has one."""

    @property
    def member(self) -> Member:
        """The agent as it is now: its permissions and host rules are always today's."""
        return self.engine.roster.member(self.task.agent)

    def held(self, commit: Commit) -> Task | None:
        """The task, if it is still this run's."""
        task = commit.need(Task, self.task.id)
        return task if task.status == "running" and task.run == self.task.run else None

    def write(self, command: Callable[[Commit, Task], V]) -> asyncio.Future[V]:
        """Commit a change, unless the run has lost its task."""

        def fenced(commit: Commit) -> V:
            if task := self.held(commit):
                return command(commit, task)
            raise Failed(LOST)

        return self.engine.write(fenced, Key(Task, self.task.id))


def prepare(commit: Commit, started: Sequence[Task]) -> list[Run]:
    """Gather what the latest run of each task needs, in a few statements for them all."""
    commit.load(Key(Event, task.event) for task in started)
    versions: dict[int, Member] = {}
    runs = {
        task.id: Run(commit.engine, task, _subscriber(commit, task, versions), commit.need(Event, task.event))
        for task in started
    }
    if resumed := [task.id for task in started if task.run > 1]:
        for step in tasks.steps_of(commit, resumed):
            runs[step.task].saved[step.name] = step.result
        for effect in effects.effects_of(commit, resumed):
            runs[effect.task].effects[effect.step] = effect
    return list(runs.values())


def _subscriber(commit: Commit, task: Task, versions: dict[int, Member]) -> Subscriber:
    """A task starts with its subscriber's latest reaction, and keeps that one to its end."""
    member = commit.engine.roster.member(task.agent)
    versions[member.saved.id] = member
    if task.run == 1 and task.declaration != member.saved.id and member.subscriber_for(task):
        task.declaration = member.saved.id
    if task.declaration not in versions:
        versions[task.declaration] = Member(commit.need(Declaration, task.declaration))
    return versions[task.declaration].subscribers[task.subscriber]
