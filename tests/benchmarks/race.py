"""The race from webhook to action, against DBOS and Huey. docs/figures.md has the method."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from statistics import median
from typing import Annotated, Literal

import cyclopts

from benchmarks.harness import default_server, enter_the_race, print_table, scratch
from benchmarks.referee import FAULTS, Heat
from support import postgres
from support.agents import publish
from support.cluster import cluster
from support.nodes import SECRET_KEY
from support.ports import listens
from support.waiting import eventually, free_port

PACE = 20
PEERS = ("dbos", "huey")

Engines = Annotated[
    tuple[Literal["wakeful", "postgres", "crowded", "dbos", "huey"], ...], cyclopts.Parameter(consume_multiple=True)
]


@contextmanager
def wakeful(sink_port, database_url=None, other_agents=0):
    with default_server(database_url) as server:
        enter_the_race(server.start(WAKEFUL_SECRET_KEY=SECRET_KEY), sink_port)
        for number in range(other_agents):
            server.op("agent/put", **_bystander(number))
        yield server.port


@contextmanager
def wakeful_on_postgres(sink_port):
    with postgres.new_database() as url, wakeful(sink_port, url) as port:
        yield port


def _bystander(number):
    """An agent with ten subscribers, whose topics come near the race's own and never match."""
    topics = [
        f"hook.github.issues.kind{number}",
        f"hook.github.event{number}.*",
        f"hook.*.push{number}",
        f"app.a{number}.>",
    ]
    topics += [
        "hook.github.issues.closed",
        "hook.github.pull_request.*",
        "hook.stripe.>",
        "task.failed",
        "*.*.*.error",
        "app.>",
    ]
    subscribers = [{"name": f"s{at}", "trigger": {"topic": topic}, "do": publish()} for at, topic in enumerate(topics)]
    return {"name": f"bystander-{number}", "subscribers": subscribers}


@contextmanager
def dbos(sink_port):
    with postgres.new_database() as url, _peer("dbos", sink_port, url) as port:
        yield port


@contextmanager
def huey(sink_port):
    with scratch() as folder, _peer("huey", sink_port, folder / "huey.sqlite") as port:
        yield port


@contextmanager
def _peer(name, sink_port, database):
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.peers", name, str(port), str(sink_port), database]
    # In a group of its own, since Huey forks a worker.
    with subprocess.Popen(command, process_group=0, stdout=sys.stderr) as process:
        try:
            eventually(lambda: listens(port) or process.poll() is not None, f"{name} to start", 90)
            yield port
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


ENGINES = {
    "wakeful": (wakeful, "Wakeful {} on DuckDB"),
    "postgres": (wakeful_on_postgres, "Wakeful {} on PostgreSQL"),
    "crowded": (partial(wakeful, other_agents=1000), "Wakeful {}, with 10,000 other subscribers"),
    "dbos": (dbos, "DBOS {} on PostgreSQL"),
    "huey": (huey, "Huey {} on SQLite"),
}


def race(
    *,
    engines: Engines = tuple(ENGINES),
    rounds: int = 3,
    events: int = 5000,
    paced_events: int = 200,
    postgres_url: str | None = None,
):
    """Race each engine in turn, and print the medians. Exits 1 if any delivery went wrong.

    Parameters
    ----------
    events
        Deliveries sent flat out in each round.
    paced_events
        Deliveries sent at 20 a second in each round, before those.
    postgres_url
        A server on which the databases are made. Default: a throwaway one.
    """
    labels = {name: ENGINES[name][1].format(version(name if name in PEERS else "wakeful")) for name in engines}
    paced, flat_out = {name: [] for name in engines}, {name: [] for name in engines}
    with ExitStack() as stack:
        if {"dbos", "postgres"} & {*engines}:
            postgres.SERVER = postgres_url or stack.enter_context(cluster()).url
        for name in engines * rounds:
            sink_port = free_port()
            with ENGINES[name][0](sink_port) as port:
                paced[name].append(Heat([port], sink_port, paced_events, PACE).run())
                flat_out[name].append(Heat([port], sink_port, events).run())
            print(f"{name}: {flat_out[name][-1].actions_a_second:,.0f} a second", file=sys.stderr)

    speeds = {name: [score.actions_a_second for score in flat_out[name]] for name in engines}
    faults = {
        name: [sum(getattr(score, fault) for score in paced[name] + flat_out[name]) for fault in FAULTS]
        for name in engines
    }
    baseline = "dbos" if "dbos" in engines else engines[0]
    print_table(
        f"Medians of {rounds} rounds of {events:,} deliveries.",
        ["engine", "actions a second", "range", f"ratio to {baseline}", f"p50 at {PACE} a second", *FAULTS],
        [
            [
                labels[name],
                f"{median(speeds[name]):,.0f}",
                f"{min(speeds[name]):,.0f} to {max(speeds[name]):,.0f}",
                f"{median(speeds[name]) / median(speeds[baseline]):.2f}",
                f"{median(score.p50_ms for score in paced[name]):.1f} ms",
                *faults[name],
            ]
            for name in engines
        ],
    )
    sys.exit(int(any(map(any, faults.values()))))


if __name__ == "__main__":
    cyclopts.run(race)
