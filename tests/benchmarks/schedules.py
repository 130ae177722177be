"""How late the tasks of many schedules that are due in one minute are made. docs/figures.md has the method."""

import time
from datetime import UTC, datetime, timedelta
from statistics import median

import cyclopts

from benchmarks.harness import default_server, print_table
from support.agents import agent, publish
from support.waiting import eventually


def schedules(*, agents: int = 1000, minutes: int = 2):
    """Give each agent a schedule for every minute, and time each slot's tasks from the slot."""
    with default_server() as server:
        server.start()
        server.op("server/pause")
        for number in range(agents):
            server.op("agent/put", **agent(publish(), {"cron": "* * * * *"}, name=f"agent-{number}"))
        server.op("server/resume")
        rows = [_one_slot(server, agents) for _ in range(minutes)]
    columns = ["slot", "tasks", "all on disk after", "median done after", "last done after"]
    print_table(f"{agents:,} schedules due at once.", columns, rows)


def _one_slot(server, agents):
    slot = (datetime.now(UTC) + timedelta(minutes=1, seconds=1)).replace(second=0, microsecond=0)
    time.sleep((slot - datetime.now(UTC)).total_seconds())
    # A task's `created_at` is when its commit began, so the commit's end is timed from outside.
    since = f"created_at >= '{slot.isoformat()}'"
    eventually(lambda: server.op("task/list", q=f"{since} and agent = 'agent-{agents - 1}'", limit=1)["items"])
    seen = (datetime.now(UTC) - slot).total_seconds()
    tasks = server.settled_tasks(since)
    done = [(datetime.fromisoformat(task["finished_at"]) - slot).total_seconds() for task in tasks]
    return [f"{slot:%H:%M}", len(tasks), *(f"{each:.2f} s" for each in (seen, median(done), max(done)))]


if __name__ == "__main__":
    cyclopts.run(schedules)
