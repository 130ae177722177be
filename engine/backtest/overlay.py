"""A throwaway engine that takes a backtest's writes.

It is never started: it routes nothing, runs no source and has no HTTP client. A collection, or the notes, are copied
to it when they are first written to. Until then they are read where they are.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self, cast

from wakeful.engine.backtest.progress import OVERLAY_PREFIX
from wakeful.engine.commit import Commit
from wakeful.engine.insight.catalog import Catalog
from wakeful.engine.knowledge import Domains
from wakeful.engine.records import Collections
from wakeful.engine.roster import Member
from wakeful.engine.runtime import Engine
from wakeful.engine.settings import Settings
from wakeful.engine.work.outcomes import Halt
from wakeful.store import backtests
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


class _Rows(NamedTuple):
    model: type[Row]
    large_column: str
    where: backtests.Conditions = ()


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
        self._copying = asyncio.Lock()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._folder)
            self.store = Store(self.home.store, partial(OverlayCommit, self))
            stack.callback(self.store.close)
            self.submit(self._load).result()
            self._exit = stack.pop_all()
        return self

    async def copy_collection(self, name: str) -> None:
        def define(commit: Commit) -> None:
            if collection := self.live.service(Collections).by_name.get(name):
                commit.keep(self.service(Collections).by_name, name, commit.add(Collection(**vars(collection))))

        await self._copy(name, [_Rows(Record, "data", [Record.c.collection == name])], define)

    async def copy_notes(self) -> None:
        await self._copy(NOTES, [_Rows(Note, "text"), _Rows(Revision, "text")], self.service(Domains).load)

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
        roster.members = live.roster.members | {self._member.name: self._member}
        roster.limited, roster.domains = live.roster.limited, live.roster.domains
        roster.deleted = live.roster.deleted.copy()
        roster.limit(self._member.declared)
        for model in (Event, Record, Note, Revision):
            cast("OverlayCommit", commit).number_after(model, _ABOVE_ANY_COPY)

    def _adopt(self, commit: Commit, rows: Sequence[Row]) -> None:
        for row in rows:
            cast("OverlayCommit", commit).adopt(row)

    async def _copy(self, what: str, tables: Sequence[_Rows], then: Callable[[Commit], None]) -> None:
        def adopt(rows: Sequence[Row], commit: Commit) -> None:
            self._adopt(commit, rows)
            then(commit)

        async with self._copying:  # Steps that run side by side may want the same.
            if what not in self.copied and what not in self._too_large:
                if (rows := await asyncio.to_thread(self._read, tables)) is None:
                    self._too_large.add(what)
                else:
                    await self.write(partial(adopt, rows))
                    self.copied.add(what)
        if what in self._too_large:
            most = f"{MOST_COPIED:,} rows or {BYTES_AT_ONCE // 10**6} MB"
            raise Unknown(f"A backtest cannot copy {what}: there are more than {most}.")

    def _read(self, tables: Sequence[_Rows]) -> list[Row] | None:
        with self.live.store.reading() as reader:
            weights = [backtests.weight(reader, model.c[text], where) for model, text, where in tables]
            if any(rows > MOST_COPIED or characters > BYTES_AT_ONCE for rows, characters in weights):
                return None
            return [row for model, _, where in tables for row in reader.rows(model, *where)]
