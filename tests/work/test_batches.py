import pytest

from support.agents import agent, publish

GATHER = publish(data={"n": "{{ events | map(attribute='data.n') | list }}"})


def batcher(batch, **subscriber):
    return agent(GATHER, subscriber={"batch": batch, **subscriber})


def handed_over(wakeful):
    wakeful.settled_tasks()
    return [event["data"]["n"] for event in wakeful.all("event", "topic = 'app.done'")]


def test_batch_closes_at_its_count_and_the_next_begins(wakeful):
    wakeful.op("agent/put", **batcher({"max": 3}, title="{{ events | length }} pings"))
    ids = [wakeful.publish(n=n) for n in range(7)]

    assert handed_over(wakeful) == [[0, 1, 2], [3, 4, 5]]
    assert [(task["title"], task["batch"]) for task in wakeful.all("task")] == [("3 pings", 3)] * 2
    assert [item["verdict"] for item in wakeful.op("event/explain", id=ids[-1])["items"]] == ["batched"]


def test_batch_waits_from_its_first_event_and_survives_a_restart(wakeful):
    wakeful.op("agent/put", **batcher({"max": 100, "wait": "10m"}))
    wakeful.publish(n=1)
    wakeful.restart(minutes=6)
    wakeful.publish(n=2)
    wakeful.advance(minutes=3)
    assert wakeful.all("task") == []

    wakeful.advance(minutes=1)
    assert handed_over(wakeful) == [[1, 2]]

    wakeful.advance(hours=1)
    assert len(wakeful.all("task")) == 1


def test_monday_digest_holds_the_week_and_an_empty_week_makes_no_task(wakeful):
    wakeful.op("agent/put", **batcher({"cron": "0 8 * * 1", "tz": "Europe/Berlin"}))
    for n in range(3):
        wakeful.publish(n=n)
        wakeful.advance(days=2)
    wakeful.advance(hours=22, minutes=59)
    (row,) = wakeful.op("agent/grid")["items"]
    assert row["wakes"] == ["On app.ping; as a batch, at 08:00, only on Monday (Europe/Berlin)"]
    assert row["next_at"] == "2027-01-11T07:00:00Z"
    assert wakeful.all("task") == []

    wakeful.advance(minutes=1)
    wakeful.advance(days=7)

    assert handed_over(wakeful) == [[0, 1, 2]]


def test_once_keeps_a_repeat_out_of_a_batch(wakeful):
    wakeful.op("agent/put", **batcher({"max": 2}, once="{{ event.data.n }}"))
    for n in (1, 1, 2):
        wakeful.publish(n=n)

    assert handed_over(wakeful) == [[1, 2]]


def test_paused_batch_stays_open_until_resumed(wakeful):
    wakeful.op("agent/put", **batcher({"wait": "1m"}))
    wakeful.publish(n=1)
    wakeful.op("agent/pause", name="scout")
    wakeful.advance(minutes=5)
    assert wakeful.all("task") == []

    wakeful.op("agent/resume", name="scout")

    assert handed_over(wakeful) == [[1]]


@pytest.mark.parametrize("edited", [batcher({"max": 2}), agent(publish("app.other")), {"name": "scout"}])
def test_editing_the_agent_loses_nothing_that_was_gathered(wakeful, edited):
    wakeful.op("agent/put", **batcher({"max": 10}))
    for n in (1, 2):
        wakeful.publish(n=n)

    wakeful.op("agent/put", **edited, permissions=["event/publish"])

    assert handed_over(wakeful) == [[1, 2]]


@pytest.mark.one_database
def test_batch_that_could_not_work_is_refused(wakeful):
    assert "give max, wait or cron" in wakeful.refused(422, "agent/put", **batcher({}))
    assert "It needs `batch`" in wakeful.refused(422, "agent/put", **agent(GATHER))
    on_the_clock = agent(GATHER, {"every": "1h"}, subscriber={"batch": {"max": 2}})
    assert "give the batch a cron" in wakeful.refused(422, "agent/put", **on_the_clock)


@pytest.mark.one_database
@pytest.mark.parametrize("removal", ["agent/put", "agent/delete"])
def test_batch_whose_paused_subscriber_is_removed_is_cancelled_on_record(wakeful, removal):
    wakeful.op("agent/put", **batcher({"max": 10}))
    wakeful.publish(n=1)
    wakeful.op("agent/pause", name="scout", subscriber="watch")

    wakeful.op(removal, name="scout")

    assert [(task["status"], task["batch"]) for task in wakeful.settled_tasks()] == [("cancelled", 1)]
