"""Why an event woke an agent or did not, its chain of causes, replaying it, and counting the timeline."""

import json
from datetime import UTC, datetime

import pytest

from support.agents import agent, publish, rule, send
from support.team import key, said
from wakeful.engine.insight.near_misses import miss


def replay(wakeful, event, name="scout"):
    return wakeful.op("event/replay", id=event, agent=name, subscriber="watch")


def test_a_pattern_is_near_a_topic_if_one_token_or_only_its_length_is_wrong():
    topic = "hook.github.issues.opened"
    assert miss("hook.github.issue.opened", topic).why == 'The pattern has "issue" where the topic has "issues".'
    assert '"hook.github.>" would match' in miss("hook.github.*", topic).why
    assert "goes on with" in miss("app.order.*", "app.order").why
    assert miss("app.Order", "app.order")
    far = [("app.refund", "app.order"), ("hook.stripe.charge.opened", topic), ("hook.gitlab.issues", topic)]
    assert [miss(*each) for each in far] == [None] * 3


@pytest.mark.one_database
def test_every_unmet_field_is_named_and_so_is_who_came_close_or_came_later(wakeful):
    wakeful.op("agent/put", **agent(publish(), {"topic": "app.order", "where": {"paid": True, "n": 1, "to": "x"}}))
    filtered, unheard = wakeful.publish("app.order", paid="true", n=1), wakeful.publish("app.orders")
    wakeful.op("agent/put", **agent(publish(), {"topic": "app.orders"}))

    (item,) = wakeful.op("event/explain", id=filtered)["items"]
    assert [each.partition(",")[0] for each in item["unmet"]] == ['paid is "true"', "to is missing"]
    assert (item["version"], item["listens"]) == (1, False)
    explained = wakeful.op("event/explain", id=unheard)
    assert [(each["agent"], each["pattern"]) for each in explained["near"]] == [("scout", "app.order")]
    assert explained["newcomers"] == [{"agent": "scout", "subscriber": "watch", "replays": []}]


def test_a_replay_uses_todays_subscriber_says_who_asked_and_a_double_click_is_one(wakeful):
    wakeful.op("agent/put", **agent(publish(), {"topic": "app.ping", "where": {"n": 2}}))
    event = wakeful.publish(n=1)
    assert replay(wakeful, event)["verdict"] == "filtered"
    wakeful.op("agent/put", **agent(publish(), subscriber={"title": "Mended"}))

    first, second = replay(wakeful, event), replay(wakeful, event)
    wakeful.advance(seconds=10)
    third = replay(wakeful, event)

    assert [each["verdict"] for each in (first, second, third)] == ["woke", "duplicate", "woke"]
    assert [(task["title"], task["event"]) for task in wakeful.settled_tasks()] == [("Mended", event)] * 2
    assert wakeful.all("activity", "topic = 'task.created'")[0]["detail"] == f"Event {event} was replayed by owner."
    (item,) = wakeful.op("event/explain", id=event)["items"]
    assert (item["verdict"], item["task"], item["replays"]) == ("filtered", None, [first["id"], third["id"]])


@pytest.mark.one_database
def test_a_replay_repeats_no_once_key_batch_or_event_missed_in_a_pause(wakeful):
    for name, more in {"once": {"once": "k"}, "batch": {"batch": {"max": 2}}, "paused": {}}.items():
        wakeful.op("agent/put", **agent(publish(), name=name, subscriber=more, paused=name == "paused"))
    wakeful.publish()
    event = wakeful.publish()
    wakeful.op("agent/resume", name="paused")

    verdicts = [replay(wakeful, event, name)["verdict"] for name in ("once", "batch", "paused")]
    wakeful.op("agent/replay", name="paused")

    assert verdicts == ["duplicate", "duplicate", "woke"]
    assert len(wakeful.settled_tasks("agent = 'paused'")) == 2
    (gathered,) = wakeful.all("task", "agent = 'batch'")
    assert wakeful.op("event/explain", id=event)["items"][0]["task"] == gathered["id"]


