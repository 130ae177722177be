"""The streams that are set up. Every node keeps a connection to each, and NATS shares the messages among them."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

from wakeful.engine import mirrors
from wakeful.engine.backups.restored import Restored
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.stream import Stream
from wakeful.engine.refusals import no_such
from wakeful.engine.service import Offered, Service
from wakeful.engine.sources.streams import messages
from wakeful.engine.sources.streams.consumer import Consumer
from wakeful.engine.sources.streams.stream import OpenStream
from wakeful.store.streams import SavedStream
from wakeful.store.turns import News

log = logging.getLogger(__name__)


class Streams(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.by_name: dict[str, OpenStream] = {}
        self._committed: dict[str, OpenStream] = {}
        """By version. `by_name` may hold what is about to be undone."""
        self._nudge: Callable[[], object] | None = None

    def load(self, commit: Commit) -> None:
        self._take_in(commit, {each.name: each for each in commit.rows(SavedStream)})

    def refresh(self, commit: Commit, news: News) -> None:
        self._take_in(commit, mirrors.changed(commit, news, SavedStream, self.by_name))

    def topics(self) -> Iterator[Offered]:
        for declared in (each.declared for each in self.by_name.copy().values() if each.declared.listen):
            yield Offered(declared.topics, f"A message in the NATS stream {declared.stream}.", messages.SCHEMA)

    async def run(self) -> None:
        changed, running = asyncio.Event(), dict[str, tuple[OpenStream, asyncio.Task[None]]]()
        self._nudge = partial(asyncio.get_running_loop().call_soon_threadsafe, changed.set)
        try:
            async with asyncio.TaskGroup() as group:
                while True:
                    changed.clear()
                    wanted = self._committed
                    for version in running.keys() - wanted.keys():
                        group.create_task(self._retire(*running.pop(version)))
                    for version in wanted.keys() - running.keys():
                        consumer = Consumer(self.engine, wanted[version], self._remember)
                        running[version] = wanted[version], group.create_task(consumer.run())
                    await changed.wait()
        finally:
            self._nudge = None

    def named(self, name: str) -> OpenStream:
        if found := self.by_name.get(name):
            return found
        raise no_such("stream", name, self.by_name.copy())

    def put(self, commit: Commit, declared: Stream, password: str | None) -> OpenStream:
        """It keeps its place in the stream, unless it now watches something else."""
        name, old = declared.name, self.by_name.get(declared.name)
        fresh: dict[str, Any] = {
            "declaration": declared.document(),
            "version": uuid4().hex,
            "saved_at": commit.now,
            "reports": {},
        }
        saved = commit.get(SavedStream, name) or commit.add(SavedStream(name=name, **fresh))
        for column, value in fresh.items():
            setattr(saved, column, value)
        saved.sealed_password = self.engine.vault.seal(password, _label(name)) if password else None
        if not old or old.declared.watched != declared.watched:
            # Two servers that shared a name, such as a trial and the real one, would take each other's messages.
            saved.consumer = f"wakeful-{name}-{saved.version[:8]}" if declared.listen else None
            saved.since = None if declared.backfill else commit.now
        self._take_in(commit, {name: saved})
        return self.by_name[name]

    def delete(self, commit: Commit, name: str) -> None:
        commit.delete(commit.need(SavedStream, self.named(name).saved.name))
        self._take_in(commit, {name: None})

    def _take_in(self, commit: Commit, rows: Mapping[str, SavedStream | None]) -> None:
        for name, saved in rows.items():
            if saved and (old := self.by_name.get(name)) and old.saved.version == saved.version:
                self._remember(commit, saved)
                continue
            sealed = saved.sealed_password if saved else None
            password = self.engine.vault.open(sealed, _label(name)) if sealed else None
            self.engine.masks.keep(commit, f"password of stream:{name}", [password])
            stream = OpenStream(saved, Stream.parse(saved.declaration), password) if saved else None
            commit.keep(self.by_name, name, stream)
            commit.after_commit.append(self._announce)

    def _remember(self, commit: Commit, saved: SavedStream) -> None:
        commit.keep(self.by_name, saved.name, replace(self.by_name[saved.name], saved=saved))

    def _announce(self) -> None:
        self._committed = {each.saved.version: each for each in self.by_name.values()}
        if nudge := self._nudge:
            with suppress(RuntimeError):  # The loop has just closed.
                nudge()

    async def _retire(self, stream: OpenStream, work: asyncio.Task[None]) -> None:
        """A consumer that nobody reads would make some kinds of stream keep their messages for ever."""
        work.cancel()
        await asyncio.wait([work])
        consumer, in_use = stream.saved.consumer, {each.saved.consumer for each in self._committed.values()}
        if not consumer or consumer in in_use or self.engine.service(Restored).unresumed:
            return
        try:
            async with stream.connected() as connection:
                await connection.remove(consumer)
        except Exception as failure:  # The other streams go on.
            log.warning("The consumer %s could not be removed from %s: %r", consumer, stream.declared.stream, failure)


def _label(name: str) -> str:
    return f"stream/{name}"
