"""An engine in a process of its own that dies at a fault point. It is forked, so a test can afford many."""

import multiprocessing
import os
import signal
import time

from support.waiting import PATIENCE_SECONDS
from wakeful.engine import faults
from wakeful.engine.ops.registry import named, ops
from wakeful.engine.permissions import OWNER
from wakeful.engine.runtime import Engine
from wakeful.engine.settings import Settings

ops()  # Once, before any fork.

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload([__name__])


def run_until_killed(home, database_url, point, *calls):
    """Start an engine, make the calls, each an op and its arguments, and wait for the kill -9."""
    process = _forks.Process(target=_live, args=(home, database_url, point, calls))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL, f"It never reached {point}."


def _live(home, database_url, point, calls):
    faults.arm(point, lambda: os.kill(os.getpid(), signal.SIGKILL))
    with Engine(Settings(home=home, database_url=database_url)) as engine:
        for op, arguments in calls:
            named(op).call(engine, OWNER, arguments)
        time.sleep(PATIENCE_SECONDS)
