import pytest

from support.agents import agent, publish, rule, send
from support.team import key, person, said
from support.waiting import tasks_become
from wakeful.engine.ops.registry import ops

ALL_BUT_OWNING = ("*/*",)


@pytest.fixture
def payroll(wakeful, outside):
    """An agent that only finance sees, with one of everything."""
    steps = {"say": {"op": "desk/post", "args": {"text": "payroll is due"}}, "pay": send(outside.url + "/payroll")}
    declared = agent({"pipeline": steps}, name="payroll", outside=[rule(outside, "always")], visible_to=["finance"])
    declared["subscribers"].append({"name": "monthly", "trigger": {"every": "30d"}, "do": publish()})
    wakeful.op("agent/put", **declared)
    wakeful.op("agent/put", **agent(publish()))
    wakeful.op("knowledge/put", domain="payroll", key="salary", text="payroll rates")
    wakeful.publish()
    wakeful.open_card()
    wakeful.settled_tasks()


def everything_read_by(wakeful, token):
    """The text of every read that needs no argument, of each row by id, and of the export."""
    reads = {name: op for name, op in ops().items() if op.kind == "read"}
    asked = [
        {},
        {"name": "payrol"},
        {"agent": "payrol"},
        {"query": "salary"},
        *({"id": str(number)} for number in range(1, 6)),
    ]
    texts = {name: "".join(said(wakeful, token, name, **each)[1] for each in asked) for name in reads}
    export = wakeful.http.get("/export/activity.csv", headers={"Authorization": f"Bearer {token}"})
    return texts | {"export": export.text}


def test_a_limited_agent_is_in_no_read_count_or_export_of_anyone_else(wakeful, payroll):
    outsider, insider = key(wakeful, *ALL_BUT_OWNING), key(wakeful, *ALL_BUT_OWNING, name="in", roles=["finance"])

    assert [name for name, text in everything_read_by(wakeful, outsider).items() if "payroll" in text] == []
    seen = {name for name, text in everything_read_by(wakeful, insider).items() if "payroll" in text}
    assert seen >= {"agent/grid", "task/list", "task/get", "signoff/list", "effect/list", "event/list", "export"}
    assert [wakeful.request("signoff/count", {}, each).json()["open"] for each in (outsider, insider)] == [0, 1]
    created = [
        wakeful.request("topic/get", {"name": "task.created"}, each).json()["events"] for each in (outsider, insider)
    ]
    assert created == [1, 2]

    wakeful.op("agent/delete", name="payroll")
    wakeful.restart()
    assert [name for name, text in everything_read_by(wakeful, outsider).items() if "payroll" in text] == []


@pytest.mark.one_database
def test_nobody_acts_on_an_agent_that_they_cannot_see(wakeful, payroll):
    outsider = person(wakeful, "a", *ALL_BUT_OWNING)
    card, task = wakeful.open_card()["id"], wakeful.open_card()["task"]

    for op, arguments in {
        "agent/get": {"name": "payroll"},
        "agent/pause": {"name": "payroll"},
        "agent/delete": {"name": "payroll"},
        "desk/post": {"agent": "payroll", "text": "yes"},
        "task/create": {"agent": "payroll", "subscriber": "monthly"},
        "task/cancel": {"id": task},
        "signoff/approve": {"id": card},
    }.items():
        assert said(wakeful, outsider, op, **arguments)[0] == 404, op
    assert said(wakeful, outsider, "agent/put", name="payroll")[0] == 409
    assert said(wakeful, outsider, "agent/put", name="spy", visible_to=["finance"])[0] == 403
    assert said(wakeful, outsider, "key/create", name="spy", permissions=[], roles=["finance"])[0] == 403


@pytest.mark.one_database
def test_a_limited_agents_notes_stay_hidden_once_it_is_deleted(wakeful):
    wakeful.op("agent/put", name="payroll", knowledge={"domain": "pay"}, visible_to=["finance"])
    wakeful.op("knowledge/put", domain="pay", key="salary", text="high")
    wakeful.op("agent/delete", name="payroll")
    outsider = key(wakeful, *ALL_BUT_OWNING)

    assert said(wakeful, outsider, "knowledge/list", domain="pay")[0] == 404
    assert said(wakeful, outsider, "agent/put", name="heir", knowledge={"domain": "pay"})[0] == 409
    wakeful.op("agent/put", name="heir", knowledge={"domain": "pay"})
    assert said(wakeful, outsider, "knowledge/list", domain="pay")[0] == 200


