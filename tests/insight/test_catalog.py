import jsonschema_rs
import pytest

from support.agents import agent, publish, rule, send
from support.outside import Answer
from support.team import key
from wakeful.store import topics as stored

ORDER = {"type": "object", "properties": {"cents": {"type": "integer"}}, "required": ["cents"]}


def test_catalog_holds_built_in_offered_declared_and_learnt_topics(wakeful):
    wakeful.op("ingress/create", name="plain", scheme="token")
    wakeful.op("topic/put", name="app.order.paid", description="An order was paid.", schema=ORDER)
    wakeful.op("agent/put", **agent({"op": "task/list"}, {"topic": "app.*"}))
    wakeful.publish(n=1)
    assert wakeful.all("topic", "name = 'app.ping'")[0]["events"] == 1
    last = wakeful.publish(n=2, who={"name": "x"})

    topics = {topic["name"]: topic for topic in wakeful.all("topic")}

    wanted = {
        "task.failed": "built-in",
        "hook.plain.received": "source",
        "app.order.paid": "declared",
        "app.ping": "learnt",
    }
    assert {name: topics[name]["origin"] for name in wanted} == wanted
    ping = wakeful.op("topic/get", name="app.ping")
    assert (ping["events"], ping["last_event"], ping["subscribers"]) == (2, last, ["scout/watch"])
    assert (ping["example"], ping["fields"]) == ({"n": 2, "who": {"name": "x"}}, ["n", "who", "who.name"])
    assert wakeful.op("topic/get", name="app.>")["name"] == "app.ping"
    assert wakeful.op("topic/get", name="app.order.paid")["json_schema"] == ORDER


def test_no_event_is_counted_twice_for_saving_or_for_a_narrowed_viewer(wakeful, monkeypatch):
    def volumes(reader, *stretch, count=stored.volumes):
        found = count(reader, *stretch)
        counted.append(found["app.ping"].events if "app.ping" in found else 0)
        return found

    counted, token = [], key(wakeful, "topic/list")
    monkeypatch.setattr(stored, "volumes", volumes)
    wakeful.op("record/put", collection="wages", id="a", data={})
    for turn in (1, 2, 3):
        wakeful.publish()
        wakeful.op("agent/put", **agent(publish(), {"topic": f"app.unknown.{turn}"}))
        seen = {each["name"]: each["events"] for each in wakeful.request("topic/list", token=token).json()["items"]}
        assert (seen["app.ping"], seen["record.wages.created"]) == (turn, 0)
    assert counted == [1] * 6


@pytest.mark.one_database
def test_declared_schema_is_held_to_until_it_is_taken_back(wakeful):
    wakeful.op("topic/put", name="app.order.paid", schema=ORDER)
    wakeful.restart()

    assert 'data.cents: "5" is not of type "integer"' in wakeful.refused(
        422, "event/publish", topic="app.order.paid", data={"cents": "5"}
    )

    wakeful.op("topic/delete", name="app.order.paid")
    wakeful.publish("app.order.paid", cents="5")


@pytest.mark.one_database
def test_pattern_that_matches_no_known_topic_is_saved_with_the_nearest_names(wakeful):
    wakeful.publish("app.order.paid")

    def warnings(topic):
        return wakeful.op("agent/put", **agent(publish(), {"topic": topic}))["warnings"]

    assert [warnings(topic) for topic in ("app.order.*", "task.>", "*.failed")] == [[], [], []]
    assert "The nearest are app.order.paid" in warnings("app.order.payed")[0]
    assert "The nearest are task.failed" in warnings("task.faild")[0]


