import pytest

from support.agents import agent, publish

ECHO = publish(data="{{ event.data }}")
SWITCHES = [
    ("agent", {"name": "scout"}),
    ("agent", {"name": "scout", "subscriber": "watch"}),
    ("server", {}),
]


def echoed(wakeful):
    wakeful.settled_tasks()
    return [event["data"]["n"] for event in wakeful.all("event", "topic = 'app.done'")]


@pytest.mark.parametrize(("noun", "which"), SWITCHES)
def test_resume_counts_what_went_by_and_runs_it_only_when_asked(wakeful, noun, which):
    wakeful.op("agent/put", **agent(ECHO, {"topic": "app.ping", "where": {"n": {"$gt": 0}}}))
    wakeful.op(f"{noun}/pause", **which)
    for n in range(3):
        wakeful.publish(n=n)
    wakeful.restart()
    assert wakeful.op("agent/grid")["items"][0]["health"] == "paused"
    assert "still paused" in wakeful.refused(409, "agent/replay", **which)

    assert wakeful.op(f"{noun}/resume", **which) == {"missed": 2}
    assert wakeful.settled_tasks() == []

    assert wakeful.op("agent/replay", **which) == {"missed": 0, "tasks": 2}
    assert wakeful.op("agent/replay", **which) == {"missed": 0, "tasks": 0}
    assert echoed(wakeful) == [1, 2]


def test_dismissed_events_stay_in_the_log_and_are_not_run(wakeful):
    wakeful.op("agent/put", **agent(ECHO, paused=True))
    event = wakeful.publish(n=1)
    wakeful.op("agent/resume", name="scout")
    assert wakeful.op("agent/grid")["items"][0]["missed"] == 1

    wakeful.op("agent/dismiss", name="scout")

    assert wakeful.op("agent/replay") == {"missed": 0, "tasks": 0}
    assert wakeful.op("event/explain", id=event)["items"][0]["verdict"] == "paused"


@pytest.mark.one_database
def test_replay_honours_once(wakeful):
    wakeful.op("agent/put", **agent(ECHO, paused=True, subscriber={"once": "{{ event.data.n }}"}))
    for n in (1, 1, 2):
        wakeful.publish(n=n)
    wakeful.op("agent/resume", name="scout")
    wakeful.publish(n=2)

    wakeful.op("agent/replay", name="scout")

    assert echoed(wakeful) == [2, 1]


def test_pausing_everything_holds_tasks_and_clocks_and_keeps_each_agents_own_switch(wakeful):
    wakeful.op("agent/put", **agent(publish("app.tock"), {"every": "10m"}, name="ticker"))
    wakeful.op("agent/put", **agent(ECHO, name="resting", paused=True))
    wakeful.op("agent/put", **agent(ECHO))
    wakeful.op("task/create", agent="scout", input={"n": 1}, when="5m")

    wakeful.op("server/pause")
    wakeful.advance(hours=1)
    assert wakeful.op("server/status")["paused_since"] is not None
    assert [(task["agent"], task["status"]) for task in wakeful.all("task")] == [("scout", "ready")]

    wakeful.op("server/resume")
    wakeful.advance(minutes=1)
    assert [(task["agent"], task["status"]) for task in wakeful.settled_tasks()] == [("scout", "done")]
    assert [each["name"] for each in wakeful.all("agent", "paused")] == ["resting"]
    changes = wakeful.all("event", "topic = 'agent.status_changed' and agent is null")
    assert [event["data"]["status"] for event in changes] == ["paused", "resumed"]


@pytest.mark.one_database
def test_agent_that_stays_paused_keeps_its_missed_events_and_holds_up_no_other(wakeful):
    wakeful.op("agent/put", **agent(ECHO, name="resting", paused=True))
    wakeful.op("agent/put", **agent(ECHO))
    wakeful.op("server/pause")
    wakeful.publish(n=1)
    wakeful.op("server/resume")

    assert wakeful.op("agent/replay") == {"missed": 0, "tasks": 1}

    assert wakeful.op("agent/resume", name="resting") == {"missed": 1}