@pytest.mark.one_database
def test_nobody_makes_the_stream_that_an_agent_they_cannot_see_will_publish_to(wakeful):
    wakeful.op("agent/put", name="payroll", permissions=["nats/publish:pay"], visible_to=["finance"])
    outsider, stream = key(wakeful, *ALL_BUT_OWNING), {"host": "127.0.0.1:1", "stream": "PAY", "listen": False}

    assert [said(wakeful, outsider, "stream/put", name=name, **stream)[0] for name in ("pay", "other")] == [403, 200]


@pytest.mark.one_database
def test_nobody_takes_over_the_outbox_of_an_agent_that_they_cannot_see(wakeful):
    outbox = {"name": "pay", "host": "127.0.0.1:1", "from": "pay@example.com"}
    wakeful.op("agent/put", name="payroll", permissions=["email/send:pay"], visible_to=["finance"])
    outsider, moved = key(wakeful, *ALL_BUT_OWNING), outbox | {"host": "127.0.0.1:2"}

    assert said(wakeful, outsider, "outbox/put", **outbox)[0] == 403
    wakeful.op("outbox/put", **outbox)
    assert said(wakeful, outsider, "outbox/put", **moved)[0] == 403
    assert said(wakeful, outsider, "outbox/delete", name="pay")[0] == 403
    assert said(wakeful, outsider, "outbox/put", **moved | {"name": "other"})[0] == 200


@pytest.mark.one_database
def test_only_an_agent_that_is_as_limited_hears_a_limited_agents_story(wakeful):
    wakeful.op("agent/put", **agent(publish(), name="payroll", visible_to=["finance"]))
    for name, topic, roles in (
        ("spy", "task.completed", []),
        ("audit", "task.completed", ["finance"]),
        ("next", "app.done", []),
    ):
        trigger = {"topic": topic, "where": {"agent": "payroll"} if topic != "app.done" else {}}
        wakeful.op("agent/put", **agent(publish("app.heard"), trigger, name=name, visible_to=roles))
    wakeful.publish()

    assert {task["agent"] for task in tasks_become(wakeful, "done", "done", "done")} == {"payroll", "audit", "next"}


def test_the_log_shows_no_record_or_message_that_its_reader_may_not_read(wakeful):
    wakeful.op("agent/put", name="scout")
    wakeful.op("desk/post", agent="scout", text="hush")
    for collection in ("deals", "salaries"):
        wakeful.op("record/put", collection=collection, data={})

    listed = wakeful.request("event/list", {}, key(wakeful, "event/list", "record/get:deals")).json()["items"]

    assert [each["topic"] for each in listed] == ["record.deals.created"]


@pytest.mark.one_database
def test_a_permission_for_one_agent_shows_only_its_tasks_and_cards(wakeful, payroll):
    token = key(wakeful, "task/get:scout", "signoff/*:scout", roles=["finance"])
    by_agent = {task["agent"]: task["id"] for task in wakeful.all("task")}

    assert [said(wakeful, token, "task/get", id=by_agent[each])[0] for each in ("scout", "payroll")] == [200, 404]
    assert "payroll" not in said(wakeful, token, "signoff/list")[1]
    assert said(wakeful, token, "signoff/reject", id=wakeful.open_card()["id"])[0] == 403


def test_notes_stay_hidden_in_a_domain_that_a_limited_agent_has_left(wakeful):
    wakeful.op("agent/put", name="payroll", visible_to=["finance"], knowledge={"domain": "pay"})
    wakeful.op("knowledge/put", domain="pay", key="salary", text="high")
    wakeful.op("agent/put", name="payroll", visible_to=["finance"])
    wakeful.restart()

    assert said(wakeful, key(wakeful, *ALL_BUT_OWNING), "knowledge/list", domain="pay")[0] == 404
