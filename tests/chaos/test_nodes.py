"""The worst moments for a node, each reached on purpose."""

from contextlib import closing
from functools import partial

import pytest
import sqlalchemy as sa

from chaos import tampering
from chaos.fleet import PATIENCE_SECONDS, Fleet
from chaos.workload import RETRY
from support import postgres
from support.agents import agent, publish, rule, send
from support.waiting import eventually
from support.workflows import install, put
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction

SHORT_LEASE = partial(tampering.lease_of, tampering.SHORT_LEASE)


def set_a_task(node, outside):
    """It writes once and sends once."""
    do = {"pipeline": {"tell": publish(), "send": send(outside.url) | {"needs": "tell"}}}
    node.op("agent/put", **agent(do, outside=[rule(outside)], subscriber={"retry": RETRY}))
    node.tamper(tampering.publish_a_ping)  # Not over HTTP: it may freeze before it answers.


def see_it_done(fleet):
    def look():
        for card in fleet.all("signoff", "status = 'open'"):
            fleet.request("signoff/settle", {"id": card["id"], "outcome": "resend"})
        return fleet.all("task", "finished_at is not null")

    (task,) = eventually(look, "the task to end", PATIENCE_SECONDS)
    assert task["status"] == "done", task["error"]


def writes_and_sends(fleet, outside):
    return len(fleet.all("event", "topic = 'app.done'")), len(outside.received)


def test_nodes_that_start_together_on_an_empty_database_all_come_up(postgres_server, tmp_path):
    with postgres.new_database() as url, Fleet(tmp_path, 3, url) as fleet:
        for node in fleet.nodes:
            node.launch()
        assert [node.comes_up() for node in fleet.nodes] == [True] * 3

        ids = {node.op("event/publish", topic="app.ping", key="once")["id"] for node in fleet.nodes}

    assert len(ids) == 1


@pytest.mark.parametrize(
    ("point", "broken", "counted"),
    [
        pytest.param("run.started", [], (1, 1), id="before a write"),
        pytest.param("run.started", [tampering.break_the_fence_on_writes], (2, 2), id="before a write, unfenced"),
        pytest.param("effect.committed_but_not_sent", [], (1, 1), id="before a send"),
        pytest.param(
            "effect.committed_but_not_sent", [tampering.break_the_fence_on_sends], (1, 2), id="before a send, unfenced"
        ),
    ],
)
def test_only_the_fence_keeps_a_thawed_node_from_repeating_what_another_did(point, broken, counted, pair, outside):
    frozen, other = pair.nodes
    set_a_task(frozen.start(partial(tampering.freeze_at, point), *broken), outside)
    frozen.await_freezing()
    pair.start(other, SHORT_LEASE)
    see_it_done(pair)
    other.stop()  # With its short lease, it might cut off the very writes that are to be counted.

    frozen.thaw()
    frozen.stop()

    pair.start(other)
    assert writes_and_sends(pair, outside) == counted


def test_node_frozen_in_its_turn_loses_the_turn_and_all_that_it_wrote_in_it(pair):
    frozen, other = pair.nodes
    frozen.start().tamper(tampering.freeze_in_its_turn)
    frozen.await_freezing()
    pair.start(other, SHORT_LEASE)
    pair.op("event/publish", topic="app.meanwhile", key="once")

    frozen.thaw()
    frozen.stop()

    assert [event["topic"] for event in pair.all("event", "topic like 'app.%'")] == ["app.meanwhile"]


def test_step_whose_commit_was_never_answered_is_not_repeated(pair, outside):
    pair.start(node := pair.nodes[0])
    node.tamper(tampering.lose_the_answer_to_the_first_step)

    set_a_task(node, outside)
    see_it_done(pair)

    assert writes_and_sends(pair, outside) == (1, 1)
    assert "The answer was lost." in node.log.read_text()


def test_workflow_goes_on_after_a_commit_that_was_never_answered(pair, outside):
    """The first is the one that reserves its effect's name, before the step is taken."""
    install(node := pair.nodes[0], f"async def flow(wf): await wf.op('http/send', method='POST', url='{outside.url}')")
    pair.start(node)
    put(node, outside=[rule(outside)], subscriber={"retry": RETRY})
    node.tamper(tampering.lose_the_answer_to_the_first_step)

    node.tamper(tampering.publish_a_ping)
    see_it_done(pair)

    assert len(outside.received) == 1
    assert "The answer was lost." in node.log.read_text()


def test_writer_that_has_reconnected_still_sees_the_turn_that_it_waited_for(shared_database):
    with closing(Store(shared_database, Transaction)) as store:

        def ask(question):
            return store.writer.submit(lambda transaction: transaction.execute(sa.text(question)))

        assert ask("SELECT pg_terminate_backend(pg_backend_pid())").exception()

        assert ask("SHOW transaction_isolation").result() == [("read committed",)]
