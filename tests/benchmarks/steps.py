"""Ten-step work: how long one task takes, and how many workflows end in a second beside DBOS."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from importlib.metadata import version
from statistics import median

import cyclopts

from benchmarks.harness import default_server, print_table
from support import postgres
from support.agents import agent
from support.cluster import cluster
from support.workflows import install, put

STEPS = 10
AT_ONCE = 1000

WORKFLOW = f"""
def add_one(n):
    return n + 1
async def flow(wf):
    n = 0
    for _ in range({STEPS}):
        n = await wf.step("add", add_one, n)
    return n
"""


def steps(*, rounds: int = 3, workflows: int = 1000, singles: int = 50, postgres_url: str | None = None):
    """Time single tasks, and then race each engine in turn. Both commit every step before the next starts.

    Parameters
    ----------
    workflows
        How many are run flat out in each round.
    singles
        How many tasks are timed one at a time.
    postgres_url
        A server on which DBOS's databases are made. Default: a throwaway one.
    """
    rates = {f"Wakeful {version('wakeful')} on DuckDB": [], f"DBOS {version('dbos')} on PostgreSQL": []}
    ours, theirs = rates.values()
    with ExitStack() as stack:
        postgres.SERVER = postgres_url or stack.enter_context(cluster()).url
        for _ in range(rounds):
            ours.append(_wakeful_rate(workflows))
            theirs.append(_dbos_rate(workflows))
    print_table(
        f"Medians of {rounds} rounds of {workflows:,} workflows of {STEPS} steps.",
        ["engine", "workflows a second", "range", "ratio to DBOS"],
        [
            [name, f"{median(each):.0f}", f"{min(each):.0f} to {max(each):.0f}", f"{median(each) / median(theirs):.2f}"]
            for name, each in rates.items()
        ],
    )
    print()
    print_table(
        f"{singles} tasks of {STEPS} steps in a row, one task at a time, from its event to its end.",
        ["reaction", "p50", "slowest"],
        [[name, f"{median(each):.0f} ms", f"{max(each):.0f} ms"] for name, each in _latencies(singles).items()],
    )


def _latencies(count):
    pipeline = {
        f"s{n}": {
            "op": "record/put",
            "args": {"collection": "counts", "id": f"s{n}", "data": {"event": "{{ event.id }}"}},
            "needs": [f"s{n - 1}"] if n else [],
        }
        for n in range(STEPS)
    }
    with default_server() as server:
        install(server, WORKFLOW)
        server.start().op("agent/put", **agent({"pipeline": pipeline}, {"topic": "app.pipeline"}, name="pipeline"))
        put(server, trigger={"topic": "app.workflow"}, name="workflow")
        for name in ("pipeline", "workflow") * count:
            server.publish(f"app.{name}")
            time.sleep(0.2)  # Asking whether it has ended would slow it.
        tasks = server.settled_tasks()
    assert [task["status"] for task in tasks] == ["done"] * 2 * count
    return {
        name: [1000 * _seconds(task["created_at"], task["finished_at"]) for task in tasks if task["agent"] == name]
        for name in ("pipeline", "workflow")
    }


def _wakeful_rate(count):
    """Each workflow is started by a request of its own, as the peer's are by a call."""
    with default_server() as server:
        install(server, WORKFLOW)
        put(server.start(), concurrency=AT_ONCE)
        with ThreadPoolExecutor(32) as senders:
            list(senders.map(lambda _: server.publish(), range(count)))
        while server.op("task/list", q="finished_at is null", limit=1)["items"]:
            time.sleep(0.5)
        tasks = server.all("task")
    assert [task["result"] for task in tasks] == [STEPS] * count
    return count / max(_seconds(tasks[0]["created_at"], task["finished_at"]) for task in tasks)


def _dbos_rate(count):
    with postgres.new_database() as url:
        command = [sys.executable, "-m", "benchmarks.steps_peer", url, str(count), str(STEPS)]
        return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()[-1])


def _seconds(start, end):
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


if __name__ == "__main__":
    cyclopts.run(steps)
