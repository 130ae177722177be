"""A throwaway engine that takes a backtest's writes.

It is never started: it routes nothing, runs no source and has no HTTP client. A collection, or the notes, are copied
to it when they are first written to. Until then they are read where they are.
"""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, cast

from wakeful.engine.backtest.progress import OVERLAY_PREFIX
from wakeful.engine.commit import Commit
from wakeful.engine.insight.catalog import Catalog
from wakeful.engine.knowledge import Domains
from wakeful.engine.records import Collections
from wakeful.engine.roster import Member
from wakeful.engine.runtime import Engine
from wakeful.engine.settings import Settings
from wakeful.engine.work.outcomes import Halt
from wakeful.store import backtests, knowledge
from wakeful.store.events import BYTES_AT_ONCE, Event
from wakeful.store.held import Batched
from wakeful.store.knowledge import Note, Revision
from wakeful.store.records import Collection, Record
from wakeful.store.rows import Row
from wakeful.store.store import Store
from wakeful.store.transaction import Key

MOST_COPIED = 200_000
NOTES = "the notes"

_ABOVE_ANY_COPY = 10**15


class Unknown(Halt):
    """What comes next depends on something that a backtest cannot know."""


class OverlayCommit(Commit, backtests.Copying):
    def settle(self) -> None:
        """What a backtest writes wakes nobody."""


class Overlay(Engine):
    def __init__(self, live: Engine, member: Member) -> None:
        self._folder = TemporaryDirectory(prefix=OVERLAY_PREFIX, dir=live.home.path)
        # `model_construct` reads no variables, which might name the real database.
        super().__init__(Settings.model_construct(home=Path(self._folder.name)), live.clock)
        self.live, self._member = live, member
        self.copied: set[str] = set()
        """Names of collections, and `NOTES`."""
        self._too_large: set[str] = set()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._folder)
            self.store = Store(self.home.store, partial(OverlayCommit, self))
            stack.callback(self.store.close)
            self.submit(self._load).result()
            self._exit = stack.pop_all()
        return self

    async def copy_collection(self, name: str) -> None:
        if name in self.copied:
            return
        rows = await self._read(name, Record, "data", Record.c.collection == name)
        collections = self.live.service(Collections)

        def copy(commit: Commit) -> None:
            if collection := collections.by_name.get(name):
                commit.keep(self.service(Collections).by_name, name, commit.add(Collection(**vars(collection))))
            self._adopt(commit, rows)

        await self.write(copy)
        self.copied.add(name)

    async def copy_notes(self) -> None:
        if NOTES in self.copied:
            return
        rows = [*await self._read(NOTES, Note, "text"), *await self._read(NOTES, Revision, "text")]

        def copy(commit: Commit) -> None:
            self._adopt(commit, rows)
            self.service(Domains).counts = knowledge.counts(commit)

        await self.write(copy)
        self.copied.add(NOTES)

    async def copy_batch(self, path: str, events: Sequence[Event]) -> None:
        def copy(commit: Commit) -> None:
            commit.load(Key(Event, each.id) for each in events)
            self._adopt(commit, [each for each in events if not commit.get(Event, each.id)])
            for each in events:
                commit.add(Batched(batch=path, first=events[0].id, event=each.id))

        await self.write(copy)

    def _load(self, commit: Commit) -> None:
        super()._load(commit)
        live, roster = self.live, self.roster
        self.masks, self.services[Catalog] = live.masks, live.service(Catalog)
        self.service(Collections).mounted = live.service(Collections).mounted.copy()
        roster.members, roster.limited = live.roster.members.copy(), live.roster.limited
        roster.members[self._member.name] = self._member
        roster.limit(self._member.name, self._member.declared.visible_to)
        for model in (Event, Record, Note, Revision):
            cast("OverlayCommit", commit).number_after(model, _ABOVE_ANY_COPY)

    def _adopt(self, commit: Commit, rows: Sequence[Row]) -> None:
        for row in rows:
            cast("OverlayCommit", commit).adopt(row)

    async def _read(self, what: str, model: type[Row], text: str, *where: Any) -> Sequence[Row]:
        def read() -> Sequence[Row]:
            with self.live.store.reading() as reader:
                rows, characters = backtests.weight(reader, model.c[text], where)
                if rows <= MOST_COPIED and characters <= BYTES_AT_ONCE:
                    return reader.rows(model, *where)
            self._too_large.add(what)
            return ()

        rows = () if what in self._too_large else await asyncio.to_thread(read)
        if what in self._too_large:
            most = f"{MOST_COPIED:,} rows or {BYTES_AT_ONCE // 10**6} MB"
            raise Unknown(f"A backtest cannot copy {what}: there are more than {most}.")
        return rows
