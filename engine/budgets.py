"""What each agent has spent today, and holding it to its daily limits."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from functools import partial

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.model import CHARACTERS_A_TOKEN, Model
from wakeful.engine.service import Service
from wakeful.engine.work import lifecycle
from wakeful.engine.work.outcomes import Waiting
from wakeful.engine.work.steps import Usage
from wakeful.store.models import Spend, spent_on
from wakeful.store.tasks import Task

_LONG_REPLY = 4096
"""The tokens to allow for a reply, where the model sets no limit."""
_LARGE_MODELS_RATE = 15 / 1_000_000
"""The dollars to allow for a token, until a reply has shown what the model costs."""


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
        self._rates: dict[tuple[str, str], float] = {}
        """Dollars a token in each model's last call; zero if its price is unknown."""

    @asynccontextmanager
    async def allowance(self, agent: str, model: Model, characters: int) -> AsyncIterator[None]:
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
        flight.calls.append(expected := self._expect(model, characters))
        try:
            yield
        finally:
            flight.calls.remove(expected)
            flight.one_ended.set()
            flight.one_ended.clear()

    def charge(self, commit: Commit, agent: str, model: Model, usage: Usage) -> None:
        day = day_of(commit.now)
        spend = commit.get(Spend, f"{day}/{agent}") or commit.add(Spend(key=f"{day}/{agent}", agent=agent, day=day))
        spend.calls += 1
        spend.tokens_in += usage.tokens_in
        spend.tokens_out += usage.tokens_out
        if usage.cost is None:
            spend.unpriced_calls += 1
        else:
            spend.cost = (spend.cost or 0) + usage.cost
        commit.keep(self._latest, agent, spend)
        self._rates[model.provider, model.model] = (usage.cost or 0) / (usage.tokens_in + usage.tokens_out)

    def _expect(self, model: Model, characters: int) -> Usage:
        tokens = characters // CHARACTERS_A_TOKEN, model.max_tokens or _LONG_REPLY
        if model.price:
            return Usage(*tokens, model.price.of(*tokens))
        rate = self._rates.get((model.provider, model.model), _LARGE_MODELS_RATE)
        return Usage(*tokens, rate * sum(tokens))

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
