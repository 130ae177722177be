"""A run: one attempt at a task, with all that earlier runs saved."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.holdings import Acting
from wakeful.engine.outside import ledger
from wakeful.engine.permissions import Caller
from wakeful.engine.roster import Member
from wakeful.engine.work.lifecycle import Outstanding
from wakeful.engine.work.outcomes import LOST, Failed
from wakeful.store import effects, tasks
from wakeful.store.agents import Declaration
from wakeful.store.effects import Effect, Signoff
from wakeful.store.events import Event
from wakeful.store.tasks import Task
from wakeful.store.transaction import Key

if TYPE_CHECKING:
    from wakeful.engine.ops.registry import Op
    from wakeful.engine.runtime import Engine
    from wakeful.engine.work.steps import Step

V = TypeVar("V")


@dataclass(slots=True)
class Run:
    engine: "Engine"
    task: Task
    """As it was when the run started."""
    subscriber: Subscriber
    event: Event
    steps: dict[str, tasks.Step] = field(default_factory=dict)
    """What is on record of each step."""
    effects: dict[str, Effect] = field(default_factory=dict)
    """The effect of each step that has one."""
    cards: dict[str, Signoff] = field(default_factory=dict)
    """The last card of each step that has one, as it was when the run started."""
    is_failing: bool = False
    """A step has failed for good, or the run has lost its task, so no other step is started."""
    has_ended: bool = False

    @property
    def agent(self) -> Agent:
        """The agent as it is now: its docs, permissions and host rules are always today's."""
        return self._acting.agent

    @property
    def caller(self) -> Caller:
        return self._acting.caller

    @property
    def _acting(self) -> Acting:
        return self.engine.roster.member(self.task.agent).acting(self.task.subscriber, self.subscriber)

    async def stands_in(self, step: "Step", op: "Op", args: Declared) -> bool:
        """Whether it has taken the step in the op's place, as a backtest's run does."""
        return False

    def before_python(self) -> None:
        """A backtest's run stops here."""

    def outstanding(self, commit: Commit) -> Outstanding:
        its_effects = [each.id for each in self.effects.values() if each.status != "sent"]
        cards = [each.id for each in self.cards.values() if each.status == "open"]
        commit.load([*(Key(Effect, each) for each in its_effects), *(Key(Signoff, each) for each in cards)])
        still_open = [card for each in cards if (card := commit.need(Signoff, each)).status == "open"]
        return Outstanding([commit.need(Effect, each) for each in its_effects], still_open)

    def is_in_doubt(self, step: str) -> bool:
        """Whether the step's effect may have arrived, and a person has yet to say."""
        effect = self.effects.get(step)
        if effect is None or effect.abandoned or not ledger.in_doubt(effect):
            return False
        return not ledger.sender_of(self.engine, self.agent, effect).only_reads

    def call_off_effect(self, commit: Commit, step: str) -> None:
        if effect := self.effects.get(step):
            ledger.call_off(commit.need(Effect, effect.id))

    def held(self, commit: Commit) -> Task | None:
        """The task, if it is still this run's."""
        task = commit.get(Task, self.task.id)
        return task if task and task.status == "running" and task.run == self.task.run else None

    def write(self, command: Callable[[Commit, Task], V], *needs: Key) -> asyncio.Future[V]:
        """Commit a change, unless the run has lost its task."""

        def fenced(commit: Commit) -> V:
            if task := self.held(commit):
                return command(commit, task)
            self.is_failing = True
            raise Failed(LOST)

        return self.engine.write(fenced, Key(Task, self.task.id), *needs)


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
            runs[step.task].steps[step.name] = step
        for effect in effects.effects_of(commit, resumed):
            runs[effect.task].effects[effect.step] = effect
        for card in effects.signoffs_of(commit, resumed):
            runs[card.task].cards[card.step] = card
    return list(runs.values())


def _subscriber(commit: Commit, task: Task, versions: dict[int, Member]) -> Subscriber:
    """A task starts with its subscriber's latest reaction, and keeps that one to its end."""
    member = commit.engine.roster.member(task.agent)
    versions[member.saved.id] = member
    if task.run == 1 and task.declaration != member.saved.id and member.subscriber_for(task):
        task.declaration = member.saved.id
    if task.declaration not in versions:
        versions[task.declaration] = Member(commit.need(Declaration, task.declaration))
    return versions[task.declaration].listeners[task.subscriber]
