"""Engines to kill, forked from a process that has done the importing, which takes far longer than a start."""

import multiprocessing
import os
import signal
import sys
import time
from datetime import timedelta

from support.waiting import PATIENCE_SECONDS
from wakeful.engine import faults
from wakeful.engine.runtime import Engine
from wakeful.engine.settings import Settings

_FORKS = multiprocessing.get_context("forkserver")
_MODEL_LIBRARIES = ["pydantic_ai.models.anthropic", "pydantic_ai.models.openai"]


def serve_until_a_step_is_saved(server, hours_later):
    """Run a stopped `InProcess` server's engine in another process, which then dies. Gives its exit code."""
    _FORKS.set_forkserver_preload(
        [*(name for name in sys.modules if name.startswith(("wakeful.engine", "wakeful.store"))), *_MODEL_LIBRARIES]
    )
    process = _FORKS.Process(target=_serve, args=(server.settings, server.clock() + timedelta(hours=hours_later)))
    process.start()
    process.join()
    return process.exitcode


def _serve(settings, now):
    faults.arm("step.saved", lambda: os.kill(os.getpid(), signal.SIGKILL))
    with Engine(Settings(**settings), lambda: now):
        time.sleep(PATIENCE_SECONDS)
