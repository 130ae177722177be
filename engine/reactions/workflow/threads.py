"""Where users' code runs: on threads that the engine can give up on.

A commit answers hundreds of steps at once, and a thread for each would spend more on being woken than on
its work. So one thread takes job after job, with another always on its way in case this one blocks.
"""

import ctypes
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

V = TypeVar("V")

Resume = Callable[[], None]
Stretches = Generator[Callable[[Resume], None], None, V]
"""Work that gives up its thread at each `yield`, with a function that is told how to resume it."""

_SECONDS_IDLE = 5
_INTERRUPTIONS = 20
_SECONDS_BETWEEN_INTERRUPTIONS = 1


class Abandoned(BaseException):
    """Raised in code that is still going when its run is over."""


class Job(Generic[V]):
    def __init__(self, stretches: Stretches[V]) -> None:
        self.done: Future[V] = Future()
        self.done.set_running_or_notify_cancel()
        self.thread: threading.Thread | None = None
        """The one that it is on just now."""
        self.is_abandoned = False
        """If so, `interrupt` may be aiming at its thread, which must take no other job."""
        self._stretches = stretches
        self._resume()

    def advance(self) -> None:
        self.thread = threading.current_thread()
        try:
            try:
                when_ready = next(self._stretches)
            finally:
                self.thread = None
        except StopIteration as end:
            self.done.set_result(end.value)
        except BaseException as error:
            self.done.set_exception(error)
        else:
            when_ready(self._resume)

    def _resume(self) -> None:
        _pool.submit(self)


class _Pool:
    """It grows as far as jobs block. Its threads are daemons, which never hold up the server's exit."""

    def __init__(self) -> None:
        self._changing = threading.Lock()
        self._jobs: deque[Job[Any]] = deque()
        self._idle: list[SimpleQueue[None]] = []
        self._one_is_coming = False

    def submit(self, job: Job[Any]) -> None:
        self._jobs.append(job)
        self._call_another()

    def _call_another(self) -> None:
        with self._changing:
            if self._one_is_coming or not self._jobs:
                return
            self._one_is_coming = True
            if self._idle:
                self._idle.pop().put(None)
                return
        try:
            threading.Thread(target=self._serve, name="wakeful-workflow", daemon=True).start()
        except RuntimeError:  # The system allows no more, so the job waits for one to come free.
            self._one_is_coming = False

    def _serve(self) -> None:
        with suppress(Abandoned):
            while self._work_through() and self._await_a_call():
                pass

    def _work_through(self) -> bool:
        """False if this thread must end."""
        self._one_is_coming = False
        while True:
            try:
                job = self._jobs.popleft()
            except IndexError:
                return True
            self._call_another()
            job.advance()
            if job.is_abandoned:
                return False

    def _await_a_call(self) -> bool:
        self._idle.append(call := SimpleQueue[None]())
        with suppress(Empty):
            call.get(timeout=_SECONDS_IDLE)
        with self._changing:
            if was_not_called := call in self._idle:
                self._idle.remove(call)
        return not was_not_called


_pool = _Pool()


def aside(work: Callable[[], V]) -> Job[V]:
    def whole() -> Stretches[V]:
        yield from ()
        return work()

    return Job(whole())


def interrupt(jobs: Callable[[], list[Job[Any]]]) -> None:
    """Raise `Abandoned` in those that do not end by themselves. One that is stuck in C sees it when it comes out."""

    def keep_trying() -> None:
        for _ in range(_INTERRUPTIONS):
            # First too, so that a thread that was in the engine's own code, perhaps holding a lock, has left it.
            time.sleep(_SECONDS_BETWEEN_INTERRUPTIONS)
            if not (left := [job for job in jobs() if not job.done.done()]):
                return
            for job in left:
                job.is_abandoned = True
                if thread := job.thread:
                    ident = ctypes.c_ulong(thread.ident or 0)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(Abandoned))

    threading.Thread(target=keep_trying, name="wakeful-interrupter", daemon=True).start()
