"""Large events are read a bounded amount at a time. The bound is lowered here, so that the events need not be huge."""

import random

import pytest

from support.agents import agent, publish, rule, send, sender
from support.outside import Answer, Turnstile
from support.waiting import eventually
from wakeful.engine.work import batches, dispatcher
from wakeful.store import events

LARGE = "x" * 200_000


@pytest.fixture(autouse=True)
def room_for_two(monkeypatch):
    for module in (events, dispatcher, batches):
        monkeypatch.setattr(module, "BYTES_AT_ONCE", 500_000)


def test_only_so_many_bytes_run_at_once_and_small_tasks_do_not_wait_for_them(wakeful, outside):
    outside.default = turnstile = Turnstile()
    wakeful.op("agent/put", **sender(outside, concurrency=100))
    wakeful.op("agent/put", **agent(publish(), {"topic": "app.small"}, name="light"))
    for number in range(5):
        wakeful.publish(number=number, padding=LARGE)
    wakeful.publish("app.small")

    eventually(lambda: len(outside.received) == 2 and wakeful.all("task", "status = 'done'"))
    assert len(wakeful.all("task", "status = 'ready'")) == 3

    for _ in range(5):
        turnstile.let_through()
    assert {task["status"] for task in wakeful.settled_tasks()} == {"done"}


@pytest.mark.parametrize("q", ["topic = 'app.ping'", "data.number >= 0"])
def test_page_of_large_events_comes_back_short_and_the_rest_follow(wakeful, q):
    for number in range(5):
        wakeful.publish(number=number, padding=LARGE)

    assert len(wakeful.op("event/list", q=q)["items"]) == 2
    assert [event["data"]["number"] for event in wakeful.all("event", q)] == list(range(5))


@pytest.mark.one_database
def test_batch_closes_early_and_a_replay_goes_in_parts(wakeful):
    wakeful.op("agent/put", **agent(publish(), subscriber={"batch": {"max": 100}}, paused=True))
    for _ in range(3):
        wakeful.publish(padding=LARGE)
    wakeful.op("agent/resume", name="scout")

    assert [wakeful.op("agent/replay")["missed"] for _ in range(2)] == [1, 0]
    assert [task["batch"] for task in wakeful.settled_tasks()] == [3]


def test_large_bodies_requests_and_replies_read_back_whole_and_q_sees_their_small_fields(wakeful, outside):
    noise = random.Random(1).randbytes(100_000).hex()
    outside.answers.extend([Answer(body={"echo": noise}), Answer(body={"$overflow": "../secret.key"})])
    wakeful.op("agent/put", **agent(send(outside.url, json="{{ event.data }}"), outside=[rule(outside)]))
    wakeful.publish(noise=noise)
    wakeful.publish(**{"$overflow": "../secret.key"})
    wakeful.settled_tasks()
    wakeful.restart()

    sent = [{"noise": noise}, {"$overflow": "../secret.key"}]
    assert [event["data"] for event in wakeful.all("event", "topic = 'app.ping'")] == sent
    assert [effect["request"]["json"] for effect in wakeful.all("effect", "request.method = 'POST'")] == sent
    assert [task["result"]["body"] for task in wakeful.all("task", "result.status = 200")] == [{"echo": noise}, sent[1]]
    if not wakeful.settings["database_url"]:
        assert len(list((wakeful.home / "wakeful.duckdb.large").iterdir())) == 3


@pytest.mark.one_database
def test_record_past_the_limit_is_refused(wakeful):
    wakeful.op("record/put", collection="notes", id="a", data={"text": LARGE})

    assert "at most 256 KB" in wakeful.refused(422, "record/patch", collection="notes", id="a", data={"more": LARGE})
