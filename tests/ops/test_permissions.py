import pytest

from support.agents import agent, publish, send
from wakeful.engine.ops.registry import ops

pytestmark = pytest.mark.one_database


def key(wakeful, *permissions, name="ci"):
    return wakeful.op("key/create", name=name, permissions=permissions)["token"]


def test_every_op_refuses_no_token_and_a_key_that_holds_all_but_it(wakeful):
    for number, (name, op) in enumerate(ops().items()):
        assert wakeful.http.post(f"/api/{name}").status_code == 401, name
        assert wakeful.request(name, token="wk_unknown").status_code == 401, name
        refusal = wakeful.request(name, token=key(wakeful, *(ops().keys() - {op.needs}), name=f"key-{number}"))
        assert (refusal.status_code, op.needs in refusal.text) == (403, True), name


def test_a_scope_narrows_a_permission(wakeful):
    token = key(wakeful, "event/publish:app.orders.*")
    topics = ["app.orders.new", "app.orders", "app.other", None, ["app.orders.new"]]
    statuses = [wakeful.request("event/publish", {"topic": topic}, token).status_code for topic in topics]
    assert statuses == [200, 403, 403, 403, 403]


def test_nobody_grants_more_than_they_hold(wakeful):
    token = key(wakeful, "key/create", "agent/put", "event/publish:app.a.*")
    for more in ("*", "*/*", "event/*", "event/publish", "event/publish:app.*", "event/publish:*app.a.b", "task/list"):
        for op in ("key/create", "agent/put"):
            assert wakeful.request(op, {"name": "more", "permissions": [more]}, token).status_code == 403, more
    for declared in (
        agent(send("https://a.example")),
        agent(publish("{{ event.data.topic }}")),
        {"name": "scout", "secrets": ["mail"]},
        {"name": "scout", "outside": [{"host": "a.example", "signoff": "never"}]},
    ):
        assert "grant more than they hold" in wakeful.request("agent/put", declared, token).text
    assert wakeful.all("agent") == []
    assert wakeful.request("agent/put", agent(publish("app.a.{{ event.id }}")), token).status_code == 200


def test_a_key_works_across_restarts_until_it_is_revoked(wakeful):
    token = key(wakeful, "task/list")
    wakeful.refused(409, "key/create", name="ci", permissions=[])
    wakeful.restart()
    assert wakeful.request("task/list", token=token).status_code == 200
    wakeful.op("key/revoke", name="ci")
    assert wakeful.request("task/list", token=token).status_code == 401
    wakeful.restart()
    assert wakeful.request("task/list", token=token).status_code == 401


def test_the_audit_trail_says_who_changed_what_and_holds_no_secret(wakeful):
    token = key(wakeful, "secret/put", "ingress/create")
    secret = {"name": "mail", "value": "canary-7f3a91", "hosts": ["a.example"]}
    replies = [
        wakeful.request("secret/put", secret, token),
        wakeful.request("secret/put", secret | {"value": "canary-7f3a91\nmore"}, token),
        wakeful.request("ingress/create", {"name": "in", "scheme": "github", "secret": "canary-7f3a91"}, token),
    ]
    audit = wakeful.all("audit")
    assert [(each["actor"], each["topic"], each["title"]) for each in audit] == [
        ("owner", "audit.key.create", "ci"),
        ("key:ci", "audit.secret.put", "mail"),
        ("key:ci", "audit.ingress.create", "in"),
    ]
    assert audit[1]["data"]["hosts"] == ["a.example"]
    wakeful.refused(404, "event/get", id=audit[1]["id"])
    assert wakeful.all("event") == []
    wakeful.stop()
    everything = str(
        [
            audit,
            [each.text for each in replies],
            [each.read_bytes() for each in wakeful.home.rglob("*") if each.is_file()],
        ]
    )
    assert "canary" not in everything
    assert token not in everything
