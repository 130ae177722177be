"""Tasks, slots and cards on a database that several nodes share."""

from concurrent.futures import ThreadPoolExecutor

from support.agents import agent, publish, sender
from support.outside import Turnstile
from support.waiting import eventually, tasks_become
from wakeful.engine import faults
from wakeful.store import turns
from wakeful.store.databases.postgres_lease import PostgresLease


def on_each(pair, act):
    with ThreadPoolExecutor() as threads:
        return list(threads.map(act, pair))


def test_event_slot_and_card_that_both_nodes_see_have_one_result_each(nodes, pair, outside):
    first, second = pair
    first.op("agent/put", **sender(outside, "always"))
    second.op("agent/put", **agent(publish(), {"every": "1h"}, name="hourly"))

    ids = on_each(pair, lambda node: node.op("event/publish", topic="app.ping", key="k")["id"])
    card = second.open_card()
    answers = on_each(pair, lambda node: node.request("signoff/approve", {"id": card["id"]}).status_code)
    nodes.advance(hours=1)

    assert ids[0] == ids[1]
    assert sorted(answers) == [200, 409]
    assert [task["agent"] for task in tasks_become(first, "done", "done")] == ["scout", "hourly"]
    assert len(outside.received) == 1


def test_concurrency_holds_across_nodes_and_a_full_node_leaves_work_to_others(nodes, outside):
    full, other = nodes.start(max_runs=1), nodes.start(max_runs=5)
    outside.default = turnstile = Turnstile()
    full.op("agent/put", **sender(outside, concurrency=3))
    for number in range(5):
        full.publish(number=number)

    eventually(lambda: len(outside.received) == 3)
    tasks_become(other, "running", "running", "running", "ready", "ready")
    assert (full.engine.dispatcher.runs_here, other.engine.dispatcher.runs_here) == (1, 2)
    turnstile.let_through()
    tasks_become(other, *["done"] * 5)
    assert sorted(request.json["number"] for request in outside.received) == [0, 1, 2, 3, 4]


def test_task_waits_for_a_node_with_its_role_and_a_pause_holds_on_every_node(nodes):
    edge = nodes.start(role=["edge"])
    edge.op("agent/put", **agent(publish(), runs_on="control"))
    edge.publish()
    edge.op("agent/pause", name="scout")
    control = nodes.start(role=["control", "build"])
    tasks_become(control, "ready")

    edge.op("agent/resume", name="scout")

    tasks_become(edge, "done")


def test_node_that_is_far_behind_reads_everything_again(pair, monkeypatch):
    first, second = pair
    monkeypatch.setattr(turns, "_KEPT", 10)
    monkeypatch.setattr(second.engine.store.writer, "hear_news", lambda: None)
    first.op("agent/put", **agent(publish()))
    for _ in range(30):
        first.publish("app.other")

    second.publish()

    tasks_become(first, "done")


def test_node_whose_lease_lapsed_between_committing_a_send_and_making_it_sends_nothing(nodes, outside, monkeypatch):
    node = nodes.start()
    node.op("agent/put", **sender(outside, subscriber={"retry": {"attempts": 1}}))
    faults.arm("effect.committed_but_not_sent", lambda: monkeypatch.setattr(PostgresLease, "term", 99))

    node.publish()

    (task,) = tasks_become(node, "failed")
    assert "lost touch" in task["error"]
    assert not outside.received
