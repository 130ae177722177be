"""The event loop of one run of one workflow."""

import asyncio
import selectors
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from contextvars import Context
from typing import Any, TypeVar, TypeVarTuple
from weakref import WeakSet

from wakeful.engine.reactions.workflow.threads import Job, Resume, Stretches, aside

V = TypeVar("V")
Arguments = TypeVarTuple("Arguments")

MOST_HELPERS = 32

_BUSY_TURNS = 1000
_ROUNDS_OF_CANCELLING, _SECONDS_A_ROUND = 20, 0.05

_undying: list[asyncio.Task[Any]] = []
"""Tasks that would not be cancelled. Collecting one would run its code on whichever thread did so."""


class Loop(asyncio.SelectorEventLoop):
    """A loop that says when every task on it is blocked, and whose `to_thread` can be given up on."""

    def __init__(self, when_idle: Callable[[], bool]) -> None:
        """`when_idle` gives True if it has given the loop more to do."""
        self.helpers: set[Job[Any]] = set()
        self._watcher = _Watcher(when_idle, self.stop, self._open_self_pipe)
        self._places = asyncio.Semaphore(MOST_HELPERS)
        # `asyncio.all_tasks` would go through those of every loop in the process.
        self._tasks: WeakSet[asyncio.Task[Any]] = WeakSet()
        self._has_self_pipe = False
        super().__init__(self._watcher)
        self.set_debug(False)  # It would forbid `call_soon` from another thread.

    @property
    def is_expecting(self) -> bool:
        """Whether a timer, a socket or a thread may yet move one of its tasks on."""
        return bool(self.helpers) or self._watcher.is_expecting

    def look_again_within(self, seconds: float) -> None:
        self._watcher.longest = seconds

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:
        return self.adopt(super().create_task(coro, **options))

    def adopt(self, task: asyncio.Task[V]) -> asyncio.Task[V]:
        self._tasks.add(task)
        return task

    def call_soon_threadsafe(
        self, callback: Callable[[*Arguments], object], *args: *Arguments, context: Context | None = None
    ) -> asyncio.Handle:
        """Without a write to a socket, at which the writer would lose the GIL once for each step that it answers."""
        handle = self.call_soon(callback, *args, context=context)
        self._watcher.bell.ring()
        if self._watcher.is_polling:
            super().call_soon_threadsafe(lambda: None)
        return handle

    def run_in_stretches(self) -> Stretches[None]:
        """As `run_forever`, but with no thread for as long as only another thread can move it on."""
        watcher = self._watcher
        while True:
            watcher.may_park, watcher.has_parked = True, False
            try:
                self.run_forever()
            finally:
                watcher.may_park = False
            if not watcher.has_parked:
                return
            yield watcher.bell.on_ring

    def wind_up(self) -> None:
        """Unwind the tasks that are left, so that their `finally` blocks run here, and close."""
        try:
            for _ in range(_ROUNDS_OF_CANCELLING):
                if not (left := self._unfinished()):
                    break
                for task in left:
                    asyncio.Task.cancel(task)
                    task.add_done_callback(disregard)
                with suppress(SystemExit, KeyboardInterrupt):
                    self.run_until_complete(asyncio.wait(left, timeout=_SECONDS_A_ROUND))
            self.run_until_complete(self.shutdown_asyncgens())
        finally:
            _undying.extend(self._unfinished())
            self.close()

    def _make_self_pipe(self) -> None:
        """Put off until the loop first polls. Most never do, and each system call hands the GIL to another thread."""

    def _open_self_pipe(self) -> None:
        if not self._has_self_pipe:
            super()._make_self_pipe()  # type: ignore[misc]
            self._has_self_pipe = True

    def _close_self_pipe(self) -> None:
        if self._has_self_pipe:
            super()._close_self_pipe()  # type: ignore[misc]

    def _unfinished(self) -> list[asyncio.Task[Any]]:
        return [task for task in self._tasks if not task.done()]

    def run_in_executor(
        self, executor: Executor | None, func: Callable[[*Arguments], V], *args: *Arguments
    ) -> asyncio.Future[V]:
        if executor:
            return super().run_in_executor(executor, func, *args)
        return self.create_task(self._aside(lambda: func(*args)))

    async def _aside(self, work: Callable[[], V]) -> V:
        async with self._places:
            self.helpers.add(job := aside(work))
            try:
                return await asyncio.wrap_future(job.done)
            finally:
                if job.done.done():
                    self.helpers.discard(job)


class _Bell:
    """Any thread rings it. One loop waits for it, with a thread or without."""

    def __init__(self) -> None:
        self._changing = threading.Lock()
        self._is_rung = False
        self._resume: Resume | None = None

    def ring(self) -> None:
        with self._changing:
            resume, self._resume = self._resume, None
            self._is_rung = resume is None
        if resume:
            resume()

    def was_rung(self) -> bool:
        """Since this was last asked."""
        with self._changing:
            was_rung, self._is_rung = self._is_rung, False
        return was_rung

    def on_ring(self, resume: Resume) -> None:
        with self._changing:
            was_rung, self._is_rung = self._is_rung, False
            self._resume = None if was_rung else resume
        if was_rung:
            resume()


class _Watcher(selectors.PollSelector):
    """A loop asks its selector to wait only when it has nothing else to do."""

    def __init__(
        self, when_idle: Callable[[], bool], stop: Callable[[], None], before_polling: Callable[[], None]
    ) -> None:
        super().__init__()
        self.is_expecting = self.is_polling = self.may_park = self.has_parked = False
        self.bell = _Bell()
        self.longest: float | None = None
        self._when_idle, self._stop, self._before_polling = when_idle, stop, before_polling
        self._busy_turns = self._own_sockets = 0

    def select(self, timeout: float | None = None) -> list[tuple[Any, int]]:
        has_sockets = len(self.get_map()) > self._own_sockets
        self._busy_turns += 1
        # Code that polls with `sleep(0)` never leaves the loop idle.
        if timeout != 0 or self._busy_turns > _BUSY_TURNS:
            self.is_expecting, self.longest, self._busy_turns = has_sockets or timeout is not None, None, 0
            if self._when_idle():
                timeout = 0
            elif self.longest is not None:
                timeout = self.longest if timeout is None else min(timeout, self.longest)
        if timeout is None and self.may_park and not has_sockets:
            self.has_parked = True
            self._stop()
        elif has_sockets or timeout != 0:
            return self._poll(timeout)
        return []

    def _poll(self, timeout: float | None) -> list[tuple[Any, int]]:
        self._before_polling()
        self._own_sockets, self.is_polling = 1, True
        try:
            # Whoever rang before that did not know to write to the socket.
            return super().select(0 if self.bell.was_rung() else timeout)
        finally:
            self.is_polling = False


def disregard(task: asyncio.Task[Any]) -> None:
    """Keep asyncio from logging a task's exception."""
    if not task.cancelled():
        task.exception()
