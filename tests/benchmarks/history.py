"""A long history, made quickly: a short one from real runs, and copies of it."""

import duckdb

from support.agents import agent, rule, send
from support.outside import Outside
from wakeful.engine.home import Home

AGENTS = 50
SEED_TASKS = 1000

# Each table's columns that hold an id, and the table that the id is of.
_IDS = {
    "event": {"id": "event", "task": "task"},
    "task": {"id": "task", "event": "event"},
    "step": {"id": "step", "task": "task"},
    "effect": {"id": "effect", "task": "task"},
    "signoff": {"id": "signoff", "task": "task", "effect": "effect"},
}


def seed(server):
    """Run tasks that each send a request. One agent's wait for a sign-off."""
    with Outside() as outside:
        for number in range(AGENTS):
            server.op(
                "agent/put",
                **agent(
                    send(outside.url, json="{{ event.data }}"),
                    {"topic": f"app.order.{number}"},
                    name=f"agent-{number}",
                    subscriber={"title": "Order {{ event.data.order }}"},
                    outside=[rule(outside, "never" if number else "always")],
                ),
            )
        for order in range(SEED_TASKS):
            server.publish(f"app.order.{order % AGENTS}", order=order, state="paid")
        server.settled_tasks()
        for card in server.all("signoff"):
            server.op("signoff/approve", id=card["id"])
        assert {task["status"] for task in server.settled_tasks()} == {"done"}


def multiply(home, times):
    """Repeat the history of a stopped server, under new ids."""
    with duckdb.connect(Home(home).store) as store:
        last = {table: store.sql(f"SELECT max(id) FROM {table}").fetchall()[0][0] for table in _IDS}
        for table, ids in _IDS.items():
            shifted = ", ".join(f"{column} + copy * {last[of]} AS {column}" for column, of in ids.items())
            store.execute(
                f"INSERT INTO {table} SELECT {table}.* REPLACE ({shifted})"
                f" FROM {table}, range(1, {times}) AS copies(copy) ORDER BY 1"
            )
