"""How long ops take, on a small store and on one with a long history."""

import subprocess
import sys
import timeit
from functools import partial
from statistics import median

import cyclopts

from benchmarks import history
from benchmarks.harness import default_server, print_table
from support.agents import agent, publish

CALLS = [
    *((f"{noun}/list", {}) for noun in ("activity", "agent", "audit", "effect", "event", "signoff", "task", "topic")),
    ("task/list", {"limit": 1000}),
    ("task/list", {"q": "agent = 'agent-7' and title like 'Order 1%'"}),
    ("task/list", {"q": "status = 'failed'"}),
    ("signoff/list", {"q": "status = 'open'"}),
    ("activity/list", {"q": "task = 500"}),
    ("event/list", {"q": "topic like 'app.%' and data.order = 7"}),
    ("agent/get", {"name": "agent-7"}),
    ("task/get", {"id": "500"}),
    ("agent/grid", {}),
    ("agent/put", agent(publish(), {"topic": "app.>"}, name="saved", wired=False)),
    ("event/publish", {"topic": "app.unheard"}),
]


def ops(*, tasks: int = 1_000_000, repeats: int = 5):
    """Time each op over HTTP, on 1,000 tasks and then on `tasks`."""
    with default_server() as server:
        history.seed(server.start())
        small = _measure(server, repeats)
        server.stop()
        history.multiply(server.home, copies := tasks // history.SEED_TASKS)
        large = _measure(server.start(), repeats)
    print_table(
        f"Medians of {repeats} calls; the export is timed once.",
        ["call", f"{history.SEED_TASKS:,} tasks", f"{copies * history.SEED_TASKS:,} tasks"],
        [[call, small[call], large[call]] for call in small],
    )


def _measure(server, repeats):
    def timed(call):
        return f"{median(timeit.repeat(call, number=1, repeat=repeats)) * 1000:,.0f} ms"

    figures = {}
    for name, arguments in CALLS:
        label = " ".join([name, *(f"{key}: {arguments[key]}" for key in ("q", "limit") if key in arguments)])
        figures[f"`{label}`"] = timed(partial(server.op, name, **arguments))
    event = server.op("task/get", id="500")["event"]
    for name in ("event/get", "event/explain"):
        figures[f"`{name}`"] = timed(partial(server.op, name, id=event))
    command = [sys.executable, "-m", "wakeful", "op", "task/list", "--home", server.home]
    figures["`wakeful op task/list`"] = timed(partial(subprocess.run, command, check=True, capture_output=True))
    figures["CSV export"] = _export(server)
    return figures


def _export(server):
    began = timeit.default_timer()
    with server.http.stream(
        "GET", "/export/activity.csv?q=id<=1000000", headers={"Authorization": f"Bearer {server.token}"}
    ) as csv:
        lines = sum(chunk.count(b"\n") for chunk in csv.raise_for_status().iter_bytes())
    return f"{lines - 1:,} rows in {timeit.default_timer() - began:.1f} s"


if __name__ == "__main__":
    cyclopts.run(ops)
