"""The mounting side: reading a partner's collection, and following its changes.

A portion of changes commits together with its cursor, so whichever server dies, none is missed or doubled.
Following a mount is a chore.
"""

import asyncio
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.records import Collections, offered_by, topics_of
from wakeful.engine.refusals import Conflict, Refusal, no_such
from wakeful.engine.routing.topics import overlap
from wakeful.engine.service import Offered, Service
from wakeful.engine.sources.partners.messages import Changes
from wakeful.engine.sources.partners.partner import Partner, Revoked
from wakeful.store.errors import StoreUnavailable
from wakeful.store.partners import Mount, MountState, source_of

V = TypeVar("V")

# Under the second for which an idle connection is kept.
_SECONDS_BETWEEN_LOOKS: dict[MountState, float] = {"ok": 0.75, "unreachable": 2, "revoked": 60}


class Mounts(Service):
    mirrors = (Mount,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.partners: dict[str, Partner] = {}
        self._loop: Future[asyncio.AbstractEventLoop] = Future()
        self._changed = asyncio.Event()

    def load(self, commit: Commit) -> None:
        mounts = {saved.name: saved for saved in commit.rows(Mount)}
        for name in self.partners.keys() - mounts.keys():
            self._replace(commit, name, None)
        for name, saved in mounts.items():
            key, old = self.engine.vault.open(saved.sealed_key, source_of(name)), self.partners.get(name)
            if not old or (old.url, old.key) != (saved.url, key):
                self._replace(commit, name, Partner(self.engine, name, saved.url, key))

    @property
    def by_name(self) -> dict[str, Mount]:
        return self.engine.service(Collections).mounted

    def start(self, asking: Coroutine[Any, Any, V]) -> Future[V]:
        """Ask a partner, from any thread."""
        return asyncio.run_coroutine_threadsafe(asking, self._loop.result())

    def require_free(self, name: str) -> None:
        if name in self.engine.service(Collections).by_name:
            raise Conflict(f'There is already a collection "{name}" here. Mount it under another name.')

    def put(self, commit: Commit, partner: Partner, cursor: str) -> Mount:
        """Changes come from `cursor` on. A mount that only has a new key, or a new address, keeps its place."""
        name, now = partner.name, commit.now
        self.require_free(name)
        saved = commit.get(Mount, name) or commit.add(Mount(name=name, created_at=now))
        old = self.partners.get(name)
        if not (old and (old.url == partner.url or old.key == partner.key)):
            saved.cursor = cursor
        saved.url, saved.sealed_key = partner.url, self.engine.vault.seal(partner.key, source_of(name))
        saved.state, saved.why, saved.since = "ok", None, now
        commit.keep(self.by_name, name, saved)
        self._replace(commit, name, partner)
        return saved

    def delete(self, commit: Commit, name: str) -> None:
        if name not in self.partners:
            raise no_such("mount", name, self.partners)
        commit.delete(commit.need(Mount, name))
        commit.keep(self.by_name, name, None)
        self._replace(commit, name, None)

    def review(self, agent: Agent) -> Iterator[str]:
        """What is wrong with each mount that the agent listens to."""
        for mount in self.by_name.copy().values():
            triggers = (each.trigger for each in agent.subscribers)
            patterns = (each.unless.topic if each.unless else each.topic for each in triggers)
            if mount.why and any(overlap(one, other) for one in patterns if one for other in topics_of(mount.name)):
                yield mount.why

    def topics(self) -> Iterator[Offered]:
        for name in self.partners.copy():
            yield from offered_by(name)

    async def run(self) -> None:
        self._loop.set_result(asyncio.get_running_loop())
        following: dict[Partner, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                wanted = set(self.partners.copy().values())
                for partner in following.keys() - wanted:
                    following.pop(partner).cancel()
                following |= {each: group.create_task(self._follow(each)) for each in wanted - following.keys()}
                await self._changed.wait()
                self._changed.clear()

    def _replace(self, commit: Commit, name: str, partner: Partner | None) -> None:
        for afterwards in (commit.after_commit, commit.after_rollback):
            afterwards.append(self._nudge)
        commit.keep(self.partners, name, partner)
        self.engine.masks.keep(commit, f"key of mount {name}", [partner.key] if partner else [])

    def _nudge(self) -> None:
        if self._loop.done():
            self._loop.result().call_soon_threadsafe(self._changed.set)

    async def _follow(self, partner: Partner) -> None:
        chores, chore = self.engine.chores, source_of(partner.name)
        while True:
            pause = _SECONDS_BETWEEN_LOOKS["unreachable"]
            with suppress(StoreUnavailable):  # The cursor has not moved, so the same changes are asked for again.
                if chores.holder(chore) is None:
                    await self.engine.write(lambda commit: chores.claim(commit, chore))
                if chores.holds(chore) and (saved := self.by_name.get(partner.name)):
                    pause = await self._look(partner, saved)
            await asyncio.sleep(pause)

    async def _look(self, partner: Partner, saved: Mount) -> float:
        """Gives the seconds until the next look."""
        after = saved.cursor
        try:
            portion = await partner.changes(after)
        except Refusal as refusal:
            state: MountState = "revoked" if isinstance(refusal, Revoked) else "unreachable"
            if (saved.state, saved.why) != (state, why := self.engine.masks.hide(refusal.message)):
                await self.engine.write(partial(self._note_state, partner, state, why))
            return _SECONDS_BETWEEN_LOOKS[state]
        if portion.cursor != after or saved.state != "ok":
            await self.engine.write(partial(self._accept, partner, after, portion))
        return 0 if portion.more and portion.changes and portion.cursor != after else _SECONDS_BETWEEN_LOOKS["ok"]

    def _note_state(self, partner: Partner, state: MountState, why: str | None, commit: Commit) -> Mount | None:
        """The mount, unless it has been replaced or deleted meanwhile, or another node now follows it."""
        if self.partners.get(partner.name) is not partner or not self.engine.chores.holds(source_of(partner.name)):
            return None
        saved = commit.need(Mount, partner.name)
        saved.state, saved.why, saved.since = state, why, saved.since if saved.state == state else commit.now
        commit.keep(self.by_name, saved.name, saved)
        return saved

    def _accept(self, partner: Partner, after: str, portion: Changes, commit: Commit) -> None:
        saved = self._note_state(partner, "ok", None, commit)
        if saved is None or saved.cursor != after or portion.cursor == after:
            return
        saved.cursor, source = portion.cursor, source_of(saved.name)
        for each in portion.changes:
            before = each.before and self.engine.masks.hide(partner.signed(each.before))
            journal.publish(
                commit,
                f"record.{saved.name}.{each.change}",
                journal.Body.of(partner.signed(each.record)),
                source=source,
                actor=source,
                title=each.record["id"],
                body_before=journal.Body.of(before).compressed if before else None,
            )
