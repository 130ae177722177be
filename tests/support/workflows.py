"""Running a few lines of workflow code."""

from textwrap import dedent

from support.agents import agent
from support.packages import write

# `trace` leaves a line in a file, which outlasts a reload and a kill.
PRELUDE = """\
import asyncio, pathlib, sys, time
from wakeful.workflow import StepFailed, TryAgain
def trace(word): return print(word, file=pathlib.Path(TRACE).open("a"), flush=True) or word
"""


def install(server, code, package="shop"):
    """Its first line is line 4."""
    prelude = PRELUDE.replace("TRACE", repr(str(server.home / "trace")))
    write(server.home / "packages" / package, {"workflows.py": prelude + dedent(code).lstrip("\n")})
    if (server.home / "owner.token").exists():  # A server that has yet to start applies it then.
        server.op("package/update", name=package)


def put(server, function="flow", trigger=None, *, given=None, package="shop", **declared):
    do = {"workflow": f"{package}/workflows.py:{function}", "input": given or {}}
    return server.op("agent/put", **agent(do, trigger, **{"permissions": ["*"], **declared}))


def start(server, code, **declared):
    """The task, once it has gone as far as it can."""
    install(server, code)
    put(server, **declared)
    server.publish()
    return last_task(server)


def last_task(server):
    return server.op("task/get", id=server.settled_tasks()[-1]["id"])


def traced(server):
    file = server.home / "trace"
    return file.read_text().split() if file.exists() else []
