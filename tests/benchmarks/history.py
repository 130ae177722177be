"""A long history, made quickly: a short one from real runs, and copies of it."""

from datetime import timedelta

import duckdb

from support.agents import agent, rule, send
from support.outside import Outside
from support.servers import Process
from wakeful.engine.home import Home

AGENTS = 50
SEED_TASKS = 1000
COLLECTIONS = 10

_SPAN = timedelta(days=90)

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


def multiply(home, times, *, over=timedelta(0), told=None):
    """Repeat the history of a stopped server under new ids, spread `over` the time up to now.

    With `told`, only so many of the newest copies have their tasks' stories in the log.
    """
    with duckdb.connect(Home(home).store) as store:
        last = {table: store.sql(f"SELECT max(id) FROM {table}").fetchall()[0][0] for table in _IDS}
        gap = f"to_seconds({over.total_seconds() // times})"
        for table, ids in _IDS.items():
            moments = [name for name, kind, *_ in store.sql(f"DESCRIBE {table}").fetchall() if kind == "TIMESTAMP"]
            store.execute(f"UPDATE {table} SET " + ", ".join(f"{at} = {at} - {gap} * {times - 1}" for at in moments))
            shifted = [f"{column} + copy * {last[of]} AS {column}" for column, of in ids.items()]
            shifted += [f"{at} + {gap} * copy AS {at}" for at in moments]
            kept = f"topic LIKE 'app.%' OR copy >= {times - told}" if told and table == "event" else "true"
            store.execute(
                f"INSERT INTO {table} SELECT {table}.* REPLACE ({', '.join(shifted)})"
                f" FROM {table}, range(1, {times}) AS copies(copy) WHERE {kept} ORDER BY 1"
            )


def build(home, rows):
    """Make a home with at least `rows` in each table that grows, and a tenth as many messages and a hundredth notes."""
    server = Process(home, None)
    try:
        seed(server.start())
        for number in range(COLLECTIONS):
            server.op("record/put", collection=f"deals-{number}", id="first", data={"state": "open", "size": 0})
        server.op("desk/post", agent="agent-7", text="The first message")
        server.op("knowledge/put", domain="agent-7", key="first", text="The first note")
        server.settled_tasks("status = 'ready'")
    finally:
        server.stop()
    copies = rows // SEED_TASKS
    multiply(home, copies, over=_SPAN, told=copies // 10)
    with duckdb.connect(Home(home).store) as store:
        _fill_the_rest(store, rows)


def _fill_the_rest(store, rows):
    """Keys are digests, so any other digest is as hard on an index."""

    def like_the_first(table, source, **columns):
        ((last,),) = store.sql(f"SELECT max(id) FROM {table}").fetchall()
        replaced = ", ".join(f'{value} AS "{name}"' for name, value in {"id": f"{last} + n", **columns}.items())
        store.execute(
            f"INSERT INTO {table} SELECT first.* REPLACE ({replaced})"
            f" FROM (FROM {table} WHERE id = 1) AS first, {source} ORDER BY 1"
        )

    def numbers(count):
        return f"range(1, {count + 1}) AS numbers(n)"

    an_agent = f"'agent-' || n % {AGENTS}"
    like_the_first(
        "signoff",
        "(SELECT id AS n, * FROM effect WHERE approver IS NULL) AS sent",
        effect="n",
        decided_at="sent.created_at",
        **{name: f"sent.{name}" for name in ("agent", "task", "request", "created_at")},
    )
    store.execute(f"INSERT INTO once SELECT md5('once' || n), n FROM {numbers(rows)}")
    like_the_first(
        "record",
        numbers(rows),
        key="md5('record' || n)",
        collection=f"'deals-' || n % {COLLECTIONS}",
        name="'deal-' || n",
        data="json_object('state', if(n % 3 = 0, 'won', 'open'), 'size', n, 'owner', md5(n::TEXT))",
    )
    words = "'Order ' || n || ' was paid, and its receipt is ' || md5(n::TEXT)"
    like_the_first("message", numbers(rows // 10), agent=an_agent, thread="'order-' || nullif(n % 7, 0)", text=words)
    note = {"domain": an_agent, "key": "'order-' || n", "text": words}
    like_the_first("note", numbers(rows // 100), address="md5('note' || n)", **note)
    like_the_first("revision", numbers(rows // 100), note="n + 1", **note)
