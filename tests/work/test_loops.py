from support.agents import agent, publish
from wakeful.engine.work.router import MOST_ROUNDS


def last_verdict(wakeful, topic):
    last = wakeful.all("event", f"topic = '{topic}'")[-1]
    (item,) = wakeful.op("event/explain", id=last["id"])["items"]
    return item


def test_agent_is_not_woken_by_its_own_voice(wakeful):
    wakeful.op("agent/put", **agent(publish("app.ping")))
    wakeful.publish()

    assert len(wakeful.settled_tasks()) == 1
    assert last_verdict(wakeful, "app.ping")["verdict"] == "self"


def test_two_agents_that_wake_each_other_stop_and_say_why(wakeful):
    wakeful.op("agent/put", **agent(publish("app.pong"), name="left"))
    wakeful.op("agent/put", **agent(publish("app.ping"), {"topic": "app.pong"}, name="right"))
    wakeful.publish()

    assert len(wakeful.settled_tasks()) == 2 * MOST_ROUNDS
    verdict = last_verdict(wakeful, "app.ping")
    assert verdict["verdict"] == "loop"
    assert "left/watch → right/watch → left/watch" in verdict["why"]


def test_agent_that_wakes_on_its_own_failures_stops(wakeful):
    broken = {"title": "{{ event.data.missing }}"}
    wakeful.op("agent/put", **agent(publish(), {"topic": "task.*", "wake_on_self": True}, subscriber=broken))
    wakeful.op("agent/put", **agent(publish(), name="worker"))
    wakeful.publish()

    # One each for the worker's task being created, started and completed.
    assert [task["status"] for task in wakeful.settled_tasks("agent = 'scout'")] == ["failed"] * 3
