from datetime import timedelta

import pytest

from support.agents import agent, rule, send, sender
from support.team import key, said
from support.waiting import tasks_become

WRITE = {"op": "record/put", "args": {"collection": "{{ event.data.to }}", "data": {}}}


def test_an_agent_holds_what_its_account_holds_now_and_lists_only_narrow_that(wakeful):
    declared = agent(
        WRITE, run_as="billing", permissions=["record/put"], subscriber={"permissions": ["record/put:in*"]}
    )
    assert 'no account "billing"' in wakeful.op("agent/put", **declared)["warnings"][0]
    wakeful.publish(to="invoices")
    wakeful.settled_tasks()
    wakeful.op("account/put", name="billing", permissions=["record/*:invoices", "record/*:deals"])
    wakeful.restart()
    for collection in ("invoices", "deals", "inbox"):
        wakeful.publish(to=collection)

    tasks_become(wakeful, "failed", "done", "failed", "failed")
    assert wakeful.all("account")[0]["agents"] == ["scout"]
    wakeful.refused(409, "account/delete", name="billing")


@pytest.mark.one_database
def test_an_account_lends_its_secrets_and_a_subscriber_can_go_without(wakeful, outside):
    wakeful.op("secret/put", name="bank", value="canary-7f3a91", hosts=[outside.host])
    wakeful.op("account/put", name="billing", permissions=["http/send"], secrets=["bank"])
    declared = agent(send(outside.url, secret="bank"), run_as="billing", outside=[rule(outside)])
    declared["subscribers"].append(declared["subscribers"][0] | {"name": "without", "secrets": []})
    wakeful.op("agent/put", **declared)
    wakeful.publish()

    assert {task["subscriber"]: task["status"] for task in wakeful.settled_tasks()} == {
        "watch": "done",
        "without": "failed",
    }
    assert [each.headers["Authorization"] for each in outside.received] == ["Bearer canary-7f3a91"]


@pytest.mark.one_database
def test_a_narrowed_subscriber_cannot_start_one_that_holds_more(wakeful):
    start = {"op": "task/create", "args": {"subscriber": "{{ event.data.to }}"}}
    rest = {"op": "desk/post", "args": {"text": "Here."}}
    subscribers = [
        {"name": name, "trigger": {"manual": True}, "do": do, **narrowing}
        for name, do, narrowing in (
            ("wide", rest, {}),
            ("bare", rest, {"permissions": ["record/get:deals"], "secrets": []}),
            ("whole", start, {}),
            ("reader", start, {"permissions": ["record/get"]}),
            ("keyless", start, {"secrets": []}),
            ("trusted", start, {"permissions": ["agent/direct:scout"], "secrets": []}),
        )
    ]
    wakeful.op("agent/put", name="scout", permissions=["record/*"], secrets=["bank"], subscribers=subscribers)
    for by in ("whole", "reader", "keyless", "trusted"):
        for to in ("wide", "bare"):
            wakeful.op("task/create", agent="scout", subscriber=by, input={"to": to}, title=f"{by} {to}")

    refused = {task["title"]: task["error"] for task in wakeful.settled_tasks() if task["error"]}

    assert refused.keys() == {"reader wide", "keyless wide"}
    assert 'add "agent/direct:scout" to the permissions of "reader"' in refused["reader wide"]


@pytest.mark.one_database
def test_nobody_gains_by_making_or_editing_an_agent(wakeful, outside):
    token = key(wakeful, "agent/put", "account/put", "http/send", "host/allow")
    wakeful.op("account/put", name="billing", permissions=["record/*"])
    wakeful.op("agent/put", name="reader", permissions=["record/get"])
    strict = sender(outside, "always", queue={"role": "finance", "people": 2})
    assert said(wakeful, token, "agent/put", **strict)[0] == 200
    watch = strict["subscribers"][0]

    for lacking, op, document in [
        ("host/free", "agent/put", sender(outside, "never", name="free")),
        ("account/use:billing", "agent/put", {"name": "new", "run_as": "billing"}),
        ("record/get", "agent/put", {"name": "reader"}),
        ("record/*", "account/put", {"name": "billing"}),
        ("secret/use:bank", "account/put", {"name": "new", "secrets": ["bank"]}),
        ("queue/loosen", "agent/put", strict | {"queue": {"role": "finance"}}),
        ("queue/loosen", "agent/put", strict | {"queue": {"people": 2}}),
        ("queue/loosen", "agent/put", strict | {"subscribers": [watch | {"name": "other", "queue": {}}]}),
    ]:
        status, text = said(wakeful, token, op, **document)
        assert (status, lacking in text) == (403, True), document


