"""What expires, what stays, and what is said of what has gone."""

import random

import pytest

from support.agents import agent, publish, sender
from support.outside import Answer
from support.retention import expire
from support.waiting import eventually, tasks_become
from support.workflows import install, put
from wakeful.store import sweeping

SECRET = "a-secret-of-some-length"


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr(sweeping, "ROWS_A_COMMIT", 25)


def ids(server, noun, q=None):
    return [each["id"] for each in server.all(noun, q)]


def test_finished_history_goes_and_keys_the_ledger_and_ids_outlast_it(wakeful, outside):
    hooked = {"trigger": {"topic": "hook.github.>"}, "subscriber": {"once": "{{ event.data.number }}"}}
    wakeful.op("agent/put", **sender(outside, "always", **hooked))
    wakeful.op("agent/put", **agent({"op": "record/get", "args": {"collection": "deals", "id": "none"}}, name="broken"))
    wakeful.op("ingress/create", name="github", scheme="github", secret=SECRET)
    wakeful.op("record/put", collection="deals", id="a", data={"cents": 5})
    wakeful.op("knowledge/put", domain="scout", key="tone", text="Be brief.")
    delivered = wakeful.deliver_from_github(b'{"number": 7}', SECRET, delivery="d-1").json()["id"]
    wakeful.op("signoff/approve", id=(card := wakeful.open_card()["id"]))
    published = wakeful.op("event/publish", topic="app.ping", key="k")["id"]
    sent, failed = tasks_become(wakeful, "done", "failed")
    assert "shortest is 1m" in wakeful.refused(422, "retention/put", age="59s")

    wakeful.advance(minutes=59)
    assert wakeful.op("retention/preview", age="1h")["rows"] == 0
    wakeful.advance(hours=2)
    foreseen = wakeful.op("retention/preview", age="1h")
    assert (foreseen["tasks"], len(wakeful.all("task")), wakeful.op("retention/get")["age"]) == (2, 2, None)
    expire(wakeful)
    assert wakeful.op("retention/get")["deleted"] == foreseen["rows"]
    wakeful.restart()

    assert wakeful.all("task") == wakeful.all("event", "topic != 'agent.status_changed'") == []
    for op, arguments in {
        **{op: {"id": failed["id"]} for op in ("task/get", "task/timeline", "task/retry", "task/cancel")},
        **{op: {"id": published} for op in ("event/get", "event/explain", "event/chain")},
        "event/replay": {"id": published, "agent": "broken", "subscriber": "watch"},
        "agent/backtest": {"agent": agent(publish()), "event": published},
    }.items():
        assert "has expired" in wakeful.refused(404, op, **arguments), op
    assert "There is no task" in wakeful.refused(404, "task/get", id="99")
    assert "has expired" in wakeful.op("agent/backtest", agent=agent(publish()), since="7d", run=0)["notes"][0]
    grid = {row["name"]: (row["health"], row["last_activity"]["at"]) for row in wakeful.op("agent/grid")["items"]}
    assert grid == {"scout": ("healthy", sent["finished_at"]), "broken": ("failing", failed["finished_at"])}

    (effect,), kept = wakeful.all("effect"), wakeful.op("signoff/get", id=card)
    assert (effect["status"], effect["approver"], kept["decided_by"], kept["outside_text"]) == (
        ("sent", "owner", "owner", None)
    )
    assert "expired" in wakeful.op("event/chain", effect=effect["id"])["items"][0]["title"]
    assert wakeful.op("record/get", collection="deals", id="a")["cents"] == 5
    assert wakeful.op("knowledge/get", domain="scout", key="tone")["text"] == "Be brief."
    assert wakeful.all("audit", "topic = 'audit.ingress.create'")

    assert wakeful.deliver_from_github(b'{"number": 8}', SECRET, delivery="d-1").json()["id"] == delivered
    assert wakeful.op("event/publish", topic="app.ping", key="k")["id"] == published
    again = wakeful.deliver_from_github(b'{"number": 7}', SECRET, delivery="d-2").json()["id"]
    assert wakeful.op("event/explain", id=again)["items"][0]["verdict"] == "duplicate"
    wakeful.publish()
    assert [int(task["id"]) for task in wakeful.settled_tasks()] == [int(failed["id"]) + 1]
    assert len(outside.received) == 1


