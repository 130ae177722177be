"""`system/get`, `node/list` and `/metrics`."""

from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.agents import agent, publish, sender
from support.team import key
from support.waiting import eventually, tasks_become
from wakeful.store.errors import StoreUnavailable


def scraped(server, token=None):
    """Each sample's value, by its name and its labels' values."""
    response = server.http.get("/metrics", headers={"Authorization": f"Bearer {token or server.token}"})
    assert response.status_code == 200, response.text
    families = text_string_to_metric_families(response.text)
    return {" ".join([each.name, *each.labels.values()]): each.value for one in families for each in one.samples}


def test_backlog_delay_and_unheld_roles_leave_out_what_is_paused_or_hidden(wakeful, outside):
    wakeful.settings["role"] = "edge"
    wakeful.restart()
    wakeful.op("agent/put", **agent(publish(), name="paused", runs_on="control"))
    wakeful.publish()
    wakeful.op("agent/pause", name="paused")
    wakeful.advance(minutes=5)
    wakeful.op("agent/put", **agent(publish(), name="payroll", runs_on="vault", visible_to=["operator"]))
    wakeful.op("agent/put", **sender(outside, "always", name="asking"))
    wakeful.op("agent/put", **agent(publish(data="{{ event.data.absent }}"), name="broken"))
    wakeful.publish()
    eventually(lambda: sorted(each["status"] for each in wakeful.all("task")) == ["blocked", "failed", *["ready"] * 2])
    wakeful.advance(minutes=2)

    system, seen = wakeful.op("system/get"), scraped(wakeful)
    assert system["backlog"] == {"ready": 2, "running": 0, "blocked": 1, "held": 1, "delay_seconds": 120}
    assert [each["agent"] for each in system["worst"]] == ["payroll", "paused", "asking"]
    unheld = [(each["role"], each["agents"]) for each in system["unheld_roles"]]
    assert unheld == [("control", ["paused"]), ("vault", ["payroll"])]
    expected = {
        "wakeful_node_up": 1,
        "wakeful_tasks ready": 2,
        "wakeful_agent_delay_seconds payroll": 120,
        "wakeful_agents failing": 1,
        "wakeful_unheld_roles": 2,
        "wakeful_node_events_total app": 2,
        "wakeful_node_lifecycle_events_total task.failed": 1,
        "wakeful_node_lifecycle_events_total task.completed": 0,
    }
    assert {name: seen[name] for name in expected} == expected
    assert seen["wakeful_store_bytes"] > 100_000

    narrow = scraped(wakeful, key(wakeful, "system/get"))
    assert [name for name in narrow if "payroll" in name] == []
    assert [narrow[f"wakeful_{name}"] for name in ("tasks ready", "delay_seconds", "unheld_roles")] == [1, 0, 1]


@pytest.mark.one_database
def test_metrics_need_the_permission_are_bounded_and_guess_nothing_without_a_store(wakeful, outside, monkeypatch):
    other = {"Authorization": f"Bearer {key(wakeful, 'task/list')}"}
    assert [wakeful.http.get("/metrics", headers=each).status_code for each in ({}, other)] == [401, 403]

    for number in range(12):
        wakeful.op("agent/put", **sender(outside, "always", name=f"asking-{number}"))
    wakeful.publish()
    tasks_become(wakeful, *["blocked"] * 12)
    assert sum(name.startswith("wakeful_agent_ready_tasks") for name in scraped(wakeful)) == 10

    def fail(connection):
        raise StoreUnavailable("The database failed.")

    monkeypatch.setattr(wakeful.engine.store.database, "size", fail)
    seen = scraped(wakeful)
    assert seen["wakeful_node_up"] == 0
    assert [name for name in seen if not name.startswith(("wakeful_node_", "process_"))] == []


@pytest.mark.one_database
def test_clock_is_late_until_its_slot_has_fired(wakeful, monkeypatch):
    wakeful.op("agent/put", **agent(publish(), {"daily": "09:00"}))
    with monkeypatch.context() as patch:
        patch.setattr("wakeful.engine.sources.schedules.fire_due", lambda commit: None)
        wakeful.clock.now += timedelta(minutes=63)
        assert wakeful.op("system/get")["clock_delay_seconds"] == 180
    wakeful.advance()
    assert wakeful.op("system/get")["clock_delay_seconds"] == 0
