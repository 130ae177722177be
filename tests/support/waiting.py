"""Waiting for another thread or process, without guessing how long it takes."""

import secrets
import socket
import time
from contextlib import suppress

PATIENCE_SECONDS = 30


def eventually(look, what="the condition", seconds=PATIENCE_SECONDS):
    """The first truthy result of `look()`."""
    began = time.monotonic()
    while not (found := look()):
        waited = time.monotonic() - began
        assert waited < seconds, f"Gave up waiting for {what}."
        time.sleep(min(0.02 + waited / 5, 0.25))  # Looking takes time from what is waited for.
    return found


def free_port():
    """Below those that the system hands out, or another test's connection could take it before it is used."""
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def tasks_become(server, *statuses):
    """The tasks, oldest first, once they have just these statuses."""

    def look():
        tasks = server.all("task")
        return tuple(task["status"] for task in tasks) == statuses and tasks

    return eventually(look, f"the tasks to be {statuses}")
