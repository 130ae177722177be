"""One look by a poll or a mailbox. Events, what has been seen and the bookmark commit together."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, TypeVarTuple

from wakeful.engine import journal
from wakeful.engine.backups.restored import Restored
from wakeful.engine.commit import Commit
from wakeful.engine.work.outcomes import Failed
from wakeful.store.lookouts import Bookmark, Lookout, Seen
from wakeful.store.rows import digest
from wakeful.store.transaction import Key

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

V = TypeVar("V")
Arguments = TypeVarTuple("Arguments")

Place = dict[str, Any]

PARSING_SECONDS = 60

_SIGHTINGS_A_COMMIT = 500


class Superseded(Exception):
    """During the look, the lookout was saved again or deleted, or this node was given up for dead."""


class Sighting(NamedTuple):
    id: str
    fingerprint: str = ""
    """If it differs from the last one with this id, the thing has changed."""
    data: dict[str, Any] | None = None
    """Its event's data. With none, it is only remembered."""
    data_if_changed: dict[str, Any] | None = None
    left_out: bool = False


@dataclass
class Look:
    engine: "Engine"
    lookout: Lookout
    """As it was when the look began."""
    topic: str
    threads: Executor
    remember: Callable[[Commit, Lookout], None]
    held_until: datetime | None = None
    """Set by a look that meets a rate limit."""

    async def blocking(self, work: Callable[[*Arguments], V], *arguments: *Arguments) -> V:
        return await asyncio.get_running_loop().run_in_executor(self.threads, work, *arguments)

    async def parsing(self, work: Callable[[*Arguments], V], *arguments: *Arguments) -> V:
        try:
            return await asyncio.wait_for(self.blocking(work, *arguments), PARSING_SECONDS)
        except TimeoutError:
            raise Failed(f"What came was too tangled to read in {PARSING_SECONDS} seconds.") from None

    async def place(self) -> Place:
        """Where the last look left its bookmark."""
        bookmark = await self.engine.write(lambda commit: commit.get(Bookmark, self.lookout.key))
        return bookmark.place if bookmark else {}

    async def unseen(self, ids: Sequence[str]) -> set[str]:
        def find(commit: Commit) -> set[str]:
            return {each for each in ids if not commit.get(Seen, self._key(each))}

        return await self.engine.write(find, *(Key(Seen, self._key(each)) for each in ids))

    async def keep(self, sightings: Sequence[Sighting], place: Place) -> None:
        """Make an event of each thing that is new or changed, and with the last of them move the bookmark."""
        for start in range(0, len(sightings) or 1, _SIGHTINGS_A_COMMIT):
            end = start + _SIGHTINGS_A_COMMIT
            some = {self._key(each.id): each for each in sightings[start:end]}
            store = partial(self._store, some, place if end >= len(sightings) else None)
            await self.engine.write(store, *(Key(Seen, key) for key in some))

    def held(self, commit: Commit) -> Lookout:
        """The lookout's row, to change, if this look may still write."""
        lookout = commit.get(Lookout, self.lookout.key)
        if lookout is None or lookout.version != self.lookout.version or not self.engine.chores.holds(lookout.key):
            raise Superseded
        self.remember(commit, lookout)
        return lookout

    def _store(self, sightings: dict[str, Sighting], place: Place | None, commit: Commit) -> None:
        lookout, events = self.held(commit), []
        for key, sighting in sightings.items():
            if (seen := commit.get(Seen, key)) is None:
                commit.add(Seen(key=key, lookout=lookout.key, fingerprint=sighting.fingerprint))
                data = sighting.data
            elif seen.fingerprint != sighting.fingerprint:
                seen.fingerprint, data = sighting.fingerprint, sighting.data_if_changed
            else:
                continue
            if sighting.left_out:
                lookout.left_out += 1
            elif data is not None:
                lookout.events += 1
                body = journal.Body.of(data)
                events.append(journal.publish(commit, self.topic, body, source=lookout.key, actor=lookout.key))
        if events and (since := lookout.last_success_at):
            self.engine.service(Restored).note_finds(commit, events[0].id, events[-1].id, since=since)
        if place is not None:
            bookmark = commit.get(Bookmark, lookout.key) or commit.add(Bookmark(key=lookout.key, place=place))
            if bookmark.place != place:
                bookmark.place = place

    def _key(self, id_: str) -> str:
        return digest(self.lookout.key, id_)
