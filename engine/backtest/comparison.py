"""A backtest from start to end: a declaration and the live version, side by side over the same history."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, suppress
from datetime import datetime

from wakeful.engine import documents
from wakeful.engine.backtest.history import History, too_much
from wakeful.engine.backtest.overlay import Unknown
from wakeful.engine.backtest.progress import Progress
from wakeful.engine.backtest.results import Backtest, Difference, Trial
from wakeful.engine.backtest.routing import Routing, When
from wakeful.engine.backtest.versions import SHOWN, Tried, Version
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.outside.http import HttpClient
from wakeful.engine.permissions import Caller
from wakeful.engine.roster import Member
from wakeful.engine.runtime import Engine
from wakeful.store import backtests
from wakeful.store.agents import Declaration
from wakeful.store.events import fitting

ROUTING_SECONDS = 60
RUNNING_SECONDS = 25
SECONDS_A_SAMPLE = 60

_TASKS_A_READ = 500


def versions_of(engine: Engine, agent: Agent) -> list[Member]:
    """The declaration, and then the live version if that is another. Each is taken to be wired."""
    written = [agent.document()]
    if (live := engine.roster.members.get(agent.name)) and not documents.identical(live.saved.document, written[0]):
        written.append(live.declared.document())
    unsaved = (Declaration(agent=agent.name, document=each | {"wired": True}) for each in written)  # type: ignore[call-arg]
    return [Member(each, engine.roster.accounts) for each in unsaved]


class Comparison:
    def __init__(self, engine: Engine, caller: Caller, history: History, members: Sequence[Member]) -> None:
        self._history, self._name = history, members[0].name
        self._is_saved = self._name in engine.roster.members
        self._versions = [Version(engine, caller, Routing(each, history, engine.roster)) for each in members]
        self._new, self._live = self._versions[0], self._versions[-1]
        self._changed = 0
        """Tasks that both would make, and that go differently."""
        self._differences: dict[When, Difference] = {}
        self._notes: list[str] = []

    def route(self, progress: Progress) -> None:
        routings = [each.routing for each in self._versions]
        progress.begin("routing", len(self._history), ROUTING_SECONDS)

        def count_one() -> None:
            progress.done += 1
            if progress.seconds_left() < 0:
                raise too_much(f"Routing took more than {ROUTING_SECONDS} s.")

        def pass_time(until: datetime) -> None:
            for routing in routings:
                while routing.has_a_slot_by(until):
                    routing.take_slot()
                    count_one()

        for portion in self._history.portions():
            for event in portion:
                pass_time(event.time)
                for routing in routings:
                    routing.take(event)
                count_one()
        pass_time(self._history.now)
        for routing in routings:
            routing.finish()

    def run(self, progress: Progress, most: int, sample: int) -> None:
        """The oldest tasks, one at a time, until there have been enough or the time is up."""
        wanted = sorted({when for each in self._versions for when in each.routing.tasks})[:most] if most else []
        with ExitStack() as stack:
            progress.begin("running", len(wanted), RUNNING_SECONDS + SECONDS_A_SAMPLE * sample)
            for version in self._versions if wanted else ():
                version.open(stack)
            if wanted:
                asyncio.run(self._run(wanted, sample, progress))

    def result(self, warnings: Sequence[str]) -> Backtest:
        with self._history.reading() as reader:
            costs = backtests.mean_costs(reader, self._name)
        trials = [each.trial(costs) for each in self._versions]
        new, live = self._new.routing.tasks, self._live.routing.tasks
        in_one = sorted(new.keys() ^ live.keys())
        not_run = {
            when: Difference(new=self._new.outline(when), live=None)
            if when in new
            else Difference(new=None, live=self._live.outline(when))
            for when in in_one[:SHOWN]
        }
        differences = not_run | self._differences
        return Backtest(
            **dict(trials[0]),
            live=trials[-1] if self._is_saved else None,
            differing=len(in_one) + self._changed if self._is_saved else None,
            differences=[differences[when] for when in sorted(differences)[:SHOWN]],
            sampled=len(self._new.sampled),
            notes=[*self._notes, *self._caveats(trials[0]), *warnings],
        )

    async def _run(self, wanted: Sequence[When], sample: int, progress: Progress) -> None:
        async with AsyncExitStack() as stack:
            try:
                if sample:
                    await self._new.sample.open(sample, await stack.enter_async_context(HttpClient()))
            except Unknown as why:
                self._notes.append(f"No sample was taken. {why}")
            with suppress(TimeoutError):
                async with asyncio.timeout(progress.seconds_left()):
                    for some in self._portions(wanted):
                        await self._run_some(some, progress)

    def _portions(self, wanted: Sequence[When]) -> Iterator[Sequence[When]]:
        """As many tasks at a time as have events that fit in memory."""
        while some := wanted[:_TASKS_A_READ]:
            sizes = [sum(each.routing.tasks[when].size for each in self._given(when)) for when in some]
            yield (some := some[: fitting(sizes)])
            wanted = wanted[len(some) :]

    async def _run_some(self, some: Sequence[When], progress: Progress) -> None:
        wanted = {
            when: {event for each in self._given(when) for event in each.routing.tasks[when].batch or [when.event]}
            for when in some
        }
        events = self._history.by_id(set().union(*wanted.values()))
        for when in some:
            if any(event > 0 and event not in events for event in wanted[when]):
                continue  # It has expired since it was routed.
            # A task that never waits gives the time limit no chance to strike.
            if progress.seconds_left() < 0:
                raise TimeoutError
            tried = {each: await each.rehearse(when, events) for each in self._given(when)}
            self._compare(when, tried.get(self._new), tried.get(self._live))
            progress.done += 1

    def _given(self, when: When) -> list[Version]:
        return [each for each in self._versions if when in each.routing.tasks]

    def _compare(self, when: When, new: Tried | None, live: Tried | None) -> None:
        if new and live:
            if not new.differs_from(live):
                return
            self._changed += 1
        if len(self._differences) < SHOWN:
            self._differences[when] = Difference(new=new and new.task, live=live and live.task)

    def _caveats(self, trial: Trial) -> Iterator[str]:
        if not_run := trial.outcomes.get("not_run"):
            yield (
                f"Reactions were run for the first {trial.woken - not_run:,} of {trial.woken:,} tasks, so effects and"
                " writes are not counted. Give a shorter time to count them."
            )
        if unknown := trial.outcomes.get("unknown"):
            yield f"Tasks that stopped at something unknown, and may send or write more: {unknown:,}."
        for name, batch in self._new.routing.gathering.items():
            yield f"{name}: its last batch is not full, and has no time to close at. It holds {len(batch.events):,}."
        if any(each.trigger.wake_on_self for each in self._new.routing.member.subscribers.values()):
            yield "It wakes on its own stored events, but not on those that it makes during the backtest."
        if self._new.sampled:
            yield "The sample's calls to the model were real, and are charged to the agent's budget."
