"""The server's end of a child process that holds a locked DuckDB."""

import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from wakeful.store.notebook.kinds import OUT_OF_MEMORY, BadCell

# C++ aborts where it cannot throw, and the system kills.
_FOR_WANT_OF_MEMORY = (OUT_OF_MEMORY, -signal.SIGABRT, -signal.SIGKILL)


class OutOfTime(Exception):
    pass


class OutOfMemory(Exception):
    pass


class Broken(Exception):
    """The child ended for another reason. This holds its exit status."""


class Child:
    def __init__(self, zone: str, megabytes: int) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", str(__package__), zone, str(megabytes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={},
            cwd="/",
            start_new_session=True,  # Ctrl-C is for the server, which then ends this.
        )
        self._expired = False

    def ask(self, seconds: float, method: str, *arguments: object) -> Any:
        """Call a method of `Locked`. After any error but a `BadCell`, the child is gone."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        deadline = threading.Timer(seconds, self._expire)
        deadline.start()
        try:
            with suppress(BrokenPipeError):
                pickle.dump((method, arguments), requests)
                requests.flush()
            line = replies.readline()
        finally:
            deadline.cancel()
        if self._expired:
            raise OutOfTime
        if not line.endswith(b"\n"):
            status = self._process.wait()
            raise OutOfMemory if status in _FOR_WANT_OF_MEMORY else Broken(status)
        if "error" in (reply := from_json(line)):
            raise BadCell(reply["error"])
        return reply["answer"]

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()

    def _expire(self) -> None:
        self._expired = True
        self._process.kill()
