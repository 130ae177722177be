"""What blocked tasks cost: the server at rest with none and with many, and an event that one of them waits for."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import cyclopts
import psutil

from benchmarks.harness import default_server, print_table
from support.waiting import eventually
from support.workflows import install, put

WORKFLOW = """
async def flow(wf):
    return (await wf.wait_for("app.paid", {"order": wf.event.data["order"]}, timeout="30d")).data
"""


def blocked(*, tasks: int = 10_000, seconds: int = 60):
    """Block workflows on one topic, each for its own order, and leave the server alone."""
    with default_server() as server:
        install(server, WORKFLOW)
        put(server.start(), concurrency=100)
        rows = [["none", *_costs(server, seconds)]]
        with ThreadPoolExecutor(32) as senders:
            list(senders.map(lambda order: server.publish(order=order), range(tasks)))
        eventually(lambda: not server.op("task/list", q="status != 'blocked'", limit=1)["items"], "the waits", 600)
        rows.append([f"{tasks:,}", *_costs(server, seconds)])
        server.stop()
        rows.append([f"{tasks:,}, after a restart", *_costs(server.start(), seconds)])
        server.publish("app.paid", order=tasks - 1)
        assert [task["result"] for task in server.settled_tasks("status != 'blocked'")] == [{"order": tasks - 1}]
    headings = ["blocked tasks", "share of one core", "resident memory", "publishing on their topic, p50"]
    print_table(f"At rest for {seconds} s.", headings, rows)


def _costs(server, seconds):
    publishing = []
    for _ in range(50):
        began = time.perf_counter()
        server.publish("app.paid", order="nobody's")
        publishing.append(time.perf_counter() - began)
    server.op("task/list", limit=1)  # So that no staged row is left to be moved while it is measured.
    process = psutil.Process(server.process.pid)
    share, memory = process.cpu_percent(seconds), process.memory_info().rss
    return f"{share:.1f}%", f"{memory / 10**6:.0f} MB", f"{1000 * median(publishing):.1f} ms"


if __name__ == "__main__":
    cyclopts.run(blocked)
