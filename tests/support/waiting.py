"""Waiting for another thread or process, without guessing how long it takes."""

import socket
import time
from contextlib import suppress
from functools import cache
from itertools import cycle

PATIENCE_SECONDS = 30
# Below those that the system hands out, or another test's connection could take one before it is used.
_PORTS = range(10_000, 32_000, 250)


def eventually(look, what="the condition", seconds=PATIENCE_SECONDS):
    """The first truthy result of `look()`."""
    began = time.monotonic()
    while not (found := look()):
        waited = time.monotonic() - began
        assert waited < seconds, f"Gave up waiting for {what}."
        time.sleep(min(0.02 + waited / 5, 0.25))  # Looking takes time from what is waited for.
    return found


def free_port():
    """One that no other test is given, in this process or another, while its server is starting or stopped."""
    _, ports = _own_ports()
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(ports))):
            return port


@cache
def _own_ports():
    """A block of ports is this process's for as long as it holds the first."""
    claim = socket.socket()
    for first in _PORTS:
        with suppress(OSError):
            claim.bind(("127.0.0.1", first))
            return claim, cycle(range(first + 1, first + _PORTS.step))
    raise AssertionError("Every block of ports is taken.")


def tasks_become(server, *statuses):
    """The tasks, oldest first, once they have just these statuses."""

    def look():
        tasks = server.all("task")
        return tuple(task["status"] for task in tasks) == statuses and tasks

    return eventually(look, f"the tasks to be {statuses}")