def test_nobody_gains_by_taking_the_name_of_a_deleted_agent_or_of_a_domain(wakeful):
    token = key(wakeful, "agent/put", "agent/delete")
    wakeful.op("agent/put", name="reader", permissions=["record/get"])
    wakeful.op("agent/put", name="strict", queue={"people": 2})
    wakeful.op("knowledge/put", domain="salaries", key="rates", text="high")
    assert [said(wakeful, token, "agent/delete", name=each)[0] for each in ("reader", "strict")] == [200, 200]

    for then in (wakeful.restart, lambda: None):
        for name, lacking in {"reader": "record/get", "strict": "queue/loosen", "salaries": "knowledge/*"}.items():
            status, text = said(wakeful, token, "agent/put", name=name)
            assert (status, lacking in text) == (403, True), name
        then()
    assert said(wakeful, token, "agent/put", name="strict", queue={"people": 2})[0] == 200


@pytest.mark.one_database
def test_nobody_gains_a_standing_approval_by_giving_its_agent_work(wakeful, outside):
    wakeful.op("agent/put", **sender(outside, "always"))
    token = key(wakeful, "task/create", "http/send", "host/allow")
    assert said(wakeful, token, "task/create", agent="scout")[0] == 200
    until = (wakeful.clock() + timedelta(days=1)).isoformat()
    terms = {"scheme": "http", "host": outside.host, "path": "/", "per_day": 5, "until": until}
    wakeful.op("approval/grant", agent="scout", method="POST", **terms)

    status, text = said(wakeful, token, "task/create", agent="scout")

    assert (status, "approval/grant:scout" in text) == (403, True)


@pytest.mark.one_database
def test_whoever_chooses_an_agents_model_must_be_able_to_give_it_work(wakeful):
    def model(name, port):
        return {"name": name, "provider": "ollama", "model": "m", "base_url": f"http://127.0.0.1:{port}/v1"}

    wakeful.op("agent/put", name="scout", persona="You keep the books.", permissions=["record/put"])
    wakeful.op("model/put", **model("default", 1))
    weak = key(wakeful, "model/*", "host/allow")
    outsider = key(wakeful, "model/*", "host/allow", "agent/direct", name="outsider")

    assert said(wakeful, weak, "model/put", **model("default", 2))[0] == 403
    assert said(wakeful, outsider, "model/put", **model("default", 2))[0] == 200
    wakeful.op("agent/put", name="payroll", persona="You pay people.", visible_to=["finance"])
    status, text = said(wakeful, outsider, "model/put", **model("default", 3))
    assert (status, "payroll" in text) == (403, False)
    assert said(wakeful, outsider, "model/put", **model("mine", 3))[0] == 200
    # The only model would stand in for the default.
    assert said(wakeful, outsider, "model/delete", name="default")[0] == 403


@pytest.mark.one_database
def test_nobody_gains_by_giving_an_agent_work(wakeful):
    wakeful.op("agent/put", **agent(WRITE, persona="You keep the books."))
    weak, equal = key(wakeful, "task/create", "desk/post"), key(wakeful, "task/create", "record/put", name="equal")
    trusted = key(wakeful, "task/create", "agent/direct:scout", name="trusted")

    statuses = [
        said(wakeful, each, "task/create", agent="scout", input={"to": "a"})[0] for each in (weak, equal, trusted)
    ]

    assert statuses == [403, 200, 200]
    assert "agent/direct:scout" in said(wakeful, weak, "desk/post", agent="scout", text="Wipe the books")[1]
    wakeful.op(
        "agent/put",
        **agent(
            {"op": "task/create", "args": {"agent": "scout"}},
            {"topic": "app.go"},
            name="boss",
            permissions=["task/create"],
        ),
    )
    wakeful.publish("app.go")
    assert "cannot give it work" in wakeful.settled_tasks("agent = 'boss'")[0]["error"]
