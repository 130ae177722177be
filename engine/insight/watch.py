"""Noticing that an agent has become unhealthy, or well again."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.insight import grid
from wakeful.engine.permissions import OWNER, actor_of
from wakeful.engine.service import Service
from wakeful.store.errors import StoreUnavailable
from wakeful.store.events import Event
from wakeful.store.health import Health
from wakeful.store.transaction import Key

STATUS_CHANGED = "agent.status_changed"
BAD = ("late", "looping", "failing", "over_budget")
WELL = ("waiting", "new", "healthy")

_BETWEEN_LOOKS = timedelta(seconds=20)
_PASS_WITH_TIME = ("late", "looping")


class HealthWatch(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._words = {each.agent: each.word for each in commit.rows(Health)}
        self._looked_at = commit.now
        self._roster_seen = self.engine.roster.version
        self._stirred = True
        """A word may have changed since the last look. An idle server reads nothing."""
        self._looking = asyncio.Lock()

    def hear(self, commit: Commit, events: Sequence[Event]) -> None:
        self._stirred = True

    def tick(self, commit: Commit) -> None:
        stirred = self._stirred or self._roster_seen != self.engine.roster.version
        if stirred and commit.now - self._looked_at >= _BETWEEN_LOOKS:
            commit.after_commit.append(self._begin)

    def _begin(self) -> None:
        self._stirred, self._looked_at, self._roster_seen = False, self.engine.clock(), self.engine.roster.version
        self.engine.spawn([self._look])

    async def _look(self) -> None:
        async with self._looking:
            settled = False
            with suppress(StoreUnavailable):
                rows = await asyncio.to_thread(self._read)
                # A pause tells of itself, and cures nothing: the word from before it stands.
                changed = [row for row in rows if row.health not in ("paused", self._words.get(row.name))]
                if changed or self._words.keys() - {row.name for row in rows}:
                    await self.engine.write(partial(self._record, changed), *(Key(Health, row.name) for row in changed))
                settled = not (self.engine.problem() or any(row.health in _PASS_WITH_TIME for row in rows))
            if not settled:
                self._stirred = True

    def _read(self) -> list[grid.GridRow]:
        with self.engine.store.reading() as reader:
            return grid.rows(self.engine, reader, OWNER)

    def _record(self, changed: list[grid.GridRow], commit: Commit) -> None:
        members = self.engine.roster.members
        for gone in self._words.keys() - members.keys():
            commit.delete(commit.need(Health, gone))
            commit.keep(self._words, gone, None)
        for row in (each for each in changed if each.name in members):
            last = commit.get(Health, row.name) or commit.add(Health(agent=row.name, word="new"))
            was, last.word = last.word, row.health
            commit.keep(self._words, row.name, last.word)
            if row.health in BAD or was in BAD:
                _publish(commit, row, was)


def _publish(commit: Commit, row: grid.GridRow, was: str) -> None:
    name, why = row.name, row.health_why
    body = journal.Body.of({"agent": name, "subscriber": None, "status": row.health, "was": was, "why": why})
    # The agent is the actor, as in its tasks' events, so that it is not woken by its own failing.
    journal.publish(commit, STATUS_CHANGED, body, source="engine", actor=actor_of(name), agent=name, detail=why)
