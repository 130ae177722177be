"""The engine as one node among others: what it tells them, and what it does when they write or leave."""

import shutil
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from wakeful.engine.commit import Commit
from wakeful.engine.work import endings

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


class Peers:
    """It holds the node's lease, whose thread calls `report`, `on_news` and `on_departure`."""

    def __init__(self, engine: "Engine") -> None:
        self.node = engine.node
        self._engine = engine
        self._departures = self._departures_met = 0

    def report(self) -> dict[str, Any]:
        engine = self._engine
        report = {
            "runs": engine.dispatcher.runs_here,
            "max_runs": engine.settings.max_runs,
            "problem": engine.problem() if engine.has_started else None,  # Its first beat comes before its thread.
            "clock": time.time(),
        }
        with suppress(OSError):
            disk = shutil.disk_usage(engine.home.path)
            report |= {"free_bytes": disk.free, "disk_bytes": disk.total}
        return report

    def on_news(self) -> None:
        if self._engine.dispatcher.open:
            self._engine.store.writer.hear_news()

    def on_departure(self) -> None:
        self._departures += 1
        if self._engine.dispatcher.open:
            self._engine.ring()

    @property
    def have_left_work(self) -> bool:
        engine = self._engine
        # A node can take work, and die, without having been seen to come.
        unseen = (engine.dispatcher.nodes_at_work | engine.chores.nodes_at_work) - engine.lease.nodes.keys()
        return bool(unseen) or self._departures != self._departures_met

    def take_over(self, commit: Commit) -> None:
        """Pick up what nodes that are gone have left."""
        commit.after_commit.append(partial(setattr, self, "_departures_met", self._departures))
        endings.recover(commit)
        for service in self._engine.services.values():
            service.take_over(commit)
