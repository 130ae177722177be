"""What each agent has spent today, and holding it to its daily limits."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import partial

from wakeful.engine import mirrors
from wakeful.engine.commit import Commit
from wakeful.engine.service import Service
from wakeful.engine.work import lifecycle
from wakeful.engine.work.outcomes import Waiting
from wakeful.engine.work.steps import Usage
from wakeful.store.errors import StoreUnavailable
from wakeful.store.models import Reservation, Spend, spent_on
from wakeful.store.tasks import Task
from wakeful.store.transaction import Key
from wakeful.store.turns import News


def day_of(moment: datetime) -> str:
    return moment.astimezone(UTC).date().isoformat()


@dataclass(eq=False)
class _Call:
    agent: str
    expected: Usage
    is_over: bool = False


class Budgets(Service):
    """Only the writer touches what it holds."""

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._calls: dict[str, list[_Call]] = {}
        """Those under way on this node, by agent."""
        self._waiting: list[Future[None]] = []

    def load(self, commit: Commit) -> None:
        self._latest = {spend.agent: spend for spend in spent_on(commit, day_of(commit.now))}
        self._reserved = {each.key: each for each in commit.rows(Reservation)}

    def refresh(self, commit: Commit, news: News) -> None:
        for spend in filter(None, mirrors.changed(commit, news, Spend).values()):
            if spend.day >= self._latest.get(spend.agent, spend).day:
                self._latest[spend.agent] = spend
        for key, reservation in mirrors.changed(commit, news, Reservation, self._reserved).items():
            commit.keep(self._reserved, key, reservation)
        if news.touches(Reservation):
            self._wake_waiting()

    def take_over(self, commit: Commit) -> None:
        alive = self.engine.lease.alive(commit)
        lapsed = [each for each in self._reserved.values() if each.node not in alive]
        commit.delete(*lapsed)
        for each in lapsed:
            commit.keep(self._reserved, each.key, None)
        commit.after_commit.append(self._wake_waiting)

    def tick(self, commit: Commit) -> None:
        """Give back what could not be while the store was away."""
        ours = (each for each in self._reserved.values() if each.node == self.engine.node.key and each.tokens)
        for agent in [each.agent for each in ours]:
            self._release(agent, commit)

    @asynccontextmanager
    async def allowance(self, agent: str, expected: Usage) -> AsyncIterator[None]:
        """Room for one call, which must be charged before it is left.

        A call starts only if those under way cannot reach a limit, so an agent passes one by about a call,
        whatever its concurrency and however many nodes it runs on.
        """
        call, needs = _Call(agent, expected), Key(Reservation, self._key(agent))
        try:
            while one_ended := await self.engine.write(partial(self._reserve, call), needs):
                await asyncio.wrap_future(one_ended)
            yield
        finally:
            call.is_over = True
            with suppress(StoreUnavailable):
                self.engine.submit(partial(self._release, agent), needs)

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

    def _reserve(self, call: _Call, commit: Commit) -> Future[None] | None:
        """Gives what to wait for before asking again, if calls under way may leave no room."""
        agent = call.agent
        if why := self._limit_reached(agent, []):
            midnight = datetime.combine(commit.now.astimezone(UTC), time(), UTC) + timedelta(days=1)
            raise Waiting("budget", why, midnight, partial(self._look_again, why))
        under_way = [Usage(each.tokens, 0, each.cost) for each in self._reserved.values() if each.agent == agent]
        if self._limit_reached(agent, under_way):
            self._waiting.append(one_ended := Future[None]())
            return one_ended
        self._save(commit, agent, [*self._calls.get(agent, ()), call])
        return None

    def _release(self, agent: str, commit: Commit) -> None:
        if agent in self._calls or self._key(agent) in self._reserved:
            self._save(commit, agent, [each for each in self._calls.get(agent, ()) if not each.is_over])

    def _save(self, commit: Commit, agent: str, calls: list[_Call]) -> None:
        key, node = self._key(agent), self.engine.node.key
        row = commit.get(Reservation, key) or commit.add(Reservation(key=key, node=node, agent=agent))
        tokens = sum(each.expected.tokens_in + each.expected.tokens_out for each in calls)
        if tokens < row.tokens:
            commit.after_commit.append(self._wake_waiting)
        if tokens != row.tokens:
            row.tokens, row.cost = tokens, sum((each.expected.cost or 0 for each in calls), 0.0)
        commit.keep(self._calls, agent, calls or None)
        commit.keep(self._reserved, key, row)

    def _wake_waiting(self) -> None:
        while self._waiting:
            if (one_ended := self._waiting.pop(0)).set_running_or_notify_cancel():
                one_ended.set_result(None)

    def _key(self, agent: str) -> str:
        return f"{self.engine.node.key}/{agent}"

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