@pytest.mark.one_database
def test_every_built_in_topic_really_happens_and_no_other_does(wakeful, outside):
    outside.answers.extend([Answer(), Answer(404), Answer(hang_up=True)])
    wakeful.op("agent/put", **agent(send(outside.url, once="{{ event.data.n }}"), outside=[rule(outside)]))
    for n in (1, 1, 2, 3):
        wakeful.publish(n=n)
    wakeful.op("signoff/settle", id=wakeful.open_card()["id"], outcome="abandon")
    wakeful.op("task/retry", id=wakeful.all("task", "status = 'failed'")[0]["id"])
    wakeful.op("agent/put", **agent(send("http://127.0.0.1:1/"), {"every": "1h"}, name="clocked"))
    deadline = {"every": "1h", "unless": {"topic": "app.ping", "within": "7d"}}
    wakeful.op("agent/put", **agent(publish(), deadline, name="deadline"))
    wakeful.op("task/create", agent="clocked")
    skipping = agent({"pipeline": {"never": {**publish(), "if": False}}}, {"topic": "desk.*.posted"}, name="skipper")
    wakeful.op("agent/put", **skipping)
    wakeful.op("knowledge/put", domain="scout", key="tone", text="Be brief.")
    wakeful.op("knowledge/delete", domain="scout", key="tone")
    wakeful.op("desk/post", agent="skipper", text="Hello")
    wakeful.settled_tasks()
    wakeful.op("agent/pause", name="scout")
    wakeful.advance(hours=3)
    wakeful.settled_tasks()

    topics = wakeful.all("topic", "not name like 'app.%' and not name like 'clock.%' and name != 'desk.skipper.posted'")

    # These need a busy agent, a stopped server, a team or a provider, and are seen in the tests of those.
    elsewhere = {
        "slot.merged",
        "run.interrupted",
        "secret.expired",
        "server.refused",
        *(f"signoff.{each}" for each in ("claimed", "released", "endorsed", "expired")),
    }
    assert {each["name"] for each in topics if not each["events"]} <= elsewhere
    assert {each["origin"] for each in topics} == {"built-in"}
    for topic in (wakeful.op("topic/get", name=each["name"]) for each in topics if each["events"]):
        jsonschema_rs.validate(topic["json_schema"], topic["example"])
        assert set(topic["example"]) == set(topic["json_schema"]["properties"]), topic["name"]


@pytest.mark.one_database
def test_preview_shows_the_verdict_and_the_filled_request_and_runs_nothing(wakeful):
    event = wakeful.publish(n=8, name="a b")

    def preview(where, url="https://api.example.com/{{ event.data.name }}"):
        trigger, subscriber = {"topic": "app.ping", "where": where}, {"title": "Level {{ event.data.n }}"}
        draft = agent(send(url, json={"n": "{{ event.data.n }}"}), trigger, subscriber=subscriber)
        return wakeful.op("subscriber/preview", agent=draft, subscriber="watch", id=event)

    woke = preview({"n": 8})
    assert (woke["verdict"], woke["title"]) == ("woke", "Level 8")
    assert woke["args"] == {"method": "POST", "url": "https://api.example.com/a%20b", "json": {"n": 8}}
    assert preview({"n": "8"})["why"] == 'n is 8, and the filter asks that it is "8".'
    assert "event.data.nmae is missing" in preview({}, "https://api.example.com/{{ event.data.nmae }}")["why"]
    assert wakeful.all("agent") == wakeful.all("task") == []


@pytest.mark.one_database
def test_hearing_a_collection_needs_leave_to_read_it(wakeful):
    refusal = wakeful.refused(
        422, "agent/put", **agent({"op": "task/list"}, {"topic": "record.deals.>"}, permissions=[])
    )
    assert 'needs the permission "record/get:deals"' in refusal
    wakeful.op("agent/put", **agent({"op": "task/list"}, {"topic": "*.*.created"}, name="wide"))
    wakeful.op("agent/put", **agent({"op": "task/list"}, {"topic": "record.deals.created"}, name="named"))

    wakeful.op("record/put", collection="deals", id="a", data={})

    assert [task["agent"] for task in wakeful.settled_tasks()] == ["named"]


@pytest.mark.one_database
def test_pattern_that_would_backtrack_for_hours_gives_its_answer(wakeful):
    wakeful.op("topic/put", name="app.person", schema={"pattern": "^([A-Za-z]+ ?)*$"})

    refusal = wakeful.refused(422, "event/publish", topic="app.person", data="An ordinary sentence " * 4 + "!")

    assert "does not match" in refusal
