"""Where users' code runs: on threads that the engine can give up on."""

import ctypes
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import TypeVar

V = TypeVar("V")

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


def _fulfil(future: Future[V], job: Callable[[], V]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)
