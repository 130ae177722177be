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
