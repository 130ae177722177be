"""Records: their ops, their events, and the agents that they wake."""

import pytest

from support.agents import agent, publish
from wakeful.store.tasks import Step
from wakeful.store.transaction import Transaction

AMOUNTS = {"properties": {"amount": {"type": "number"}}, "required": ["amount"]}


def put(wakeful, name, collection="deals", **data):
    return wakeful.op("record/put", collection=collection, id=name, data=data)


def changes(wakeful):
    return wakeful.all("event", "topic like 'record.%'")


def test_each_change_makes_one_event_and_no_change_makes_none(wakeful):
    made = put(wakeful, "d1", stage="open", amount=1, note="x")
    assert put(wakeful, "d1", amount=1.0, note="x", stage="open") == made
    assert wakeful.op("record/put", collection="deals", data=made) == made
    assert wakeful.op("record/patch", collection="deals", id="d1", data={"stage": "open"}) == made
    patched = wakeful.op("record/patch", collection="deals", id="d1", data={"amount": True}, unset=["note"])
    assert wakeful.op("record/delete", collection="deals", id="d1") == patched

    own = {"id": "d1", "_updated_at": wakeful.clock.now.isoformat(), "_updated_by": "owner"}
    assert patched == {"stage": "open", "amount": True, "_version": 2, **own}
    assert [(each["topic"], each["actor"], each["data"], each["before"]) for each in changes(wakeful)] == [
        ("record.deals.created", "owner", made, None),
        ("record.deals.updated", "owner", patched, made),
        ("record.deals.deleted", "owner", patched, None),
    ]
    assert 'no record "d1"' in wakeful.refused(404, "record/get", collection="deals", id="d1")
    assert 'Did you mean "deals"' in wakeful.refused(404, "record/list", collection="deal")


def test_guarded_writes_are_refused_once_the_record_has_moved_on(wakeful):
    d1 = {"collection": "deals", "id": "d1"}
    wakeful.op("record/put", **d1, data={"n": 1}, if_absent=True)
    wakeful.op("record/patch", **d1, data={"n": 2}, if_version=1)

    assert "already" in wakeful.refused(409, "record/put", **d1, data={"n": 3}, if_absent=True)
    for op, data in (("put", {"data": {}}), ("patch", {"data": {"n": 3}}), ("delete", {})):
        assert "version 2, not 1" in wakeful.refused(409, f"record/{op}", **d1, **data, if_version=1)
    assert "Make them agree" in wakeful.refused(422, "record/put", **d1, data={"id": "d2"})
    wakeful.restart()
    assert wakeful.op("record/get", **d1)["n"] == 2
    assert len(changes(wakeful)) == 2


@pytest.mark.one_database
def test_patch_makes_a_missing_record_only_when_asked_to(wakeful):
    d1 = {"collection": "deals", "id": "d1"}
    assert 'no record "d1"' in wakeful.refused(404, "record/patch", **d1, data={"a": 1})
    assert 'no record "d1"' in wakeful.refused(404, "record/patch", **d1, data={"a": 1}, upsert=True, if_version=1)

    wakeful.op("record/patch", **d1, data={"a": 1}, upsert=True)
    patched = wakeful.op("record/patch", **d1, data={"b": 2}, upsert=True)

    assert (patched["a"], patched["b"]) == (1, 2)
    assert [each["topic"] for each in changes(wakeful)] == ["record.deals.created", "record.deals.updated"]


def test_schema_holds_for_old_records_and_new(wakeful):
    put(wakeful, "d1", amount="ten")
    assert 'record "d1".amount' in wakeful.refused(422, "collection/put", name="deals", schema=AMOUNTS)
    put(wakeful, "d1", amount=10)
    wakeful.op("collection/put", name="deals", schema=AMOUNTS | {"additionalProperties": False})
    wakeful.restart()

    put(wakeful, "d2", amount=2)
    assert "required" in wakeful.refused(422, "record/patch", collection="deals", id="d1", unset=["amount"])
    assert "data.amount" in wakeful.refused(422, "record/put", collection="deals", data={"amount": "x"})
    wakeful.op("collection/put", name="deals", schema={"required": ["id"], "properties": {"id": {"pattern": "^d"}}})
    put(wakeful, "d3")
    assert "data.id" in wakeful.refused(422, "record/put", collection="deals", id="x", data={})
    for bad in ({"type": "nmber"}, {"pattern": "("}, {"$schema": 5}):
        assert "not a JSON Schema" in wakeful.refused(422, "collection/put", name="other", schema=bad)
    assert "/nowhere' does not exist" in wakeful.refused(
        422, "collection/put", name="deals", schema={"$ref": "#/nowhere"}
    )
    assert [(each["name"], each["records"]) for each in wakeful.all("collection")] == [("deals", 3)]


def test_deleted_collection_takes_only_its_own_records(wakeful):
    put(wakeful, "1")
    put(wakeful, "1", "leads")
    wakeful.op("collection/delete", name="deals")

    assert put(wakeful, "2")["_version"] == 1
    assert [each["id"] for name in ("deals", "leads") for each in wakeful.all("record", collection=name)] == ["2", "1"]


