"""One node against three, on one PostgreSQL database: with slow tasks, and flat out."""

import sys
from contextlib import ExitStack, contextmanager
from statistics import median

import cyclopts

from benchmarks.harness import default_server, enter_the_race, print_table
from benchmarks.referee import FAULTS, Heat
from support import postgres
from support.cluster import cluster
from support.nodes import SECRET_KEY
from support.waiting import free_port

# How many nodes run, and how many of them are sent deliveries.
SHAPES = {"one node": (1, 1), "three, all sent to one": (3, 1), "three, spread": (3, 3)}
WARM_UP = 60


@contextmanager
def _ports_of_nodes(count, sink_port, *flags):
    with postgres.new_database() as url, ExitStack() as stack:
        servers = [stack.enter_context(default_server(url, *flags)) for _ in range(count)]
        for server in servers:
            server.start(WAKEFUL_SECRET_KEY=SECRET_KEY)
        enter_the_race(servers[0], sink_port)
        yield [server.port for server in servers]


def _heat(shape, events, delay, *flags):
    (running, addressed), sink_port = SHAPES[shape], free_port()
    with _ports_of_nodes(running, sink_port, *flags) as ports:
        Heat(ports, sink_port, WARM_UP).run()
        score = Heat(ports[:addressed], sink_port, events, delay=delay).run()
    print(f"{shape}: {score.actions_a_second:,.1f} a second", file=sys.stderr)
    return score


def _compare(caption, rounds, *heat):
    """Prints a table, and gives the number of deliveries that went wrong."""
    scores = {shape: [] for shape in SHAPES}
    for shape in [*SHAPES] * rounds:
        scores[shape].append(_heat(shape, *heat))
    speeds = {shape: [score.actions_a_second for score in found] for shape, found in scores.items()}
    faults = {shape: [sum(getattr(score, fault) for score in scores[shape]) for fault in FAULTS] for shape in SHAPES}
    print_table(
        f"{caption} Medians of {rounds} rounds.",
        ["nodes", "actions a second", "range", "ratio", *FAULTS],
        [
            [
                shape,
                f"{median(found):,.1f}",
                f"{min(found):,.1f} to {max(found):,.1f}",
                f"{median(found) / median(speeds['one node']):.2f}",
                *faults[shape],
            ]
            for shape, found in speeds.items()
        ],
    )
    return sum(map(sum, faults.values()))


def nodes(
    *,
    rounds: int = 3,
    slow_events: int = 600,
    seconds: float = 1,
    max_runs: int = 20,
    events: int = 5000,
    postgres_url: str | None = None,
):
    """Run the race's job on one node and on three, and print the medians. Exits 1 if any delivery went wrong.

    Parameters
    ----------
    slow_events
        Deliveries whose action takes `seconds`, on nodes that each run `max_runs` at once.
    events
        Deliveries whose action is answered at once, on default nodes.
    postgres_url
        A server on which the databases are made. Default: a throwaway one.
    """
    slow = f"{slow_events:,} tasks of {seconds:g} s, {max_runs} at once on each node."
    with ExitStack() as stack:
        postgres.SERVER = postgres_url or stack.enter_context(cluster()).url
        faults = _compare(slow, rounds, slow_events, seconds, "--max-runs", str(max_runs))
        print()
        faults += _compare(f"{events:,} deliveries, flat out.", rounds, events, 0)
    sys.exit(int(faults > 0))


if __name__ == "__main__":
    cyclopts.run(nodes)
