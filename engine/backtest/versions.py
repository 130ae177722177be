"""One version of an agent under test: running the tasks that it would be given, and adding up what they do."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from statistics import fmean
from typing import NamedTuple

from wakeful.engine.backtest.history import event_of_slot
from wakeful.engine.backtest.overlay import Overlay, Unknown
from wakeful.engine.backtest.rehearsal import Outside, Rehearsal
from wakeful.engine.backtest.results import Ending, Trial, TriedTask
from wakeful.engine.backtest.routing import Routing, When, occasion
from wakeful.engine.backtest.sampling import Sample
from wakeful.engine.models import Models
from wakeful.engine.permissions import Caller
from wakeful.engine.roster import path_of
from wakeful.engine.runtime import Engine
from wakeful.engine.work import runner
from wakeful.engine.work.outcomes import Done, Failed, Halted, Outcome, Waiting
from wakeful.store.events import Event
from wakeful.store.tasks import Task

SHOWN = 100

_ACTIONS_SHOWN = 20


class Tried(NamedTuple):
    task: TriedTask
    fingerprint: frozenset[object] = frozenset()
    """Each thing that it does, and how often."""

    def differs_from(self, other: "Tried") -> bool:
        """One that stopped at something unknown may yet do all that the other does."""
        one_is_open, other_is_open = self.task.outcome == "unknown", other.task.outcome == "unknown"
        if one_is_open != other_is_open:
            known, open_ = (other, self) if one_is_open else (self, other)
            return known.task.outcome != "done" or not open_.fingerprint <= known.fingerprint
        return (self.task.outcome, self.fingerprint) != (other.task.outcome, other.fingerprint)


class Version:
    overlay: Overlay
    sample: Sample

    def __init__(self, live: Engine, caller: Caller, routing: Routing) -> None:
        self.routing, self._member, self._live = routing, routing.member, live
        self._outside = Outside(live, caller)
        self._shown: list[TriedTask] = []
        self._outcomes: Counter[Ending] = Counter()
        self._counts: Counter[str] = Counter()
        self._free: Counter[str] = Counter()
        """For each subscriber, the tasks that were seen to end without a model."""
        self.sampled: list[Task] = []

    def open(self, stack: ExitStack) -> None:
        self.overlay = stack.enter_context(Overlay(self._live, self._member))
        self.overlay.services[Models] = self.sample = self.overlay.submit(Sample).result()

    def outline(self, when: When, outcome: Ending = "not_run", **more: object) -> TriedTask:
        topic, verdict, _, batch = self.routing.tasks[when]
        known = {"title": verdict.title, "batch": len(batch) or None, "outcome": outcome}
        return TriedTask.of(occasion(when, topic) | known | more)

    async def rehearse(self, when: When, events: Mapping[int, Event]) -> Tried:
        if (verdict := self.routing.tasks[when].verdict).word == "error":
            self._free[when.subscriber] += 1
            return self._count(Tried(self.outline(when, "failed", why=verdict.why)))
        run = await self._prepare(when, events)
        ending, why = _ending(await runner.attempt(run))
        if ending == "done" and run.tasks_itself:
            ending, why = "unknown", "It gives itself another task, which a backtest does not run."
        if self.sample.end_task():
            if (task := await self.overlay.write(run.held)).tokens is not None:
                self.sampled.append(task)
        elif ending != "unknown":
            self._free[when.subscriber] += 1
        made = run.made()
        actions = [action for action, _ in made]
        self._counts.update(action.kind for action in actions)
        self._counts["signoff"] += sum(action.signoff is not None for action in actions)
        shown = {"actions": actions[:_ACTIONS_SHOWN], "more_actions": max(len(actions) - _ACTIONS_SHOWN, 0)}
        done = Counter((action.op, bool(action.signoff), json) for action, json in made)
        return self._count(Tried(self.outline(when, ending, why=why, **shown), frozenset(done.items())))

    def trial(self, past_costs: Mapping[str, float]) -> Trial:
        routing, counts = self.routing, self._counts
        not_run = len(routing.tasks) - self._outcomes.total()
        rest = sorted(routing.tasks)[len(self._shown) : SHOWN]
        return Trial(
            events=routing.events,
            woken=len(routing.tasks),
            effects=None if not_run else counts["effect"],
            signoffs=None if not_run else counts["signoff"],
            writes=None if not_run else counts["write"],
            exact=not (not_run or self._outcomes["unknown"]),
            outcomes=self._outcomes + Counter[Ending]({"not_run": not_run}),
            verdicts=routing.verdicts,
            cost=self._cost(past_costs),
            tasks=[*self._shown, *map(self.outline, rest)],
            passed_over=routing.passed_over,
        )

    async def _prepare(self, when: When, events: Mapping[int, Event]) -> Rehearsal:
        member, subscriber = self._member, self._member.listeners[when.subscriber]
        _, verdict, size, batch = self.routing.tasks[when]
        event = event_of_slot(member, subscriber, when.time) if subscriber.trigger.on_the_clock else events[when.event]
        if batch:
            await self.overlay.copy_batch(path_of(member.name, subscriber.name), [events[each] for each in batch])
        task = Task(
            agent=member.name,
            subscriber=subscriber.name,
            declaration=member.saved.id,
            event=event.id,
            size=size,
            batch=len(batch) or None,
            title=verdict.title,
            thread=verdict.thread or None,
            status="running",
            run=1,
            created_at=when.time,
        )
        return Rehearsal(self.overlay, task, subscriber, event, overlay=self.overlay, outside=self._outside)

    def _count(self, tried: Tried) -> Tried:
        self._outcomes[tried.task.outcome] += 1
        if len(self._shown) < SHOWN:
            self._shown.append(tried.task)
        return tried

    def _cost(self, past: Mapping[str, float]) -> float | None:
        total = 0.0
        for name, tasks in (Counter(when.subscriber for when in self.routing.tasks) - self._free).items():
            do = self._member.listeners[name].do
            if do.workflow or any(action.model for action in do.actions.values()):
                paid = [task.cost for task in self.sampled if task.subscriber == name and task.cost is not None]
                if (each := fmean(paid) if paid else past.get(name)) is None:
                    return None
                total += each * tasks
        return total


def _ending(outcome: Outcome) -> tuple[Ending, str | None]:
    if isinstance(outcome, Done):
        result = outcome.result
        is_skipped = list(result) == ["skipped"] and isinstance(result["skipped"], str)
        return ("skipped", result["skipped"]) if is_skipped else ("done", None)
    if not isinstance(outcome, Halted):
        raise asyncio.CancelledError  # The backtest is out of time, and the runner took that for a stop.
    if failure := next((each for each in outcome.halts if isinstance(each, Failed) and not each.passing), None):
        return "failed", failure.why
    # A wait, or a fault that may pass, leaves open how the task would end.
    halt = next(each for each in outcome.halts if isinstance(each, Unknown | Waiting | Failed))
    return "unknown", str(halt) if isinstance(halt, Unknown) else halt.why
