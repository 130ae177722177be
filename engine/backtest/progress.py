"""Backtests take turns, and say how far they have got."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, Semaphore
from typing import TYPE_CHECKING, Literal

from wakeful.engine.commit import Commit
from wakeful.engine.refusals import Conflict, Unavailable
from wakeful.engine.service import Service

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

Stage = Literal["routing", "running"]

OVERLAY_PREFIX = ".backtest-overlay-"

_MOST_IN_LINE = 3


class Progress:
    def __init__(self, engine: "Engine", actor: str) -> None:
        self._engine, self.actor = engine, actor
        self.begin("routing", 0, 0)

    def begin(self, stage: Stage, total: int, seconds: float) -> None:
        self.stage, self.done, self.total = stage, 0, total
        self._deadline = time.monotonic() + seconds

    def seconds_left(self) -> float:
        """For this stage. Refuses to go on if the server is stopping."""
        if not self._engine.dispatcher.open:
            raise Unavailable("The server is stopping. Run the backtest again once it is back.")
        return self._deadline - time.monotonic()


class Backtests(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._turn, self._places = Lock(), Semaphore(_MOST_IN_LINE)
        self.current: Progress | None = None
        for left_by_a_crash in self.engine.home.path.glob(f"{OVERLAY_PREFIX}*"):
            shutil.rmtree(left_by_a_crash, ignore_errors=True)

    @contextmanager
    def turn(self, actor: str) -> Iterator[Progress]:
        """One runs at a time, so that the limits on one are limits on memory. Each that waits holds a thread."""
        if not self._places.acquire(blocking=False):
            raise Conflict(f"{_MOST_IN_LINE} backtests are already running or waiting. Try again in a minute.")
        with self._turn:
            self.current = Progress(self.engine, actor)
            try:
                yield self.current
            finally:
                self.current = None
                self._places.release()