def test_q_reaches_fields_of_every_type_and_name(wakeful):
    odd = {"Deal size": 5, "a.b": 1, "größe": "ü", "a/b~": 1, "0": 1, "order": 1, "it's": 1, "*": 1, "own_version": 7}
    a = {"n": 9007199254740993, "x": 1.5, "s": "Ab\0", "ok": True, "none": None, "at": {"city": "Oslo"}, "data": 1}
    put(wakeful, "a", **a, **odd)
    put(wakeful, "b", n=9007199254740992, x=-2, s="5", ok=False, none=0, tags=["p"], version=9)
    put(wakeful, "b", "leads", x=1.5)
    cases = {
        "n = 9007199254740993": "a",
        "n < 9007199254740993": "b",
        "x >= 1.5": "a",
        "x in (-2, 3)": "b",
        "s = 5": "",
        "s = '5'": "b",
        "s like 'A%'": "a",
        "ok": "a",
        "ok = false": "b",
        "none is null": "a",
        "missing is null": "ab",
        "at.city = 'Oslo'": "a",
        "tags.\"0\" = 'p'": "b",
        "data = 1 or version = 9": "ab",
        "id = 'b' and _version = 1 and _updated_by = 'owner' and _updated_at > '2020-01-01'": "b",
        **{f'"{name}" is not null': "a" for name in odd},
    }

    found = {q: "".join(each["id"] for each in wakeful.all("record", q, collection="deals")) for q in cases}
    assert found == cases
    assert wakeful.op("record/get", collection="deals", id="a").items() >= (a | odd | {"_version": 1}).items()
    first = wakeful.op("record/list", collection="deals", limit=1)
    second = wakeful.op("record/list", collection="deals", limit=1, cursor=first["next"])
    assert (first["items"][0]["id"], second["items"][0]["id"], second["next"]) == ("b", "a", None)


@pytest.mark.one_database
def test_permissions_are_by_collection(wakeful):
    put(wakeful, "1", "payroll")
    token = wakeful.op("key/create", name="sales", permissions=["record/*:deals"])["token"]
    one, file = {"id": "1", "data": {}}, {"csv": "id\n1"}
    calls = {"put": one, "patch": one, "get": {"id": "1"}, "list": {}, "delete": {"id": "1"}}

    for verb, arguments in (calls | {"import": file, "preview_import": file, "import_progress": {}}).items():
        for collection, status in (("deals", 200), ("payroll", 403)):
            response = wakeful.request(f"record/{verb}", {"collection": collection, **arguments}, token)
            assert response.status_code == status, verb
    assert changes(wakeful)[-1]["actor"] == "key:sales"


def test_became_wakes_only_on_the_change_itself(wakeful):
    wakeful.op(
        "agent/put", **agent(publish(), {"topic": "record.deals.updated", "where": {"stage": {"$became": "won"}}})
    )
    for step, stage in enumerate(("open", "won", "won", "lost", "won")):
        put(wakeful, "d1", stage=stage, step=step)

    assert [task["status"] for task in wakeful.settled_tasks()] == ["done", "done"]


def test_agent_is_not_woken_by_its_own_write_but_is_by_a_persons(wakeful):
    mark = {"op": "record/patch", "args": {"collection": "deals", "id": "{{ event.data.id }}", "data": {"seen": True}}}
    wakeful.op("agent/put", **agent(mark, {"topic": "record.deals.*"}))
    put(wakeful, "d1")
    (task,) = wakeful.settled_tasks()

    own = changes(wakeful)[-1]
    assert (own["actor"], own["task"], own["data"]["_updated_by"]) == ("agent:scout", task["id"], "agent:scout")
    assert [each["verdict"] for each in wakeful.op("event/explain", id=own["id"])["items"]] == ["self"]
    put(wakeful, "d1", seen=True, by="a person")
    assert len(wakeful.settled_tasks()) == 2


def test_agents_write_and_its_step_commit_together(wakeful, monkeypatch):
    add = Transaction.add

    # Every time, since the writer runs a command again if others shared its batch.
    def add_all_but_steps(commit, row):
        if isinstance(row, Step):
            raise RuntimeError("The step cannot be saved.")
        return add(commit, row)

    monkeypatch.setattr(Transaction, "add", add_all_but_steps)
    log = {"op": "record/put", "args": {"collection": "log", "data": {"n": 1}}}
    wakeful.op("agent/put", **agent(log))
    wakeful.publish()
    (task,) = wakeful.settled_tasks()
    assert (task["status"], changes(wakeful), wakeful.all("collection")) == ("failed", [], [])

    monkeypatch.undo()
    wakeful.op("task/retry", id=task["id"])
    assert [task["status"] for task in wakeful.settled_tasks()] == ["done"]
    assert len(wakeful.all("record", collection="log")) == len(changes(wakeful)) == 1
