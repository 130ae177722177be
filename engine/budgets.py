"""What each agent has spent today, and holding it to its daily limits."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from functools import partial

from wakeful.engine.commit import Commit
from wakeful.engine.service import Service
from wakeful.engine.work import lifecycle
from wakeful.engine.work.outcomes import Waiting
from wakeful.engine.work.steps import Usage
from wakeful.store.models import Spend, spent_on
from wakeful.store.tasks import Task


def day_of(moment: datetime) -> str:
    return moment.astimezone(UTC).date().isoformat()


@dataclass
class _InFlight:
    """What one agent's calls that are under way may come to."""

    calls: list[Usage] = field(default_factory=list)
    one_ended: asyncio.Event = field(default_factory=asyncio.Event)


class Budgets(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._latest = {spend.agent: spend for spend in spent_on(commit, day_of(commit.now))}
        self._in_flight: defaultdict[str, _InFlight] = defaultdict(_InFlight)

    @asynccontextmanager
    async def allowance(self, agent: str, expected: Usage) -> AsyncIterator[None]:
        """Room for one call, which must be charged before it is left.

        A call starts only if those under way cannot reach a limit, so an agent passes one by about a call,
        whatever its concurrency.
        """
        flight = self._in_flight[agent]
        while self._limit_reached(agent, flight.calls):
            if why := self._limit_reached(agent, []):
                midnight = datetime.combine(self.engine.clock().astimezone(UTC), time(), UTC) + timedelta(days=1)
                raise Waiting("budget", why, midnight, partial(self._look_again, why))
            await flight.one_ended.wait()
        flight.calls.append(expected)
        try:
            yield
        finally:
            flight.calls.remove(expected)
            flight.one_ended.set()
            flight.one_ended.clear()

    def charge(self, commit: Commit, task: Task, usage: Usage) -> None:
        """Count a call against its task, and against its agent's day."""
        agent, day = task.agent, day_of(commit.now)
        spend = commit.get(Spend, f"{day}/{agent}") or commit.add(Spend(key=f"{day}/{agent}", agent=agent, day=day))
        spend.calls += 1
        spend.tokens_in += usage.tokens_in
        spend.tokens_out += usage.tokens_out
        task.tokens = (task.tokens or 0) + usage.tokens_in + usage.tokens_out
        if usage.cost is None:
            spend.unpriced_calls += 1
        else:
            spend.cost, task.cost = (spend.cost or 0) + usage.cost, (task.cost or 0) + usage.cost
        commit.keep(self._latest, agent, spend)

    def _limit_reached(self, agent: str, expected: list[Usage]) -> str | None:
        budget, spend = self.engine.roster.member(agent).declared.budget, self._latest.get(agent)
        if spend and spend.day == day_of(self.engine.clock()):
            expected = [*expected, Usage(spend.tokens_in, spend.tokens_out, spend.cost)]
        if sum(each.cost or 0 for each in expected) >= budget.per_day:
            limit, key = f"${budget.per_day:,g}", "per_day"
        elif sum(each.tokens_in + each.tokens_out for each in expected) >= budget.tokens_per_day:
            limit, key = f"{budget.tokens_per_day:,} tokens", "tokens_per_day"
        else:
            return None
        return f"It has reached its budget of {limit} a day, and waits for midnight UTC. Raise budget.{key} to go on."

    def _look_again(self, why: str, commit: Commit, task: Task) -> None:
        if self._limit_reached(task.agent, []):
            task.error = why
        else:
            lifecycle.nudge(commit, task)
