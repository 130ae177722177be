import copy
import json
import random

import pytest

from support.agents import agent, publish
from wakeful.engine.ops.registry import ops

TOO_LARGE_FOR_A_FLOAT = "1e999"
ODD = [None, True, 0, -1, 1.5, 2**31, 2**64, "", " ", "\0", "é" * 300, "{{", "{{ event }}", "*", "1", "scout", [], {}]
ODD += [[None], [[]], {"": {}}, {"$gt": TOO_LARGE_FOR_A_FLOAT}, TOO_LARGE_FOR_A_FLOAT, "3649.999999d", "xn--", "[::]"]
ODD += ["9000-12-31T23:59:59-23:59", "0001-01-01T00:00:00+23:59", "0 0 31 2 *", "*/0 * * * *", "0 0 L * 5#9"]
DECLARED = agent(
    publish(data={"n": 1}, key="k"),
    {"topic": "app.never", "where": {"n": {"$gt": 1}}},
    subscriber={"title": "t", "once": "o", "timeout": "1m", "retry": {"attempts": 2, "backoff": "1s"}},
    outside=[{"host": "a.example", "methods": ["GET"], "paths": ["/"]}],
    permissions=["event/publish"],
)
GOOD = {
    "name": "scout",
    "id": "1",
    "topic": "app.ping",
    "scheme": "token",
    "value": "v",
    "hosts": ["a.example"],
    "permissions": ["task/list"],
    "outcome": "arrived",
}
WHOLE = {"agent/put": DECLARED, "agent/check": DECLARED, "schedule/preview": {"cron": "0 9 * * *"}}


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def post(wakeful, op, body):
    return wakeful.http.post(f"/api/{op}", content=body, headers={"Authorization": f"Bearer {wakeful.token}"})


def test_no_input_to_any_op_gives_a_500_or_spoils_the_store(wakeful):
    pick = random.Random(2).choice
    for name, op in ops().items():
        fields = op.input.model_json_schema()["properties"]
        good = WHOLE.get(name) or {field: GOOD[field] for field in fields if field in GOOD}
        for _ in range(200 if name in WHOLE else 8 * len(fields) + 1):
            root = [copy.deepcopy(good)]
            parent, key = pick([*places(root), *((root[0], field) for field in fields)])
            parent[key] = pick(ODD)
            body = json.dumps(root[0]).replace(f'"{TOO_LARGE_FOR_A_FLOAT}"', TOO_LARGE_FOR_A_FLOAT)
            assert post(wakeful, name, body).status_code in (200, 400, 404, 409, 422), (name, body)
    wakeful.restart()
    assert wakeful.all("audit")
    assert wakeful.http.get("/healthz").status_code == 200


@pytest.mark.one_database
def test_a_number_too_large_to_keep_is_refused_and_not_turned_into_null(wakeful):
    reply = post(wakeful, "event/publish", '{"topic": "app.ping", "data": {"n": [-1e999]}}')
    assert (reply.status_code, "number" in reply.text) == (422, True)


@pytest.mark.one_database
def test_a_mistaken_call_is_told_what_is_wrong(wakeful):
    assert 'Did you mean "task/list"?' in wakeful.refused(404, "tasks/list")
    assert "only inside a task" in wakeful.refused(422, "http/send")
    assert "Only topics under app." in wakeful.refused(422, "event/publish", topic="task.failed")
    assert "There is no task" in wakeful.refused(404, "task/get", id="99")
    assert [post(wakeful, "task/list", body).status_code for body in (b"", b"{", b"[]")] == [200, 400, 422]
    for method in ("GET", "PUT", "DELETE"):
        for path in ("/api/task/list", "/hooks/in"):
            assert wakeful.http.request(method, path).json()["error"]["code"] == "wrong_method"


def test_publishing_again_with_a_key_gives_the_first_event(wakeful):
    first = wakeful.op("event/publish", topic="app.a", key="k", data={"n": 1})
    wakeful.restart()
    assert wakeful.op("event/publish", topic="app.a", key="k", data={"n": 2}) == first
    assert [event["data"] for event in wakeful.all("event")] == [{"n": 1}]
