import pytest

from support.agents import agent, publish, sender
from support.outside import Answer, Turnstile
from support.waiting import eventually, tasks_become


@pytest.fixture
def turnstile(wakeful, outside):
    outside.default = held = Turnstile()
    yield held
    held.let_through()


def running(wakeful):
    return sorted(task["agent"] for task in wakeful.all("task", "status = 'running'"))


def test_agent_runs_its_oldest_tasks_first_and_no_more_than_its_concurrency(wakeful, outside, turnstile):
    declared = sender(outside, concurrency=2)
    declared["subscribers"].append(declared["subscribers"][0] | {"name": "also", "trigger": {"topic": "app.pong"}})
    wakeful.op("agent/put", **declared)
    for number, topic in enumerate(["app.ping", "app.ping", "app.pong", "app.ping", "app.pong"]):
        wakeful.publish(topic, number=number)
    tasks_become(wakeful, "running", "running", "ready", "ready", "ready")

    for arrived in (2, 3, 4, 5):
        eventually(lambda arrived=arrived: len(outside.received) == arrived)
        assert len(running(wakeful)) == 2
        turnstile.let_through(1)
    turnstile.let_through()

    tasks_become(wakeful, *["done"] * 5)
    assert [request.json["number"] for request in outside.received[2:]] == [2, 3, 4]


def test_full_node_shares_its_runs_evenly_and_starves_nobody(wakeful, outside, turnstile):
    wakeful.engine.settings.max_runs = 4
    for name in ("greedy", "modest"):
        wakeful.op("agent/put", **sender(outside, name=name, concurrency=100, trigger={"topic": f"app.{name}"}))
        for _ in range(10):
            wakeful.publish(f"app.{name}")
    assert running(wakeful) == ["greedy"] * 4 + ["modest"]

    eventually(lambda: len(outside.received) == 5)
    outside.default = later = Turnstile()
    turnstile.let_through()

    eventually(lambda: len(wakeful.all("task", "status = 'done'")) == 5)
    assert running(wakeful) == ["greedy", "greedy", "modest", "modest"]
    later.let_through()
    tasks_become(wakeful, *["done"] * 20)


def test_pause_holds_waiting_tasks_across_a_restart_and_resume_goes_on(wakeful, outside, turnstile):
    wakeful.op("agent/put", **sender(outside))
    wakeful.publish(number=1)
    wakeful.publish(number=2)
    wakeful.op("agent/pause", name="scout")
    during = wakeful.publish(number=3)
    turnstile.let_through()
    tasks_become(wakeful, "done", "ready")
    wakeful.restart()
    tasks_become(wakeful, "done", "ready")

    wakeful.op("agent/resume", name="scout")

    tasks_become(wakeful, "done", "done")
    assert [request.json["number"] for request in outside.received] == [1, 2]
    assert wakeful.op("event/explain", id=during)["items"][0]["verdict"] == "paused"


def test_paused_subscriber_holds_only_its_own_tasks(wakeful, outside, turnstile):
    declared = sender(outside)
    declared["subscribers"].append({"name": "other", "trigger": {"topic": "app.ping"}, "do": publish()})
    wakeful.op("agent/put", **declared)
    wakeful.publish()
    wakeful.publish()
    wakeful.op("agent/pause", name="scout", subscriber="watch")
    turnstile.let_through()

    eventually(lambda: len(wakeful.all("task", "status = 'done'")) == 3)
    assert [task["subscriber"] for task in wakeful.all("task", "status = 'ready'")] == ["watch"]


def test_deleting_an_agent_cancels_its_work_and_its_stale_run_cannot_write(wakeful, outside, turnstile):
    wakeful.op("agent/put", **sender(outside, "always"))
    wakeful.publish(number=1)
    first = wakeful.open_card()
    wakeful.publish(number=2)
    tasks_become(wakeful, "blocked", "blocked")
    wakeful.op("signoff/approve", id=first["id"])
    eventually(lambda: outside.received)
    wakeful.publish(number=3)

    wakeful.op("agent/delete", name="scout")
    turnstile.let_through()

    eventually(lambda: [effect["status"] for effect in wakeful.all("effect")] == ["sent", "cancelled"])
    assert [card["status"] for card in wakeful.all("signoff")] == ["approved", "cancelled"]
    wakeful.op("agent/put", **sender(outside))
    wakeful.publish(number=4)
    stale, *_ = tasks_become(wakeful, "cancelled", "cancelled", "cancelled", "done")
    # The reply that came is kept with its step, but the run could not finish the task.
    assert (stale["result"], len(wakeful.op("task/get", id=stale["id"])["steps"])) == (None, 1)
    assert [request.json["number"] for request in outside.received] == [1, 4]


def test_task_keeps_the_reaction_it_started_with_and_an_unstarted_one_takes_the_latest(wakeful, outside):
    held = Turnstile()
    outside.answers.append(lambda request: held(request) and Answer(429))
    wakeful.op("agent/put", **sender(outside, path="/old"))
    wakeful.publish(number=1)
    wakeful.publish(number=2)
    eventually(lambda: outside.received)

    wakeful.op("agent/put", **agent(publish(), outside=sender(outside)["outside"], permissions=["*"]))
    held.let_through()
    tasks_become(wakeful, "blocked", "done")
    wakeful.restart(minutes=1)

    tasks_become(wakeful, "done", "done")
    assert [(request.path, request.json) for request in outside.received] == [("/old", {"number": 1})] * 2
    assert len(wakeful.all("event", "topic = 'app.done'")) == 1


@pytest.mark.one_database
def test_removing_a_paused_subscriber_does_not_let_its_tasks_loose(wakeful, outside):
    outside.answers.append(Answer(429))
    wakeful.op("agent/put", **sender(outside, permissions=["http/send"]))
    wakeful.publish(number=1)
    eventually(lambda: wakeful.all("task", "waiting_for = 'retry'"))
    wakeful.op("agent/pause", name="scout", subscriber="watch")

    wakeful.op("agent/put", **sender(outside, permissions=["http/send"]) | {"subscribers": []})
    wakeful.advance(minutes=1)

    assert [task["status"] for task in wakeful.settled_tasks()] == ["cancelled"]
    assert len(outside.received) == 1
