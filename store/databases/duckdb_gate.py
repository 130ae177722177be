"""Who is using a DuckDB file. It can be closed, to be opened again or replaced, only when nobody is."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_SHUT_OUT_SECONDS = 1
_LONGEST_READ_SECONDS = 5


class Gate:
    """A wait that runs out raises `TimeoutError`: a backup is one long read."""

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._inside: set[object] = set()
        self._is_shut = False

    @contextmanager
    def passing(self) -> Iterator[None]:
        with self._changed:
            while self._is_shut:
                self._changed.wait()
            self._inside.add(ticket := object())
        try:
            yield
        finally:
            with self._changed:
                self._inside.remove(ticket)
                self._changed.notify_all()

    def outlast(self, seconds: float = _LONGEST_READ_SECONDS) -> None:
        """Wait until all who are inside have left. Others may come in meanwhile."""
        with self._changed:
            earlier = self._inside.copy()
            if not self._changed.wait_for(lambda: earlier.isdisjoint(self._inside), seconds):
                raise TimeoutError("A long read is under way")

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_shut)
            self._is_shut = True
        try:
            self.outlast(_LONGEST_SHUT_OUT_SECONDS)
            yield
        finally:
            with self._changed:
                self._is_shut = False
                self._changed.notify_all()
