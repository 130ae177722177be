"""Servers to kill and freeze, forked from a process that has done the importing, which takes longer than a start."""

import gc
import multiprocessing
import os
import signal
from contextlib import suppress
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

import httpx
import psutil

from support.servers import Driver, InProcess
from support.waiting import PATIENCE_SECONDS, eventually
from wakeful.engine.ops.registry import ops
from wakeful.engine.runtime import wall_clock

_LOADED_ON_FIRST_USE = [
    "alembic.command",
    "duckdb_sqlalchemy.alembic_impl",
    "pydantic_ai.models.anthropic",
    "pydantic_ai.models.openai",
    "sqlalchemy.dialects.postgresql",
    "uvicorn.protocols.http.auto",
    "uvicorn.protocols.websockets.websockets_sansio_impl",
    "wakeful.store.databases.duckdb",
    "wakeful.store.databases.postgres",
]

ops()  # Once, before any fork.


@cache
def _forks():
    # Each fork would otherwise import pytest again, as its main module.
    forkserver.set_forkserver_preload([__name__, "pytest", *_LOADED_ON_FIRST_USE])
    with patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):
        forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


class Forked(Driver):
    """An `InProcess` server in a process of its own. A tampering is a function of that server, called there."""

    def __init__(self, home, database_url=None, clock=wall_clock, **settings):
        self._server = InProcess(home, database_url, **settings)
        self._server.clock = clock
        self.home, self.log, self.process = home, home.with_suffix(".log"), None
        self.http = httpx.Client(base_url=self._server.url, trust_env=False, verify=False, timeout=PATIENCE_SECONDS)

    def launch(self, *tamperings):
        """Tamper with it and start it, without waiting."""
        self._pipe, its_end = _forks().Pipe()
        process = _forks().Process(target=_live, args=(self._server, self.log, tamperings, its_end), daemon=True)
        with its_end:
            process.start()
        self.process = process
        return self

    def comes_up(self):
        """False if it ends first."""
        assert self._pipe.poll(3 * PATIENCE_SECONDS), f"It did not start. {self.log.read_text()}"
        with suppress(EOFError):
            return self._pipe.recv()
        self.process.join()
        return False

    def start(self, *tamperings):
        assert self.launch(*tamperings).comes_up(), self.log.read_text()
        return self

    def tamper(self, tampering):
        self._pipe.send(tampering)

    def freeze(self):
        os.kill(self.process.pid, signal.SIGSTOP)

    def thaw(self):
        os.kill(self.process.pid, signal.SIGCONT)

    def await_freezing(self):
        eventually(lambda: psutil.Process(self.process.pid).status() == psutil.STATUS_STOPPED, "it to freeze")

    def await_death(self):
        self.process.join(PATIENCE_SECONDS)
        assert self.process.exitcode == -signal.SIGKILL, f"It was not killed. {self.log.read_text()}"

    def stop(self):
        """In good order: its runs finish first."""
        self._pipe.close()
        self.process.join(PATIENCE_SECONDS)
        assert self.process.exitcode == 0, self.log.read_text()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.join()


def _live(server, log, tamperings, pipe):
    gc.freeze()
    with log.open("a") as file:
        os.dup2(file.fileno(), 2)
    for tampering in tamperings:
        tampering(server)
    server.start()
    pipe.send(True)
    with suppress(EOFError):
        while True:
            pipe.recv()(server)
    server.stop()