@pytest.mark.one_database
def test_a_replay_needs_the_right_to_direct_and_both_sides_to_be_allowed_the_event(wakeful):
    wakeful.op("record/put", collection="pay", data={})
    wakeful.op("agent/put", **agent(publish(), name="payroll", visible_to=["finance"]))
    ping = wakeful.publish()
    wakeful.settled_tasks()
    record, story = (wakeful.all("event", f"topic = '{t}'")[0]["id"] for t in ("record.pay.created", "task.completed"))
    wakeful.op("agent/put", **agent(publish(), {"topic": ">", "where": {"no": 1}}, permissions=["event/publish"]))
    weak, director = key(wakeful, "event/replay"), key(wakeful, "event/replay", "agent/direct", name="director")

    def status(token, event, name="scout"):
        return said(wakeful, token, "event/replay", id=event, agent=name, subscriber="watch")[0]

    assert [status(token, ping) for token in (weak, director)] == [403, 200]
    assert [status(director, record), status(director, story), status(director, ping, "payroll")] == [404] * 3
    assert [status(None, record), status(None, story), status(None, record, "payroll")] == [403, 403, 409]


def test_a_chain_runs_from_the_outside_to_the_effect_and_names_no_hidden_agent(wakeful, outside):
    wakeful.op("agent/put", **agent(publish("app.due"), name="first"))
    wakeful.op("agent/put", **agent(publish("app.paid"), {"topic": "app.due"}, name="payroll", visible_to=["finance"]))
    wakeful.op("agent/put", **agent(send(outside.url), {"topic": "app.paid"}, outside=[rule(outside)]))
    first = wakeful.publish()
    task = wakeful.settled_tasks()[-1]["id"]

    parts = wakeful.op("event/chain", effect=wakeful.all("effect")[0]["id"])["items"]
    _, seen = said(wakeful, key(wakeful, "*/*"), "event/chain", task=task)

    assert [part["topic"] or part["agent"] for part in parts[:-1]] == [
        *("app.ping", "first", "app.due", "payroll", "app.paid", "scout")
    ]
    assert (parts[0]["id"], parts[-1]["title"], parts[-1]["status"]) == (first, outside.host, "sent")
    assert [part["kind"] for part in json.loads(seen)["items"]] == ["event", "task", "event", "gap", "task", "effect"]
    assert "payroll" not in seen
    assert "exactly one" in wakeful.refused(422, "event/chain")


@pytest.mark.one_database
def test_a_loop_is_told_without_the_hidden_agent_in_it(wakeful):
    wakeful.op("agent/put", **agent(publish("app.pong")))
    wakeful.op("agent/put", **agent(publish("app.ping"), {"topic": "app.pong"}, name="payroll", visible_to=["finance"]))
    wakeful.publish()
    wakeful.settled_tasks()
    token, last = key(wakeful, "*/*"), wakeful.all("event", "topic = 'app.pong'")[-1]["id"]

    export = wakeful.http.get("/export/activity.csv", headers={"Authorization": f"Bearer {token}"}).text
    listed, explained = (
        said(wakeful, token, "activity/list", limit=1000),
        said(wakeful, token, "event/explain", id=last),
    )

    assert "scout/watch → another agent → scout/watch" in export
    assert (listed[0], explained[0]) == (200, 200)
    assert "payroll" not in export + listed[1] + explained[1]


def test_the_count_is_of_exactly_the_filter_in_the_viewers_own_days(wakeful):
    wakeful.op("agent/put", **agent(publish(), name="payroll", visible_to=["finance"]))
    for day, hour in ((1, 15), (1, 17), (1, 18), (25, 0)):
        wakeful.clock.now = datetime(2027, 4, day, hour, tzinfo=UTC)
        wakeful.publish()
    wakeful.settled_tasks()
    wakeful.clock.now = datetime(2027, 6, 1, tzinfo=UTC)
    wakeful.publish("app.other")
    token = key(wakeful, "activity/*")

    counted = wakeful.request("activity/count", {"tz": "Asia/Singapore"}, token).json()

    assert [(each["start"][:13], each["kind"], each["lines"]) for each in counted["items"]] == [
        ("2027-03-31T16", "Events", 1),
        ("2027-04-01T16", "Events", 2),
        ("2027-04-24T16", "Events", 1),
        ("2027-05-31T16", "Events", 1),
    ]
    q = "topic like 'task.%' or topic like 'audit.%'"
    assert wakeful.op("activity/count", q=q)["total"] == len(wakeful.all("activity", q))
    assert wakeful.op("activity/count", q="agent = 'nobody'") == {"total": 0, "items": []}
