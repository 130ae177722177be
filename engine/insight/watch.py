"""Noticing that an agent has become unhealthy, or well again. It is a chore, so that two views cannot take turns."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial

from wakeful.engine import journal
from wakeful.engine.alarms import PULSE_SECONDS
from wakeful.engine.commit import Commit
from wakeful.engine.insight import grid
from wakeful.engine.insight.cells import READING
from wakeful.engine.insight.silence import hour_of
from wakeful.engine.insight.troubles import sources_of, troubles
from wakeful.engine.permissions import OWNER, actor_of
from wakeful.engine.service import Service
from wakeful.store.errors import StoreUnavailable
from wakeful.store.events import Event
from wakeful.store.health import Health
from wakeful.store.transaction import Key
from wakeful.store.turns import News

STATUS_CHANGED = "agent.status_changed"
BAD = ("no_node", "late", "looping", "failing", "silent", "backlogged", "over_budget")
WELL = ("waiting", "new", "healthy")

_CHORE = "health"
# Just under the pulse, so that one which comes a moment early is not passed over.
_BETWEEN_LOOKS = timedelta(seconds=PULSE_SECONDS - 1)
_PASS_WITH_TIME = ("late", "looping")
_NO_NEWS = {("new", "healthy"), ("new", "new"), ("new", "unwired")}
"""A new agent's first run, and its being saved, tell of themselves."""


class HealthWatch(Service):
    mirrors = (Health,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._looked_at = commit.now
        self._seen: object = None
        self._stirred = True
        """A word may have changed since the last look. An idle server reads nothing."""
        self._looking = asyncio.Lock()

    def load(self, commit: Commit) -> None:
        self._words = {each.agent: each.word for each in commit.rows(Health)}

    def refresh(self, commit: Commit, news: News) -> None:
        super().refresh(commit, news)
        if news.touches(Event):
            self._stirred = True

    def hear(self, commit: Commit, events: Sequence[Event]) -> None:
        self._stirred = True

    def tick(self, commit: Commit) -> None:
        if commit.now - self._looked_at < _BETWEEN_LOOKS or not self.engine.chores.claim(commit, _CHORE):
            return
        # These change a word with no event. Silence is judged by the hour.
        engine = self.engine
        sources = list(troubles(engine)), sources_of(engine)
        unheard = engine.roster.version, hour_of(commit.now), sources, set(engine.lease.nodes)
        if self._stirred or unheard != self._seen:
            commit.after_commit.append(partial(self._begin, unheard))

    def _begin(self, seen: object) -> None:
        self._stirred, self._looked_at, self._seen = False, self.engine.clock(), seen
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
                settled = not (self.engine.problem() or self.engine.service(grid.Grid).busy or any(map(_passes, rows)))
            if not settled:
                self._stirred = True

    def _read(self) -> list[grid.GridRow]:
        with self.engine.store.reading() as reader:
            return grid.rows(self.engine, reader, OWNER)

    def _record(self, changed: list[grid.GridRow], commit: Commit) -> None:
        if not self.engine.chores.holds(_CHORE):
            self._stirred = True
            return
        members = self.engine.roster.members
        for gone in self._words.keys() - members.keys():
            commit.delete(commit.need(Health, gone))
            commit.keep(self._words, gone, None)
        for row in (each for each in changed if each.name in members and each.health != self._words.get(each.name)):
            last = commit.get(Health, row.name) or commit.add(Health(agent=row.name, word="new"))
            was, last.word = last.word, row.health
            commit.keep(self._words, row.name, last.word)
            if (was, row.health) not in _NO_NEWS:
                _publish(commit, row, was)


def _passes(row: grid.GridRow) -> bool:
    return row.health in _PASS_WITH_TIME or row.last_activity == READING


def _publish(commit: Commit, row: grid.GridRow, was: str) -> None:
    name, why = row.name, row.health_why
    body = journal.Body.of({"agent": name, "subscriber": None, "status": row.health, "was": was, "why": why})
    # The agent is the actor, as in its tasks' events, so that it is not woken by its own failing.
    journal.publish(commit, STATUS_CHANGED, body, source="engine", actor=actor_of(name), agent=name, detail=why)
