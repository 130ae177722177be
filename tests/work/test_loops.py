from collections import Counter

import pytest

from support.agents import agent, publish


def last_verdict(wakeful, topic):
    last = wakeful.all("event", f"topic = '{topic}'")[-1]
    (item,) = wakeful.op("event/explain", id=last["id"])["items"]
    return item


def test_agent_is_not_woken_by_its_own_voice(wakeful):
    wakeful.op("agent/put", **agent(publish("app.ping")))
    wakeful.publish()

    assert len(wakeful.settled_tasks()) == 1
    assert last_verdict(wakeful, "app.ping")["verdict"] == "self"


def test_agent_that_wakes_on_its_own_failures_stops(wakeful):
    broken = {"title": "{{ event.data.missing }}"}
    wakeful.op("agent/put", **agent(publish(), {"topic": "task.*", "wake_on_self": True}, subscriber=broken))
    wakeful.op("agent/put", **agent(publish(), name="worker"))
    wakeful.publish()

    # One each for the worker's task being created, started and completed.
    assert [task["status"] for task in wakeful.settled_tasks("agent = 'scout'")] == ["failed"] * 3


def test_two_agents_that_wake_each_other_are_stopped_and_the_cycle_is_shown(wakeful):
    wakeful.op("agent/put", **agent(publish("app.pong"), {"topic": "app.ping"}, name="a"))
    wakeful.op("agent/put", **agent(publish("app.ping"), {"topic": "app.pong"}, name="b"))
    first = wakeful.publish()

    rounds = Counter(task["agent"] for task in wakeful.settled_tasks())

    assert rounds == {"a": 8, "b": 8}
    explained = wakeful.op("event/explain", id=wakeful.all("event", "topic = 'app.ping'")[-1]["id"])
    cycle = "The chain of causes keeps coming back: a/watch → b/watch → a/watch."
    assert [(item["verdict"], item["why"]) for item in explained["items"]] == [("loop", cycle)]
    assert (explained["causes"][0]["event"], len(explained["causes"])) == (first, rounds.total())
    row = wakeful.op("agent/grid")["items"][0]
    assert (row["name"], row["health"], row["health_why"]) == ("a", "looping", cycle)

    wakeful.publish()
    assert len(wakeful.settled_tasks()) == 2 * rounds.total()


@pytest.mark.one_database
@pytest.mark.parametrize("topic", ["app.>", ">"])
def test_loop_that_multiplies_at_every_round_ends_soon(wakeful, topic):
    for name in "abcd":
        wakeful.op("agent/put", **agent(publish(), {"topic": topic}, name=name))

    wakeful.publish()

    assert len(wakeful.settled_tasks()) < 400


@pytest.mark.one_database
def test_loop_through_a_batch_ends(wakeful):
    trigger = {"topic": "app.>", "wake_on_self": True}
    wakeful.op("agent/put", **agent(publish(), trigger, subscriber={"batch": {"max": 1}}))

    wakeful.publish()

    assert 1 < len(wakeful.settled_tasks()) <= 10


@pytest.mark.one_database
def test_agent_that_tasks_itself_at_once_is_a_loop_but_for_later_is_not(wakeful):
    wakeful.op("agent/put", **agent({"op": "task/create"}, name="eager"))
    wakeful.op("agent/put", **agent({"op": "task/create", "args": {"when": "1h"}}, name="patient"))
    wakeful.publish()

    for _ in range(12):
        wakeful.settled_tasks()
        wakeful.advance(hours=1)

    done = Counter(task["agent"] for task in wakeful.settled_tasks("status = 'done'"))
    assert done["eager"] <= 10
    assert done["patient"] == 13


@pytest.mark.one_database
def test_steady_traffic_through_a_batch_is_no_loop(wakeful):
    wakeful.op("agent/put", **agent(publish("app.summed"), {"topic": "app.order.*"}, subscriber={"batch": {"max": 2}}))
    wakeful.op("agent/put", **agent(publish("app.order.seen"), {"topic": "app.summed"}, name="answerer"))

    for _ in range(13):
        wakeful.publish("app.order.new")
        wakeful.settled_tasks()

    assert len(wakeful.all("task", agent="scout")) == 12
