import pytest

from support.agents import agent, publish, send
from wakeful.engine.declarations.agent import Agent


def triggered(**trigger):
    return agent(publish(), trigger)


def subscribed(**subscriber):
    return agent(publish(), subscriber=subscriber)


TRIGGER, DO = "subscribers[0].trigger", "subscribers[0].do"
WRONG = [
    ({}, "name", "required"),
    ({"name": "Issue Triage"}, "name", '"issue-triage"'),
    ({"name": "a", "purpse": ""}, "purpse", 'Did you mean "purpose"?'),
    ({"name": "a", "concurrency": 1001}, "concurrency", "1000"),
    ({"name": "a", "permissions": ["send"]}, "permissions[0]", '"http/send"'),
    ({"name": "a", "outside": [{"host": "https://a.example/x"}]}, "outside[0].host", "Leave out the scheme"),
    ({"name": "a", "outside": [{"host": "a.example", "sign_off": 1}]}, "outside[0].sign_off", '"signoff"'),
    ({"name": "a", "outside": [{"host": "a.example", "paths": ["x"]}]}, "outside[0].paths[0]", '"/x"'),
    ({"name": "a", "subscribers": subscribed()["subscribers"] * 2}, "subscribers", "its own name"),
    (triggered(topik="a"), f"{TRIGGER}.topik", '"topic"'),
    (triggered(topic="a..b"), f"{TRIGGER}.topic", "single dots"),
    (triggered(topic="workflow.*"), f"{TRIGGER}.topic", '"run.*"'),
    (triggered(topic="activity.failed"), f"{TRIGGER}.topic", '"step.failed"'),
    (triggered(topic="escalation.>"), f"{TRIGGER}.topic", '"signoff.>"'),
    (triggered(topic="task.escalated"), f"{TRIGGER}.topic", '"task.blocked"'),
    (triggered(topic="a", every="1h"), TRIGGER, "exactly one"),
    (triggered(every="1h", where={"a": 1}), TRIGGER, "where goes with topic"),
    (triggered(topic="a", where={"a": {"$gte_": 1}}), f"{TRIGGER}.where", '"$gte"'),
    (triggered(topic="a", where={"a": {"$in": 1}}), f"{TRIGGER}.where", "a list"),
    (triggered(topic="a", where={"event.data.a": 1}), f"{TRIGGER}.where", 'Write "a"'),
    (triggered(cron="* * * *"), f"{TRIGGER}.cron", "five fields"),
    (triggered(daily="8am"), f"{TRIGGER}.daily", '"08:00"'),
    (triggered(daily="08:00", tz="Europe/Pariss"), f"{TRIGGER}.tz", '"Europe/Paris"'),
    (triggered(every=15), f"{TRIGGER}.every", "15m"),
    (triggered(every="500ms"), f"{TRIGGER}.every", "1s"),
    (triggered(every="999999999999d"), f"{TRIGGER}.every", "3650d"),
    (triggered(at="2027-01-01T00:00"), f"{TRIGGER}.at", "timezone"),
    (subscribed(title="{event.data.id}"), "subscribers[0].title", "{{ event.data.id }}"),
    (agent({"op": "http/sent"}), f"{DO}.op", '"http/send"'),
    (agent({"op": "signoff/approve"}), f"{DO}.op", "cannot be called by an agent"),
    (agent(send("https://a.example", jsn={})), f"{DO}.args.jsn", '"json"'),
    (agent(send("a.example")), f"{DO}.args.url", "Write it whole"),
    (agent(publish("done")), f"{DO}.args.topic", '"app.done"'),
]


@pytest.mark.one_database
def test_a_bad_declaration_is_refused_with_its_field_and_the_fix(wakeful):
    for declared, field, fix in WRONG:
        response = wakeful.request("agent/put", declared)
        assert response.status_code == 422, declared
        (problem,) = response.json()["error"]["problems"]
        assert (problem["field"], fix in problem["message"]) == (field, True), problem
    assert wakeful.all("agent") == wakeful.all("audit") == []


@pytest.mark.parametrize("length", ["500ms", "0.001ms", "90s", "1.5h", "100.000001d", "3649.999999d", "3650d"])
def test_a_saved_duration_reads_back_the_same(length):
    declared = Agent.parse(subscribed(timeout=length))
    assert Agent.parse(declared.document()) == declared


def test_each_change_is_a_version_and_an_equal_save_is_none(wakeful):
    saves = [triggered(topic="app.a", where={"n": value}) for value in (1, 1, True)]
    assert [wakeful.op("agent/put", **each)["version"] for each in saves] == [1, 1, 2]
    wakeful.op("agent/delete", name="scout")
    wakeful.refused(404, "agent/get", name="scout")
    wakeful.restart()
    assert wakeful.op("agent/put", name="scout")["version"] == 4
    documents = [each["document"] for each in wakeful.op("agent/versions", name="scout")["items"]]
    assert documents == [{"name": "scout"}, None, saves[2], saves[0]]


@pytest.mark.one_database
def test_the_operators_switch_outlasts_a_save(wakeful):
    assert wakeful.op("agent/put", name="scout", paused=True)["paused"]
    wakeful.op("agent/resume", name="scout")
    assert not wakeful.op("agent/put", name="scout", paused=True, purpose="Changed")["paused"]
