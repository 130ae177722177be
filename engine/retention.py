"""Retention: the owner's age, and the sweep that deletes finished history past it."""

import asyncio
import logging
import threading
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from pydantic import TypeAdapter

from wakeful.engine.alarms import PULSE_SECONDS
from wakeful.engine.backups.restored import Restored
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.values import Duration, spell
from wakeful.engine.needs import needs
from wakeful.engine.service import Service
from wakeful.store import expired, history, sweeping
from wakeful.store.errors import StoreUnavailable
from wakeful.store.expired import ONLY, Policy
from wakeful.store.history import Rule
from wakeful.store.reader import Reader
from wakeful.store.sweeping import Stretch

_DURATION = TypeAdapter[timedelta](Duration)
_CHORE = "retention"
_SWEEPS_AN_AGE = 10
_LONGEST_REST = timedelta(minutes=10)
# Just under a whole number of pulses, so that one which comes a moment early is not passed over.
_SHORTEST_REST = timedelta(seconds=PULSE_SECONDS - 1)
_BETWEEN_RECLAIMS = timedelta(seconds=3 * PULSE_SECONDS - 1)

log = logging.getLogger(__name__)


class Retention(Service):
    """Readers find the stretches that hold history. The writer judges each again as it deletes, so none is stale."""

    mirrors = (Policy,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.is_sweeping = False
        self.problem: str | None = None
        """Why this node's last sweep failed, if it did."""
        self.age: timedelta | None = None
        self._swept_at: datetime | None = None
        self._reclaimed_at: datetime | None = None
        self._owes_space = True  # The last server may have stopped between deleting and reclaiming.
        self._stopping = threading.Event()

    def load(self, commit: Commit) -> None:
        self.age = _age_in(commit)

    def put(self, commit: Commit, age: timedelta | None) -> None:
        (commit.get(Policy, ONLY) or commit.add(Policy(name=ONLY))).age = spell(age) if age else None
        commit.after_commit.append(partial(self._start_over, age))

    def tick(self, commit: Commit) -> None:
        if self.age and _has_passed(self._swept_at, _rest_for(self.age), commit.now):
            commit.after_commit.append(self._begin)

    async def run(self) -> None:
        try:
            await asyncio.Future()
        finally:
            self._stopping.set()

    def _start_over(self, age: timedelta | None) -> None:
        self.age, self._swept_at, self._reclaimed_at, self.problem = age, None, None, None
        self._begin()

    def _begin(self) -> None:
        # An old backup may have been restored for the sake of its history.
        if self.age and not self.is_sweeping and not self.engine.service(Restored).unresumed:
            self.is_sweeping, self._swept_at = True, self.engine.clock()
            self.engine.spawn([self._sweep])

    async def _sweep(self) -> None:
        try:
            for number in range(len(history.TABLES)):
                await self._sweep_table(number)
            await self._reclaim()
            self.problem = None
        except _CalledOff:
            pass
        except Exception as error:  # It must not look fine.
            why = error if isinstance(error, StoreUnavailable) else "The server's log has more."
            self.problem = f"The last sweep failed, and the next will try again. {why}"
            log.exception("The sweep failed")
        finally:
            await self._end()

    async def _sweep_table(self, number: int) -> None:
        after = 0
        while found := await asyncio.to_thread(self._find, number, after):
            # Before it is known to have: a commit that seems to fail may have happened.
            self._owes_space = True
            await self.engine.write(partial(self._delete, number, found))
            after = found.last

    def _find(self, number: int, after: int) -> Stretch | None:
        while True:
            with self.engine.store.reading() as reader:
                _, rule = self._rule(reader, number)
                stretch = sweeping.next_stretch(reader, rule, after)
                if stretch is None or sweeping.has_history(reader, rule, stretch):
                    return stretch
            after = stretch.last

    def _delete(self, number: int, stretch: Stretch, commit: Commit) -> None:
        before, rule = self._rule(commit, number)
        if not self.engine.chores.claim(commit, _CHORE):
            raise _CalledOff
        sweeping.delete(commit, rule, stretch, before)

    def _rule(self, reader: Reader, number: int) -> tuple[datetime, Rule]:
        if self._stopping.is_set() or not (age := _age_in(reader)):
            raise _CalledOff
        before = self.engine.clock() - age
        return before, history.rules(reader.database, needs(self.engine, reader, before))[number]

    async def _reclaim(self) -> None:
        now = self.engine.clock()
        if self._owes_space and _has_passed(self._reclaimed_at, _BETWEEN_RECLAIMS, now):
            self._reclaimed_at, database = now, self.engine.store.database
            self._owes_space = not await asyncio.to_thread(database.reclaim, history.TABLES, self._stopping)

    async def _end(self) -> None:
        try:
            if self.engine.chores.holds(_CHORE):
                with suppress(StoreUnavailable):
                    await self.engine.insist(lambda commit: self.engine.chores.release(commit, _CHORE))
        finally:
            self.is_sweeping = False


class _CalledOff(Exception):
    """The age has been taken away, the server is stopping, or another node is sweeping."""


def _age_in(reader: Reader) -> timedelta | None:
    age = expired.policy(reader).age
    return _DURATION.validate_python(age) if age else None


def _rest_for(age: timedelta) -> timedelta:
    return min(max(age / _SWEEPS_AN_AGE, _SHORTEST_REST), _LONGEST_REST)


def _has_passed(since: datetime | None, length: timedelta, now: datetime) -> bool:
    return since is None or not since <= now < since + length
