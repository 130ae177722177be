"""One stream as it is held in memory: how to reach it, and how it is doing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal, NamedTuple

from wakeful.engine.declarations.stream import Stream
from wakeful.engine.refusals import Conflict
from wakeful.store.streams import SavedStream

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine
    from wakeful.engine.sources.streams.jetstream import Connection

State = Literal["connecting", "healthy", "degraded", "backlogged", "failing", "held"]

_LOSS_SHOWN_FOR = timedelta(minutes=10)


class Report(NamedTuple):
    """What one node last found."""

    state: State
    why: str
    waiting: int | None = None
    """Messages that NATS holds for it."""
    duplicate_seconds: float = 0


CONNECTING = Report("connecting", "No node has reached it yet.")


class Stored(NamedTuple):
    sequence: int
    duplicate: bool


class Refused(NamedTuple):
    why: str


class MayHaveArrived(NamedTuple):
    why: str


@dataclass(frozen=True)
class OpenStream:
    saved: SavedStream
    declared: Stream
    password: str | None = field(repr=False)

    @property
    def source(self) -> str:
        return f"stream:{self.declared.name}"

    @property
    def duplicate_window(self) -> timedelta:
        """How long it remembers a message's id, as last seen. Zero if that is not known."""
        known = (Report(**each).duplicate_seconds for each in self.saved.reports.values())
        return timedelta(seconds=min(filter(None, known), default=0))

    @asynccontextmanager
    async def connected(self) -> AsyncIterator["Connection"]:
        require_the_client()
        jetstream = await asyncio.to_thread(import_module, "wakeful.engine.sources.streams.jetstream")
        async with jetstream.Connection(self.declared, self.password).opened() as connection:
            yield connection

    def condition(self, engine: "Engine") -> Report:
        """What the live nodes have found, together. What a node said before it stopped counts for nothing."""
        saved, nodes = self.saved, {engine.node.key: engine.node, **engine.lease.nodes}
        reports = {key: Report(**report) for key, report in saved.reports.items() if key in nodes}
        failing = [key for key, report in reports.items() if report.state == "failing"]
        working = [report for report in reports.values() if report.state != "failing"]
        if not working:
            return reports[failing[0]] if failing else CONNECTING
        found = next((each for each in working if each.state == "backlogged"), working[-1])
        if saved.last_loss_at and engine.clock() - saved.last_loss_at < _LOSS_SHOWN_FOR:
            return found._replace(state="failing", why=str(saved.last_loss))
        if failing and found.state == "healthy":
            why = f'The node "{nodes[failing[0]].name}" cannot use it, but others can. {reports[failing[0]].why}'
            return found._replace(state="degraded", why=why)
        return found


def require_the_client() -> None:
    if not find_spec("nats"):
        raise Conflict("NATS needs nats-py. Install Wakeful with its `nats` extra, on every node.")
