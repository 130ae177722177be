"""Lookouts are the sources that go and look: polls and mailboxes. This keeps their schedules and their state.

Each look is a chore, named by its lookout's key.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

from wakeful.engine import journal, mirrors
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.lookout import Watching
from wakeful.engine.declarations.mailbox import Mailbox
from wakeful.engine.declarations.poll import Poll
from wakeful.engine.refusals import Conflict, Refusal, no_such
from wakeful.engine.service import Offered, Service
from wakeful.engine.sources.looks import Look, Superseded
from wakeful.engine.sources.mail import collecting
from wakeful.engine.sources.polls import sweeping
from wakeful.engine.sources.timetables import Timetable
from wakeful.engine.work.outcomes import Failed
from wakeful.store import lookouts
from wakeful.store.errors import StoreUnavailable
from wakeful.store.lookouts import Lookout
from wakeful.store.turns import News

# A look mostly waits, and one at a server that hangs waits long. Others must not queue behind a few of those.
LOOKS_AT_ONCE = 256

_FIRST_RETRY = timedelta(minutes=1)
_MOST_DOUBLINGS = 6
_SECONDS_BETWEEN_CLAIMS = 0.25

log = logging.getLogger(__name__)


class _Kind(NamedTuple):
    declared: type[Watching]
    offer: Callable[[Any], Offered]
    look: Callable[[Look, Any], Awaitable[None]]


_KINDS = {
    Poll.noun: _Kind(Poll, sweeping.offer, sweeping.sweep),
    Mailbox.noun: _Kind(Mailbox, collecting.offer, collecting.collect),
}


class _Elsewhere(Exception):
    """Another node is looking."""


class OpenLookout(NamedTuple):
    saved: Lookout
    declared: Watching

    @property
    def offered(self) -> Offered:
        return _KINDS[self.declared.noun].offer(self.declared)


class Lookouts(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._by_key: dict[str, OpenLookout] = {}
        self._looks: dict[str, asyncio.Task[None]] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._room = asyncio.Semaphore(LOOKS_AT_ONCE)
        # Its own, so that slow servers cannot take the threads that tasks need.
        self._threads = ThreadPoolExecutor(LOOKS_AT_ONCE, "wakeful-look")
        self._loop: Future[asyncio.AbstractEventLoop] = Future()
        self._stopped = False

    def load(self, commit: Commit) -> None:
        self.refresh(commit, News.of_everything())

    def refresh(self, commit: Commit, news: News) -> None:
        for key, saved in mirrors.changed(commit, news, Lookout, self._by_key).items():
            if saved:
                self._take_in(commit, saved)
            else:
                self._drop(commit, key)

    def topics(self) -> Iterator[Offered]:
        return (each.offered for each in self._by_key.copy().values())

    def tick(self, commit: Commit) -> None:
        # A look that could not write could not let go of its chore either.
        for key, turn in self._turns.copy().items():
            if not turn.locked():
                self.engine.chores.release(commit, key)
        if self._due(commit.now):
            commit.after_commit.append(self._nudge)

    async def run(self) -> None:
        self._loop.set_result(asyncio.get_running_loop())
        try:
            self._begin_due()
            await asyncio.Event().wait()
        finally:
            self._stopped = True
            for task in self._looks.values():
                task.cancel()
            await asyncio.gather(*self._looks.values(), return_exceptions=True)
            self._threads.shutdown(wait=False)

    def every(self, kind: type[Watching]) -> list[OpenLookout]:
        """Newest first."""
        found = [each for each in self._by_key.copy().values() if each.declared.noun == kind.noun]
        return sorted(found, key=lambda each: each.saved.saved_at)[::-1]

    def find(self, kind: type[Watching], name: str) -> OpenLookout | None:
        return self._by_key.get(kind.key_of(name))

    def named(self, kind: type[Watching], name: str) -> OpenLookout:
        if found := self.find(kind, name):
            return found
        raise no_such(kind.noun, name, (each.declared.name for each in self.every(kind)))

    def put(self, commit: Commit, declared: Watching, password: str | None = None) -> OpenLookout:
        """Save it, and look at once. It keeps what it has seen, unless it now watches something else."""
        key, document = declared.key_of(declared.name), declared.document()
        declared = declared.parse(document)  # What is stored must be readable at the next start.
        if (old := self._by_key.get(key)) and old.declared.watched != declared.watched:
            self.delete(commit, type(declared), declared.name)
        fresh: dict[str, Any] = {"declaration": document, "version": uuid4().hex, "saved_at": commit.now}
        saved = commit.get(Lookout, key) or commit.add(Lookout(key=key, **fresh))
        for name, value in fresh.items():
            setattr(saved, name, value)
        saved.sealed_password = self.engine.vault.seal(password, key) if password else None
        self._mask(commit, key, password)
        saved.next_at = max(commit.now, saved.held_until or commit.now)
        commit.keep(self._by_key, key, lookout := OpenLookout(saved, declared))
        commit.after_commit.append(self._nudge)
        return lookout

    def delete(self, commit: Commit, kind: type[Watching], name: str) -> None:
        key = self.named(kind, name).saved.key
        commit.delete(commit.need(Lookout, key))
        lookouts.forget(commit, key)
        self._drop(commit, key)

    def look_now(self, kind: type[Watching], name: str) -> OpenLookout:
        """Look, after any look that is under way, and wait. For any thread but the engine's."""
        saved = self.named(kind, name).saved
        if self._is_held(saved):
            raise Conflict(f'The {kind.noun} "{name}" is under a rate limit, and will look again at {saved.next_at}.')
        asyncio.run_coroutine_threadsafe(self._look_as_asked(saved.key), self._loop.result()).result()
        return self.named(kind, name)

    def _take_in(self, commit: Commit, saved: Lookout) -> None:
        key = saved.key
        if (old := self._by_key.get(key)) and old.saved.version == saved.version:
            self._remember(commit, saved)
        else:
            declared = _KINDS[key.partition(":")[0]].declared.parse(saved.declaration)
            commit.keep(self._by_key, key, OpenLookout(saved, declared))
            self._mask(commit, key, collecting.password_of(self.engine.vault, saved) if saved.sealed_password else None)
        self._set_alarm(commit, saved)

    def _drop(self, commit: Commit, key: str) -> None:
        commit.keep(self._by_key, key, None)
        self._mask(commit, key, None)
        commit.after_commit.append(partial(self.engine.alarms.follow, key, None))

    def _mask(self, commit: Commit, key: str, password: str | None) -> None:
        self.engine.masks.keep(commit, f"password of {key}", [password])

    def _due(self, now: datetime) -> list[str]:
        return [key for key in self._by_key.copy() if self._is_due_here(key, now)]

    def _is_due_here(self, key: str, now: datetime) -> bool:
        lookout = self._by_key.get(key)
        return bool(lookout and _is_due(lookout.saved, now)) and not self._is_elsewhere(key)

    def _is_elsewhere(self, key: str) -> bool:
        return self.engine.chores.holder(key) not in (None, self.engine.node.key)

    def _is_held(self, saved: Lookout) -> bool:
        return saved.held_until is not None and saved.held_until > self.engine.clock()

    def _nudge(self) -> None:
        if self._loop.done() and not self._stopped:
            self._loop.result().call_soon_threadsafe(self._begin_due)

    def _begin_due(self) -> None:
        for key in self._due(self.engine.clock()):
            if key not in self._looks and not self._stopped:
                self._looks[key] = asyncio.create_task(self._look_while_due(key))

    async def _look_while_due(self, key: str) -> None:
        try:
            # A store that cannot be written says so itself, and the next tick tries again.
            with suppress(StoreUnavailable, _Elsewhere):
                while self._is_due_here(key, self.engine.clock()):
                    await self._look(key)
        finally:
            del self._looks[key]

    async def _look_as_asked(self, key: str) -> None:
        while True:
            with suppress(_Elsewhere):
                return await self._look(key, asked=True)
            await asyncio.sleep(_SECONDS_BETWEEN_CLAIMS)

    async def _look(self, key: str, *, asked: bool = False) -> None:
        async with self._turns[key], self._room:
            try:
                if lookout := await self.engine.write(partial(self._claim, key, asked)):
                    look = Look(self.engine, lookout.saved, lookout.offered.topic, self._threads, self._remember)
                    failure = await _attempt(look, lookout.declared)
                    await self.engine.write(partial(self._finish, look, lookout.declared, failure))
            except Superseded:
                await self.engine.write(lambda commit: self.engine.chores.release(commit, key))

    def _claim(self, key: str, asked: bool, commit: Commit) -> OpenLookout | None:
        lookout = self._by_key.get(key)
        if not lookout or self._is_held(lookout.saved) or not (asked or _is_due(lookout.saved, commit.now)):
            return None
        if not self.engine.chores.claim(commit, key):
            raise _Elsewhere
        return lookout

    def _finish(self, look: Look, declared: Watching, failure: Failed | None, commit: Commit) -> None:
        """The schedule moves only now, so a look that a crash cut short is due again at the start."""
        saved, now = look.held(commit), commit.now
        times = [Timetable(declared.schedule, saved.saved_at).next_after(now)]
        if failure is None:
            saved.last_success_at, saved.failures = now, 0
        else:
            if not saved.failures or saved.last_error != failure.why:
                _note_failure(commit, saved.key, declared, failure.why)
            if failure.passing:
                times.append(look.held_until or now + _FIRST_RETRY * 2 ** min(saved.failures, _MOST_DOUBLINGS))
            saved.last_error, saved.last_error_at, saved.failures = failure.why, now, saved.failures + 1
        soonest = min(filter(None, times), default=None)
        saved.held_until, saved.next_at = look.held_until, soonest and max(soonest, look.held_until or now)
        self._set_alarm(commit, saved)
        self.engine.chores.release(commit, saved.key)

    def _remember(self, commit: Commit, saved: Lookout) -> None:
        commit.keep(self._by_key, saved.key, self._by_key[saved.key]._replace(saved=saved))

    def _set_alarm(self, commit: Commit, saved: Lookout) -> None:
        if saved.next_at:
            commit.after_commit.append(partial(self.engine.alarms.ring_at, saved.key, saved.next_at))


def _is_due(saved: Lookout, now: datetime) -> bool:
    return saved.next_at is not None and saved.next_at <= now


async def _attempt(look: Look, declared: Watching) -> Failed | None:
    try:
        await _KINDS[declared.noun].look(look, declared)
    except Failed as failure:
        return failure
    except Refusal as refusal:
        return Failed(refusal.message)
    except (Superseded, StoreUnavailable):
        raise
    except Exception as error:  # Whatever one server sends, the other lookouts go on.
        log.exception("%s could not look", look.lookout.key)
        return Failed(f"What came could not be read ({type(error).__name__}). The server's log has more.")
    return None


def _note_failure(commit: Commit, key: str, declared: Watching, why: str) -> None:
    topic, body = f"{declared.noun}.{declared.name}.failed", journal.Body.of({declared.noun: declared.name, "why": why})
    journal.note(commit, topic, body, source=key, actor=key, title=declared.name, detail=why)
