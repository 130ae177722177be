"""Where users' code runs: on threads that the engine can give up on, each run with a loop of its own."""

import asyncio
import ctypes
import selectors
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar, TypeVarTuple

V = TypeVar("V")
Arguments = TypeVarTuple("Arguments")

_BUSY_TURNS = 1000
_INTERRUPTIONS = 20
_SECONDS_BETWEEN_INTERRUPTIONS = 1


class Abandoned(BaseException):
    """Raised in code that is still going when its run is over."""


class Worker:
    """A thread that does one job after another. As a daemon, it never holds up the server's exit."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self.thread = threading.Thread(target=self._serve, name="wakeful-workflow", daemon=True)
        self.thread.start()

    def do(self, job: Callable[[], V]) -> Future[V]:
        future: Future[V] = Future()
        self._jobs.put(lambda: _fulfil(future, job))
        return future

    def retire(self) -> None:
        """End the thread, once its job is done."""
        self._jobs.put(None)

    def _serve(self) -> None:
        with suppress(Abandoned):
            while job := self._jobs.get():
                job()
                del job  # Or an idle thread would hold its last run in memory.


def interrupt(threads: Callable[[], list[threading.Thread]]) -> None:
    """Raise `Abandoned` in those that do not end by themselves. One that is stuck in C sees it when it comes out."""

    def keep_trying() -> None:
        for _ in range(_INTERRUPTIONS):
            # First too, so that a thread that was in the engine's own code, perhaps holding a lock, has left it.
            time.sleep(_SECONDS_BETWEEN_INTERRUPTIONS)
            if not (alive := [each for each in threads() if each.is_alive()]):
                return
            for each in alive:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(each.ident or 0), ctypes.py_object(Abandoned))

    threading.Thread(target=keep_trying, name="wakeful-interrupter", daemon=True).start()


class Loop(asyncio.SelectorEventLoop):
    """A loop that says when every task on it is blocked, and whose `to_thread` can be given up on."""

    def __init__(self, when_idle: Callable[[], bool]) -> None:
        """`when_idle` gives True if it has given the loop more to do."""
        self.helpers: set[threading.Thread] = set()
        self._watcher = _Watcher(when_idle)
        self._places = asyncio.Semaphore(32)
        super().__init__(self._watcher)

    @property
    def is_expecting(self) -> bool:
        """Whether a timer, a socket or a thread may yet move one of its tasks on."""
        return bool(self.helpers) or self._watcher.is_expecting

    def look_again_within(self, seconds: float) -> None:
        self._watcher.longest = seconds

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
        self.is_expecting = False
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
        # A system call lets go of the GIL, and on a busy server getting it back costs more than a step does.
        return super().select(timeout) if timeout != 0 or has_sockets else []


def _fulfil(future: Future[V], job: Callable[[], V]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)
