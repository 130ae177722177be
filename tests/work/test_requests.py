import threading

import pytest

from support.agents import agent, publish, rule, send
from support.outside import Answer
from support.waiting import eventually

ECHO = publish(data="{{ event.data }}")
BY_HAND = {"manual": True}


def echoed(wakeful):
    wakeful.settled_tasks()
    return [event["data"] for event in wakeful.all("event", "topic = 'app.done'")]


def test_run_now_gives_a_clock_subscriber_its_input_and_leaves_its_schedule(wakeful):
    wakeful.op("agent/put", **agent(ECHO, {"daily": "21:00", "input": {"team": "north"}}))
    before = wakeful.all("subscriber")

    wakeful.op("task/create", agent="scout")

    assert echoed(wakeful) == [{"team": "north", "slot": "2027-01-04T08:00:00+00:00"}]
    assert wakeful.all("subscriber") == before


@pytest.mark.parametrize("when", ["2h", "2027-01-04T11:00:00+01:00"])
def test_task_for_later_waits_across_a_restart(wakeful, when):
    wakeful.op("agent/put", **agent(ECHO, BY_HAND))
    wakeful.op("task/create", agent="scout", input={"n": 1}, title="Later", when=when)
    wakeful.restart(minutes=119)
    assert [(task["title"], task["waiting_for"]) for task in wakeful.settled_tasks()] == [("Later", "time")]

    wakeful.advance(minutes=1)

    assert echoed(wakeful) == [{"n": 1}]


def test_task_reads_its_records_as_they_are_when_it_runs(wakeful):
    wakeful.op("record/put", collection="deals", id="a", data={"stage": "open"})
    wakeful.op("agent/put", **agent(publish(data="{{ records[0].stage }}"), BY_HAND))
    wakeful.op("task/create", agent="scout", when="1h", records=[{"collection": "deals", "id": "a"}])
    wakeful.op("record/patch", collection="deals", id="a", data={"stage": "won"})

    wakeful.advance(hours=1)

    assert echoed(wakeful) == ["won"]


@pytest.mark.one_database
def test_nobody_hands_over_a_record_that_they_cannot_read(wakeful):
    wakeful.op("record/put", collection="deals", id="a", data={})
    wakeful.op("agent/put", **agent(ECHO, BY_HAND))
    token = wakeful.op("key/create", name="tasker", permissions=["task/create"])["token"]
    asked = {"agent": "scout", "records": [{"collection": "deals", "id": "a"}]}

    assert wakeful.request("task/create", asked, token).status_code == 403
    assert "no record" in wakeful.refused(
        404, "task/create", agent="scout", records=[{"collection": "deals", "id": "b"}]
    )


def test_agent_hands_a_task_to_another_and_the_chain_says_so(wakeful):
    wakeful.op("agent/put", **agent(ECHO, BY_HAND, name="worker"))
    hand_over = {"op": "task/create", "args": {"agent": "worker", "input": {"n": "{{ event.data.n }}"}}}
    wakeful.op("agent/put", **agent(hand_over))

    wakeful.publish(n=7)

    assert echoed(wakeful) == [{"n": 7}]
    chain = wakeful.op("event/chain", task=wakeful.all("task", agent="worker")[0]["id"])["items"]
    assert [part["agent"] for part in chain if part["kind"] == "task"] == ["scout", "worker"]


@pytest.mark.one_database
def test_agent_holds_its_own_tasks_and_no_others(wakeful):
    wakeful.op("agent/put", **agent({"op": "task/list"}, name="own", permissions=[]))
    wakeful.op("agent/put", **agent({"op": "task/list", "args": {"agent": "own"}}, name="nosy", permissions=[]))
    wakeful.publish()

    tasks = {task["agent"]: task for task in wakeful.settled_tasks()}

    assert [each["agent"] for each in tasks["own"]["result"]["items"]] == ["own"]
    assert 'lacks the permission "task/list:own"' in tasks["nosy"]["error"]


@pytest.mark.one_database
def test_task_by_hand_honours_once(wakeful):
    wakeful.op("agent/put", **agent(ECHO, subscriber={"once": "{{ event.data.n }}"}))
    wakeful.publish(n=1)

    again = wakeful.op("task/create", agent="scout", input={"n": 1})

    assert (again["id"], again["verdict"]) == (None, "duplicate")
    assert echoed(wakeful) == [{"n": 1}]


def test_cancelling_withdraws_the_card_and_a_retry_asks_again(wakeful, outside):
    wakeful.op("agent/put", **agent(send(outside.url), outside=[rule(outside, "always")]))
    wakeful.publish()
    card = wakeful.open_card()

    assert wakeful.op("task/cancel", id=card["task"], reason="Not today")["error"] == "Cancelled by owner: Not today"
    (told,) = wakeful.all("event", "topic = 'signoff.resolved'")
    assert (told["actor"], told["data"]["signoff"], told["data"]["status"]) == ("owner", card["id"], "cancelled")
    wakeful.refused(409, "signoff/approve", id=card["id"])
    wakeful.refused(409, "task/cancel", id=card["task"])

    wakeful.op("task/retry", id=card["task"])
    wakeful.op("signoff/approve", id=wakeful.open_card()["id"])
    assert [task["status"] for task in wakeful.settled_tasks()] == ["done"]
    assert len(outside.received) == 1
    wakeful.refused(409, "task/retry", id=card["task"])


def test_retry_uses_the_mended_subscriber(wakeful, outside):
    outside.answers.append(Answer(404))
    wakeful.op("agent/put", **agent(send(f"{outside.url}/wrong", once="k"), outside=[rule(outside)]))
    wakeful.publish()
    (failed,) = wakeful.settled_tasks("status = 'failed'")
    wakeful.op("agent/put", **agent(send(f"{outside.url}/right", once="k"), outside=[rule(outside)]))

    wakeful.op("task/retry", id=failed["id"])

    assert [task["status"] for task in wakeful.settled_tasks()] == ["done"]
    assert [request.path for request in outside.received] == ["/wrong", "/right"]


def test_retry_never_repeats_a_send_that_was_under_way_when_cancelled(wakeful, outside):
    outside.answers.append(Answer(after=(release := threading.Event())))
    wakeful.op("agent/put", **agent(send(outside.url), outside=[rule(outside)]))
    wakeful.publish()
    eventually(lambda: outside.received)
    task = wakeful.op("task/cancel", id=wakeful.all("task")[0]["id"])
    release.set()
    eventually(lambda: wakeful.all("effect", "status = 'sent'"))

    wakeful.op("task/retry", id=task["id"])

    assert [task["status"] for task in wakeful.settled_tasks()] == ["done"]
    assert len(outside.received) == 1


@pytest.mark.one_database
def test_retry_of_a_task_whose_once_key_failed_still_honours_once(wakeful):
    wakeful.op("agent/put", **agent(ECHO, subscriber={"once": "{{ event.data.typo }}"}))
    wakeful.publish(n=1)
    wakeful.publish(n=1)
    first, second = wakeful.settled_tasks("status = 'failed'")
    assert "event.data.typo is missing" in wakeful.refused(409, "task/retry", id=first["id"])
    wakeful.op("agent/put", **agent(ECHO, subscriber={"once": "{{ event.data.n }}"}))

    wakeful.op("task/retry", id=first["id"])

    assert "already used the once key" in wakeful.refused(409, "task/retry", id=second["id"])
    assert echoed(wakeful) == [{"n": 1}]
