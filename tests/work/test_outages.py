"""The database fails for a while. Only PostgreSQL can be made to, from outside."""

from contextlib import contextmanager

import psycopg
import pytest

from support import postgres
from support.agents import sender
from support.outside import Turnstile
from support.servers import InProcess
from support.waiting import eventually, tasks_become


@pytest.fixture
def wakeful(tmp_path):
    if not postgres.SERVER:
        pytest.skip(postgres.HOW_TO_GET_ONE)
    with postgres.new_database() as url:
        server = InProcess(tmp_path / "home", url).start()
        yield server
        server.stop()


@contextmanager
def database_down(wakeful):
    name = wakeful.settings["database_url"].rpartition("/")[2]
    with psycopg.connect(postgres.SERVER, autocommit=True) as server:
        server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        server.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
        try:
            yield
        finally:
            server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


def lose_the_answer_to_the_next_commit(wakeful, monkeypatch, *, once):
    """It commits, and the connection drops before the server hears so. `once` tells which commit."""
    dialect = wakeful.engine.store.database.engine.dialect
    commit, lost = dialect.do_commit, []

    def do_commit(connection):
        commit(connection)
        if not lost and connection.execute(f"SELECT 1 FROM {once}").fetchone():
            lost.append(True)
            raise psycopg.OperationalError("the connection is lost")
        connection.rollback()

    monkeypatch.setattr(dialect, "do_commit", do_commit)


def test_outage_is_answered_503_and_a_reply_that_came_in_it_is_not_forgotten(wakeful, outside):
    outside.default = turnstile = Turnstile()
    wakeful.op("agent/put", **sender(outside))
    wakeful.publish(number=1)
    wakeful.publish(number=2)
    eventually(lambda: outside.received)

    with database_down(wakeful):
        turnstile.let_through()
        eventually(lambda: wakeful.http.get("/healthz").status_code == 503)
        assert "database failed" in wakeful.refused(503, "event/publish", topic="app.ping")
        assert "database failed" in wakeful.refused(503, "task/list")

    assert [task["status"] for task in wakeful.settled_tasks()] == ["done", "done"]
    assert [request.json["number"] for request in outside.received] == [1, 2]
    assert wakeful.http.get("/healthz").status_code == 200


def test_task_started_by_a_commit_that_seemed_to_fail_still_runs(wakeful, outside, monkeypatch):
    wakeful.op("agent/put", **sender(outside))
    lose_the_answer_to_the_next_commit(wakeful, monkeypatch, once="task")

    wakeful.refused(503, "event/publish", topic="app.ping", key="k")
    wakeful.op("event/publish", topic="app.ping", key="k")

    tasks_become(wakeful, "done")
    assert len(outside.received) == 1


def test_reply_saved_by_a_commit_that_seemed_to_fail_is_saved_once(wakeful, outside, monkeypatch):
    wakeful.op("agent/put", **sender(outside, subscriber={"retry": {"attempts": 1}}))
    lose_the_answer_to_the_next_commit(wakeful, monkeypatch, once="step")

    wakeful.publish()

    (task,) = tasks_become(wakeful, "done")
    assert task["result"]["status"] == 200
    assert len(wakeful.op("task/get", id=task["id"])["steps"]) == len(outside.received) == 1


def test_agent_saved_by_a_commit_that_seemed_to_fail_is_in_force(wakeful, outside, monkeypatch):
    lose_the_answer_to_the_next_commit(wakeful, monkeypatch, once="declaration")

    wakeful.refused(503, "agent/put", **sender(outside))
    wakeful.publish()

    tasks_become(wakeful, "done")
