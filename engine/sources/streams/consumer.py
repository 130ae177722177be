"""This node's share of a stream's messages: pull, commit, and only then acknowledge."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from wakeful.engine.backups.restored import Restored
from wakeful.engine.commit import Commit
from wakeful.engine.refusals import Refusal
from wakeful.engine.sources.looks import Superseded
from wakeful.engine.sources.streams import messages
from wakeful.engine.sources.streams.stream import CONNECTING, OpenStream, Report
from wakeful.engine.work.outcomes import Failed
from wakeful.store.errors import StoreUnavailable
from wakeful.store.streams import SavedStream
from wakeful.store.tasks import Once
from wakeful.store.transaction import Key

if TYPE_CHECKING:
    from nats.aio.msg import Msg

    from wakeful.engine.runtime import Engine
    from wakeful.engine.sources.streams.jetstream import Connection

CHECK_SECONDS = 5

_FIRST_RETRY_SECONDS = 0.25
_LONGEST_RETRY_SECONDS = 10
# Longer than NATS waits to deliver a message again.
_BACKLOG_SHOWN_SECONDS = 60
# Times reach us rounded, and to read a message again costs nothing.
_OVERLAP = timedelta(seconds=1)
_HELD = Report("held", "This server was restored from a backup, and takes no message until it is resumed.")

log = logging.getLogger(__name__)


class Consumer:
    def __init__(self, engine: "Engine", stream: OpenStream, remember: Callable[[Commit, SavedStream], None]) -> None:
        self._engine, self._stream, self._remember = engine, stream, remember
        self._since = stream.saved.since
        self._reported = CONNECTING
        self._landmark: Msg.Metadata | None = None
        """A message that was stored here. Once all before it are acknowledged too, `since` moves up to it."""
        self._backlog, self._backlog_until = "", 0.0
        self._retry_seconds = _FIRST_RETRY_SECONDS

    async def run(self) -> None:
        """Until it is cancelled, or the stream is saved again or deleted."""
        try:
            while self._engine.service(Restored).unresumed:
                await self._report(_HELD)
                await asyncio.sleep(_FIRST_RETRY_SECONDS)
            while True:
                why = await self._attempt()
                _stop_if_cancelled()
                await self._report(self._reported._replace(state="failing", why=why, waiting=None))
                await asyncio.sleep(self._retry_seconds)
                self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
        except (Superseded, StoreUnavailable):  # `insist` gives up only when the server is stopping.
            return

    async def _attempt(self) -> str:
        """Work for as long as one connection lasts, and say what ended it."""
        try:
            async with self._stream.connected() as connection:
                await self._work(connection)
        except Failed as failure:
            return failure.why
        except Refusal as refusal:
            return refusal.message
        except (Superseded, StoreUnavailable):
            raise
        except Exception as error:  # Whatever one server sends, the other streams go on.
            log.exception("%s could not be read", self._stream.source)
            return f"What came could not be read ({type(error).__name__}). The server's log has more."

    async def _work(self, connection: "Connection") -> NoReturn:
        consumer = self._stream.saved.consumer
        while True:
            if not consumer:
                await self._report(Report("healthy", "It is connected.", None, connection.duplicate_seconds))
                await asyncio.sleep(CHECK_SECONDS)
            else:
                await self._listen(connection, consumer)
            _stop_if_cancelled()
            self._retry_seconds = _FIRST_RETRY_SECONDS
            await connection.describe()

    async def _listen(self, connection: "Connection", consumer: str) -> None:
        """Until it is time to check again."""
        # The consumer of a restored server has gone on since the backup, so under a new owner it is wound back.
        found = await connection.attach(consumer, self._engine.vault.installation, self._since)
        if self._landmark and found.ack_floor and found.ack_floor.stream_seq >= self._landmark.sequence.stream:
            await self._engine.insist(partial(self._advance, self._landmark.timestamp - _OVERLAP))
            self._landmark = None
        waiting = (found.num_pending or 0) + (found.num_ack_pending or 0)
        report = Report("healthy", "It is connected, and listening.", waiting, connection.duplicate_seconds)
        if found.num_ack_pending and time.monotonic() < self._backlog_until:
            report = report._replace(state="backlogged", why=f"Messages are waiting in NATS. {self._backlog}")
        # A server that lets it attach may yet refuse to deliver.
        if self._reported.state != "failing":
            await self._report(report)
        until = time.monotonic() + CHECK_SECONDS
        while time.monotonic() < until:
            _stop_if_cancelled()
            await self._take(await connection.pull(consumer))
            await self._report(report)

    async def _take(self, pulled: Sequence["Msg"]) -> None:
        if not pulled:
            return
        arrivals = [messages.read(self._stream, each, self._engine.settings.max_body) for each in pulled]
        waiting = await self._engine.insist(partial(self._store, arrivals), *(Key(Once, each.key) for each in arrivals))
        for message, arrival in zip(pulled, arrivals, strict=True):
            if why := waiting.get(arrival.key):
                self._backlog, self._backlog_until = why, time.monotonic() + _BACKLOG_SHOWN_SECONDS
            else:
                await message.ack()
                self._landmark = self._landmark or message.metadata

    async def _report(self, report: Report) -> None:
        if report != self._reported:
            await self._engine.insist(partial(self._save_report, report))
            self._reported = report

    def _store(self, arrivals: Sequence[messages.Arrival], commit: Commit) -> dict[str, str]:
        return messages.store(commit, self._held(commit), self._stream.source, arrivals)

    def _advance(self, since: datetime, commit: Commit) -> None:
        saved = self._held(commit)
        saved.since = max(since, saved.since or since)
        commit.after_commit.append(partial(setattr, self, "_since", saved.since))

    def _save_report(self, report: Report, commit: Commit) -> None:
        saved, own, alive = self._held(commit), self._engine.node.key, self._engine.lease.nodes
        if report.state == "failing" and report._asdict() not in saved.reports.values():
            messages.note_failure(commit, saved.name, self._stream.source, report.why)
        others = {key: each for key, each in saved.reports.items() if key in alive and key != own}
        saved.reports = others | {own: report._asdict()}

    def _held(self, commit: Commit) -> SavedStream:
        """The stream's row, to change, if this connection may still write."""
        saved = commit.get(SavedStream, self._stream.saved.name)
        if saved is None or saved.version != self._stream.saved.version:
            raise Superseded
        self._remember(commit, saved)
        return saved


def _stop_if_cancelled() -> None:
    """nats-py swallows a cancellation that meets a flush or a closing connection."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