def test_open_work_finishes_as_if_nothing_had_expired(wakeful, outside):
    def listening(name, do, **subscriber):
        wakeful.op("agent/put", **agent(do, {"topic": f"app.{name}"}, name=name, subscriber=subscriber))

    listening("first", publish("app.asks", data={"n": 1}))
    wakeful.op("agent/put", **sender(outside, "always", name="asks", trigger={"topic": "app.asks"}))
    listening("gathers", publish(data="{{ events | length }}"), batch={"max": 3})
    listening("paused", publish())
    listening("spent", publish())
    deadline = {"every": "1d", "unless": {"topic": "app.report.*", "within": "2d"}}
    wakeful.op("agent/put", **agent(publish(), deadline, name="deadline"))
    wakeful.op("record/put", collection="leads", id="unshared", data={})
    share = wakeful.op("share/create", name="leads", collection="leads")
    wakeful.op("record/put", collection="leads", id="ada", data={})
    wakeful.op("agent/pause", name="paused")
    for topic in ("first", "gathers", "gathers", "paused", "report.daily", "spent"):
        wakeful.publish(f"app.{topic}")
    card = wakeful.open_card()
    story = wakeful.settled_tasks() and wakeful.op("task/timeline", id=card["task"])

    expire(wakeful, hours=3)

    assert [task["agent"] for task in wakeful.all("task")] == ["first", "asks"]
    assert wakeful.op("task/timeline", id=card["task"]) == story
    chain = wakeful.op("event/chain", task=card["task"])["items"]
    assert [part["kind"] for part in chain] == ["event", "task", "event", "task", "effect"]
    headers = {"Authorization": f"Bearer {share['key']}"}
    changes = wakeful.http.post("/shares/leads/changes", json={"after": "0"}, headers=headers).json()["changes"]
    assert [each["record"]["id"] for each in changes] == ["ada"]
    wakeful.op("signoff/approve", id=card["id"])
    wakeful.publish("app.gathers")
    wakeful.op("agent/resume", name="paused")
    wakeful.op("agent/replay", name="paused")
    tasks_become(wakeful, *["done"] * 4)
    assert 3 in [each["data"] for each in wakeful.all("event", "topic = 'app.done'")]

    expire(wakeful, hours=21)

    assert wakeful.all("task") == []
    assert ids(wakeful, "event", "topic = 'slot.met'")
    assert not ids(wakeful, "event", "topic in ('app.first', 'app.gathers', 'app.paused')")


def test_a_workflow_keeps_its_children_and_the_log_that_it_may_wait_over(wakeful):
    code = """
    async def flow(wf):
        child = await wf.start(agent="child", when="2m")
        await wf.sleep("1d")
        return [(await wf.wait_for("app.paid")).data["n"], bool((await wf.result_of(child))["id"])]
    """
    install(wakeful, code)
    wakeful.op("agent/put", **agent(publish("app.paid", data={"n": 2}), {"manual": True}, name="child"))
    wakeful.op("agent/put", **agent(publish("app.paid", data={"n": 1}), {"topic": "app.pay"}, name="payer"))
    wakeful.op("agent/put", **agent(publish(), {"topic": "app.paid"}, name="thanker"))
    put(wakeful)
    earlier, own = wakeful.publish("app.other"), wakeful.publish()
    wakeful.settled_tasks()
    paying = wakeful.publish("app.pay")
    wakeful.settled_tasks()
    wakeful.advance(minutes=2)
    wakeful.settled_tasks()

    expire(wakeful, hours=3)

    assert [task["agent"] for task in wakeful.all("task")] == ["scout", "child"]
    assert wakeful.op("retention/preview", age="1h")["held_after"] == own
    wakeful.refused(404, "event/get", id=earlier)
    assert "has expired" in wakeful.op("event/explain", id=paying)["items"][0]["why"]
    paid = ids(wakeful, "event", "topic = 'app.paid'")[0]
    assert [part["kind"] for part in wakeful.op("event/chain", id=paid)["items"]] == ["gap", "event"]
    assert wakeful.op("event/replay", id=paid, agent="thanker", subscriber="watch")["verdict"] == "woke"
    wakeful.advance(days=1)
    assert wakeful.settled_tasks("agent = 'scout'")[0]["result"] == [1, True]


@pytest.mark.one_database
def test_a_channel_that_was_down_is_still_told_of_a_failure(wakeful, outside):
    outside.default = Answer(status=500)
    wakeful.op("channel/put", name="team", url=f"json://{outside.host}/", hears=["failures"])
    wakeful.op("agent/put", **agent({"op": "record/get", "args": {"collection": "deals", "id": "none"}}))
    wakeful.publish()
    tasks_become(wakeful, "failed")

    expire(wakeful, hours=3)
    assert len(wakeful.all("task")) == 1

    outside.default = Answer()
    eventually(lambda: wakeful.advance(hours=1) or wakeful.all("channel")[0]["last_success_at"], "the channel")
    assert "scout" in outside.received[-1].json["message"] + outside.received[-1].json["title"]
    expire(wakeful, hours=1)
    assert wakeful.all("task") == []


def test_space_comes_back_with_no_stop(wakeful):
    text = random.Random(1).randbytes(50_000).hex()
    wakeful.op("agent/put", **agent(publish(data="{{ event.data }}"), concurrency=10))
    for number in range(200):  # Enough to dwarf the 7 MB that DuckDB takes for next to nothing.
        wakeful.publish(text=text[: 100_000 if number % 2 else 60_000], number=number)
    wakeful.settled_tasks()
    wakeful.advance(hours=2)
    peak, foreseen = wakeful.op("system/get")["store_bytes"], wakeful.op("retention/preview", age="1h")["bytes"]

    eventually(lambda: expire(wakeful) or wakeful.op("system/get")["store_bytes"] < peak / 3, "space to come back")

    assert peak / 3 < foreseen <= peak
    wakeful.publish(text=text)
    assert tasks_become(wakeful, "done")
