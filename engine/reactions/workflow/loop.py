"""The event loop of one run of one workflow."""

import asyncio
import selectors
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from contextvars import Context
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, TypeVarTuple
from weakref import WeakSet

from wakeful.engine.reactions.workflow.threads import Worker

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
        self.helpers: set[threading.Thread] = set()
        self._watcher = _Watcher(when_idle)
        self._places = asyncio.Semaphore(MOST_HELPERS)
        # `asyncio.all_tasks` would go through those of every loop in the process.
        self._tasks: WeakSet[asyncio.Task[Any]] = WeakSet()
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
        self._watcher.bell.put(None)
        if self._watcher.is_polling:
            super().call_soon_threadsafe(lambda: None)
        return handle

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

    def _unfinished(self) -> list[asyncio.Task[Any]]:
        return [task for task in self._tasks if not task.done()]

    def run_in_executor(
        self, executor: Executor | None, func: Callable[[*Arguments], V], *args: *Arguments
    ) -> asyncio.Future[V]:
        if executor:
            return super().run_in_executor(executor, func, *args)
        return self.create_task(self._aside(lambda: func(*args)))

    async def _aside(self, job: Callable[[], V]) -> V:
        async with self._places:
            worker = Worker()
            self.helpers.add(worker.thread)
            done = worker.do(job)
            worker.retire()
            try:
                return await asyncio.wrap_future(done)
            finally:
                if done.done():
                    self.helpers.discard(worker.thread)


class _Watcher(selectors.PollSelector):
    """A loop asks its selector to wait only when it has nothing else to do."""

    def __init__(self, when_idle: Callable[[], bool]) -> None:
        super().__init__()
        self.is_expecting = self.is_polling = False
        self.bell: SimpleQueue[None] = SimpleQueue()
        self.longest: float | None = None
        self._when_idle = when_idle
        self._busy_turns = 0

    def select(self, timeout: float | None = None) -> list[tuple[Any, int]]:
        has_sockets = len(self.get_map()) > 1  # One is the loop's own.
        self._busy_turns += 1
        # Code that polls with `sleep(0)` never leaves the loop idle.
        if timeout != 0 or self._busy_turns > _BUSY_TURNS:
            self.is_expecting, self.longest, self._busy_turns = has_sockets or timeout is not None, None, 0
            if self._when_idle():
                timeout = 0
            elif self.longest is not None:
                timeout = self.longest if timeout is None else min(timeout, self.longest)
        if has_sockets:
            return self._poll(timeout)
        if timeout != 0:
            with suppress(Empty):
                self.bell.get(timeout=timeout)
        return []

    def _poll(self, timeout: float | None) -> list[tuple[Any, int]]:
        self.is_polling = True
        try:
            # Whoever rang before that did not know to write to the socket.
            while not self.bell.empty():
                self.bell.get()
                timeout = 0
            return super().select(timeout)
        finally:
            self.is_polling = False


def disregard(task: asyncio.Task[Any]) -> None:
    """Keep asyncio from logging a task's exception."""
    if not task.cancelled():
        task.exception()
