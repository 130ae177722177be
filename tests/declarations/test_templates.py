"""Each template, saved as it is and run."""

import json

import pytest

from support.agents import agent, publish
from support.models import ScriptedModel, call
from support.outside import Answer
from support.waiting import eventually

pytestmark = pytest.mark.one_database

FEED = "<rss version='2.0'><channel>{}</channel></rss>"
ITEM = "<item><guid>1</guid><title>Prices rise</title><link>https://example.com/prices</link></item>"


@pytest.fixture
def model(wakeful):
    with ScriptedModel() as model:
        model.set_up(wakeful)
        yield model


def install(wakeful, *names):
    for template in wakeful.all("template"):
        if not names or template["name"] in names:
            wakeful.op("agent/put", **template["declaration"])


def said(wakeful, name):
    assert {task["status"] for task in wakeful.settled_tasks(f"agent = '{name}'")} == {"done"}
    return [message["text"] for message in wakeful.all("desk", agent=name) if message["author"] == f"agent:{name}"]


def poll_finds(wakeful, outside, format_, before, after):
    """One new item, after a first look that only takes a baseline."""
    outside.default = Answer(body=before)
    wakeful.op("poll/put", name=format_, url=outside.url, format=format_, schedule={"every": "30d"})
    eventually(lambda: not wakeful.all("poll", "state = 'new'"), "the first look")
    outside.default = Answer(body=after)
    wakeful.op("poll/look", name=format_)


def feed_gains_an_item(wakeful, outside):
    poll_finds(wakeful, outside, "feed", FEED.format("").encode(), FEED.format(ITEM).encode())


def test_together_they_reach_no_host_and_a_quiet_day_costs_nothing(wakeful, model):
    install(wakeful)
    for _ in range(6):
        wakeful.advance(hours=4)
        wakeful.settled_tasks()

    agents = wakeful.all("agent")
    assert len(agents) == len(wakeful.all("template")) >= 5
    assert {"skipped"} == {key for task in wakeful.settled_tasks() for key in task["result"]}
    assert model.received == []
    for each in agents:
        assert wakeful.all("desk", agent=each["name"]) == []
        assert not {"outside", "secrets", "mcp"} & each["declaration"].keys()
        assert "http/send" not in each["permissions"]


def test_the_watcher_tells_of_an_item_in_any_format(wakeful, outside):
    install(wakeful, "watcher")

    feed_gains_an_item(wakeful, outside)
    poll_finds(wakeful, outside, "json", [], [{"id": 7, "stock": 3}])
    poll_finds(wakeful, outside, "page", b"<p>Closed</p>", b"<p>Open</p>")

    feed, listed, page = said(wakeful, "watcher")
    assert feed == "New: Prices rise\nhttps://example.com/prices"
    assert listed == 'New: 7\n{"id":7,"stock":3}'
    assert "-Closed\n+Open" in page


def test_triage_files_each_issue_once_and_raises_only_the_urgent(wakeful, model):
    def judge(asked):
        priority = "high" if "Data lost" in asked.told[0] else "low"
        return json.dumps({"kind": "bug", "priority": priority, "summary": f"It is {priority}."})

    install(wakeful, "triage")
    wakeful.op("ingress/create", name="github", scheme="github", secret="hook-secret")
    model.script(judge)

    for number, title in ((1, "Data lost"), (2, "A typo"), (1, "Data lost")):
        issue = {"id": number, "title": title, "html_url": f"https://example.com/{number}"}
        wakeful.deliver_from_github(json.dumps({"action": "opened", "issue": issue}).encode(), "hook-secret")

    assert said(wakeful, "triage") == ["High priority: It is high."]
    assert {each["id"]: each["priority"] for each in wakeful.all("record", collection="triage")} == {
        "1": "high",
        "2": "low",
    }
    assert len(model.received) == 2


def test_the_digest_waits_for_the_morning_and_asks_its_model_once(wakeful, model, outside):
    install(wakeful, "digest")
    model.script("Prices are rising.")
    feed_gains_an_item(wakeful, outside)
    assert wakeful.all("task") == []

    wakeful.advance(days=1)

    assert said(wakeful, "digest") == ["Prices are rising."]
    (asked,) = model.asked
    assert "https://example.com/prices" in asked.told[0]


def test_the_health_monitor_reports_a_failure_and_then_the_failing_agent(wakeful):
    install(wakeful, "health-monitor")
    wakeful.op("agent/put", **agent(publish(data="{{ event.data.absent }}")))
    wakeful.publish()
    wakeful.settled_tasks()

    for minutes in (5, 55):
        wakeful.advance(minutes=minutes)
        wakeful.settled_tasks()

    failure, rounds = said(wakeful, "health-monitor")
    assert "- scout, watch: " in failure
    assert "event.data.absent is missing" in failure
    assert "- scout (failing): Its last task failed." in rounds


def test_the_coordinator_hands_a_request_on_and_says_what_is_stuck(wakeful, model):
    install(wakeful, "coordinator")
    wakeful.op("agent/put", **agent({"op": "desk/ask", "args": {"text": "Sure?"}}, {"manual": True}))
    model.script(call("agent_grid"), call("task_create", agent="scout"), "I gave it to scout.")

    wakeful.op("desk/post", agent="coordinator", text="Have someone look round.")

    assert said(wakeful, "coordinator") == ["I gave it to scout."]
    assert wakeful.open_card()["agent"] == "scout"

    model.script("Answer scout.")
    wakeful.advance(hours=1)

    assert said(wakeful, "coordinator")[1:] == ["Answer scout."]
    assert "1 sign-off is waiting" in model.asked[-1].told[0]
