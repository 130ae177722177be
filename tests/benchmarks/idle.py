"""What a server costs while nothing is due and no browser is open, and how soon it is ready."""

import time
from datetime import UTC, datetime, timedelta

import cyclopts
import psutil

from benchmarks.harness import default_server, print_table
from support.agents import agent, publish


def idle(*, agents: int = 50, seconds: int = 60):
    """Start a server with daily agents, leave it alone, and print what it used."""
    hours_away = datetime.now(UTC) + timedelta(hours=12)
    with default_server() as server:
        first_start = _seconds_to_ready(server)
        for number in range(agents):
            server.op("agent/put", **agent(publish(), {"daily": f"{hours_away:%H:%M}"}, name=f"agent-{number}"))
        server.stop()
        restart = _seconds_to_ready(server)
        process = psutil.Process(server.process.pid)
        share, memory = process.cpu_percent(seconds), process.memory_info().rss
    print_table(
        f"{agents} scheduled agents, idle for {seconds} s.",
        ["figure", "value"],
        [
            ["share of one core", f"{share:.1f}%"],
            ["resident memory", f"{memory / 10**6:.0f} MB"],
            ["ready, with a new home", f"{first_start:.1f} s"],
            ["ready, on a restart", f"{restart:.1f} s"],
        ],
    )


def _seconds_to_ready(server):
    began = time.perf_counter()
    server.start().http.get("/healthz").raise_for_status()
    return time.perf_counter() - began


if __name__ == "__main__":
    cyclopts.run(idle)
