from collections import Counter
from datetime import timedelta

import pytest

from support.agents import agent, rule, send, sender
from support.outside import Answer, Outside
from support.waiting import tasks_become


def paced(outside, rate, **declared):
    return sender(outside, rule_options={"rate": rate}, concurrency=10, **declared)


def sent_after(wakeful, outside, **wait):
    """How many more requests arrive once the clock has moved."""
    before = len(outside.received)
    wakeful.advance(**wait)
    wakeful.settled_tasks()
    return len(outside.received) - before


def test_rate_counts_every_agent_and_the_rest_wait_their_turns_through_a_restart(wakeful, outside):
    for name in ("one", "two"):
        wakeful.op("agent/put", **paced(outside, "3/1m", name=name, subscriber={"retry": {"attempts": 1}}))
    for _ in range(4):
        wakeful.publish()

    assert Counter(task["status"] for task in wakeful.settled_tasks()) == {"done": 3, "blocked": 5}
    wakeful.restart(seconds=30)
    wakeful.settled_tasks()
    assert len(outside.received) == 3
    assert [sent_after(wakeful, outside, seconds=each) for each in (29, 1, 19, 1, 20, 20, 20)] == [0, 1, 0, 1, 1, 1, 1]
    tasks_become(wakeful, *["done"] * 8)
    assert len(wakeful.all("event", "topic = 'task.blocked'")) == 10  # Once each, and once after the restart.


@pytest.mark.one_database
def test_no_crowd_gets_through_after_a_pause_and_the_oldest_go_first(wakeful, outside):
    wakeful.op("agent/put", **paced(outside, "2/1s") | {"concurrency": 1})
    for number in range(10):
        wakeful.publish(number=number)
    wakeful.settled_tasks()

    assert sent_after(wakeful, outside, hours=1) == 2
    wakeful.op("agent/pause", name="scout")
    for _ in range(5):
        wakeful.advance(hours=1)
    wakeful.op("agent/resume", name="scout")
    wakeful.settled_tasks()
    assert len(outside.received) == 6

    wakeful.clock.now += timedelta(seconds=1)
    wakeful.publish(number=10)
    wakeful.settled_tasks()
    assert [sent_after(wakeful, outside, seconds=1) for _ in range(3)] == [2, 2, 1]
    assert [each.json["number"] for each in outside.received] == list(range(11))


@pytest.mark.one_database
def test_line_moves_up_when_tasks_are_cancelled_or_the_rate_is_lifted(wakeful, outside):
    wakeful.op("agent/put", **sender(outside, name="free", trigger={"topic": "app.free"}))
    wakeful.op("agent/put", **paced(outside, "1/d"))
    wakeful.publish("app.free")
    wakeful.settled_tasks()
    for _ in range(5):
        wakeful.publish()
    for task in tasks_become(wakeful, "done", *["blocked"] * 5)[1:3]:
        wakeful.op("task/cancel", id=task["id"])

    assert sent_after(wakeful, outside, days=1) == 1
    wakeful.op("agent/put", **sender(outside))
    assert sent_after(wakeful, outside, seconds=10) == 2
    for rate in ("fast", "0/1s", "5/0s", "5", 5, "1/10ms"):
        assert "is not a rate" in wakeful.refused(422, "agent/put", **paced(outside, rate))


@pytest.mark.one_database
def test_one_tasks_many_sends_keep_to_the_rate(wakeful, outside):
    each = {**send(outside.url, json="{{ item }}"), "for_each": "{{ event.data.items }}", "parallel": 4}
    wakeful.op("agent/put", **agent({"pipeline": {"each": each}}, outside=[rule(outside, rate="5/1s")]))
    wakeful.publish(items=list(range(12)))
    wakeful.settled_tasks()

    assert [len(outside.received), *(sent_after(wakeful, outside, seconds=1) for _ in range(2))] == [5, 5, 2]
    tasks_become(wakeful, "done")
    assert sorted(each.json for each in outside.received) == list(range(12))


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.one_database
def test_retry_after_holds_back_that_agents_other_sends_to_that_host_alone(wakeful, outside, status):
    with Outside() as other:
        do = send("http://127.0.0.1:{{ event.data.port }}/")
        once = {"subscriber": {"retry": {"attempts": 1}}, "outside": [rule(outside), rule(other)]}
        wakeful.op("agent/put", **agent(do, **once))
        wakeful.op("agent/put", **agent(do, {"topic": "app.other"}, name="other", **once))
        outside.answers.append(Answer(status, headers={"Retry-After": "60"}))
        wakeful.publish(port=outside.server_port)
        wakeful.settled_tasks()
        wakeful.restart()
        for port in (outside.server_port, outside.server_port, other.server_port):
            wakeful.publish(port=port)
        wakeful.publish("app.other", port=outside.server_port)

        tasks_become(wakeful, "failed", "blocked", "blocked", "done", "done")
    assert [sent_after(wakeful, outside, seconds=each) for each in (59, 1, 1)] == [0, 1, 1]
