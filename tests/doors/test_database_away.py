"""PostgreSQL cannot be reached: the doors say so, and the server comes back by itself."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from support import postgres
from support.agents import sender
from support.relay import Relay
from support.servers import InProcess
from support.waiting import eventually
from wakeful.store.databases.silence import PATIENCE_SECONDS

pytestmark = pytest.mark.skipif(not postgres.SERVER, reason=postgres.HOW_TO_GET_ONE)


@pytest.fixture
def relay(migrated_postgres):
    with postgres.new_database(migrated_postgres) as url, Relay(url) as relay:
        yield relay


@pytest.fixture
def wakeful(tmp_path, relay):
    # The relay must be able to read its cue.
    server = InProcess(tmp_path / "home", relay.url + "?sslmode=disable").start()
    server.http.timeout = 90
    yield server
    server.stop()


@pytest.mark.parametrize("fault", ["cut", "silent"])
def test_hooks_and_the_api_answer_503_and_what_is_sent_again_runs_once(wakeful, relay, outside, fault):
    wakeful.op("ingress/create", name="github", scheme="github", secret="s")
    wakeful.op("agent/put", **sender(outside, trigger={"topic": "hook.github.>"}))

    def deliver(delivery):
        return wakeful.deliver_from_github(b'{"id": "%s"}' % delivery.encode(), "s", delivery=delivery)

    assert deliver("before").status_code == 202
    wakeful.settled_tasks()

    # Silence falls in the middle of the delivery's commit, which then holds the lock that every writer needs.
    with relay.cut() if fault == "cut" else relay.silent(b"hook.github.issues"), ThreadPoolExecutor() as pool:
        hook = pool.submit(deliver, "during")
        eventually(lambda: relay.fault)
        calls = pool.map(wakeful.request, ["event/publish", "task/list"], [{"topic": "app.ping"}, {}])
        assert [(each.status_code, each.headers["Retry-After"]) for each in (hook.result(), *calls)] == [(503, "5")] * 3
        assert wakeful.http.get("/healthz").status_code == 503
        if fault == "cut":
            scraped = wakeful.http.get("/metrics", headers={"Authorization": f"Bearer {wakeful.token}"})
            assert "wakeful_node_up 0.0" in scraped.text

    eventually(lambda: deliver("during").status_code == 202, "the server to recover", 60)
    assert deliver("before").status_code == 202
    assert [task["status"] for task in wakeful.settled_tasks()] == ["done", "done"]
    assert [request.json["id"] for request in outside.received] == ["before", "during"]
    wakeful.advance(seconds=1)
    assert "ingress:github" in [event["data"]["sender"] for event in wakeful.all("event", "topic = 'server.refused'")]


def test_a_statement_that_is_only_slow_is_left_to_finish(wakeful):
    with wakeful.engine.store.reading() as reader:
        assert reader.execute(sa.text(f"SELECT 7 FROM pg_sleep({PATIENCE_SECONDS + 1})")) == [(7,)]
