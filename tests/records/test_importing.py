"""An import is whole or not at all, and changes only what its file changes."""

import json
from base64 import b64encode

import pytest

from support.agents import agent, publish
from wakeful.engine.imports.plans import Plan
from wakeful.engine.records import OWN_FIELDS


def load(wakeful, csv, op="record/import", **options):
    result = wakeful.op(op, collection="deals", csv=csv, **options)
    return [result[count] for count in ("imported", "created", "updated", "unchanged", "deleted")]


def deals(wakeful):
    found = wakeful.all("record", collection="deals")
    return {each["id"]: {name: each[name] for name in each if name not in OWN_FIELDS} for each in found}


def topics(wakeful):
    return [each["topic"].removeprefix("record.deals.") for each in wakeful.all("event", "topic like 'record.%'")]


def test_upsert_keeps_what_the_file_does_not_name_and_replace_does_not(wakeful):
    assert load(wakeful, "id,n\na,9007199254740993\nb,2\nc,3") == [3, 3, 0, 0, 0]
    wakeful.op("record/patch", collection="deals", id="a", data={"score": 5})

    assert load(wakeful, "ID,N\na,9007199254740993\nb,\nd,4") == [3, 1, 1, 1, 0]
    assert deals(wakeful) == {"a": {"n": 9007199254740993, "score": 5}, "b": {"n": None}, "c": {"n": 3}, "d": {"n": 4}}
    for op in ("record/preview_import", "record/import"):
        assert load(wakeful, "id,n\na,1\nd,4", op, mode="replace") == [2, 0, 1, 1, 2]
    wakeful.restart()
    assert deals(wakeful) == {"a": {"n": 1}, "d": {"n": 4}}
    assert topics(wakeful)[4:] == ["updated", "created", "deleted", "deleted", "updated"]


def test_large_file_with_no_ids_is_not_doubled_by_a_second_import(wakeful):
    rows = ["name,n", "twin,1", *(f"twin,{n}" for n in range(2500))]

    assert load(wakeful, "\n".join(rows)) == [2501, 2501, 0, 0, 0]
    assert load(wakeful, "\n".join([*rows, "new,1"])) == [2502, 1, 0, 2501, 0]
    assert load(wakeful, "\n".join(rows[:2]), mode="replace") == [1, 0, 0, 1, 2501]


def test_bad_row_leaves_everything_as_it_was(wakeful):
    schema = {"properties": {"n": {"type": "number", "maximum": 9}, "code": {"type": "string"}}}
    wakeful.op("collection/put", name="deals", schema=schema)
    load(wakeful, "id,n,code\na,1,7\nb,2,8")
    load(wakeful, "id,n\nb,")
    cases = {"id,n\na,2\nc,10": "line 3.n", "id,n\nc,1\nc,2": "Lines 2 and 3", "id,n\n": "would empty"}

    for csv, cause in cases.items():
        assert cause in wakeful.refused(422, "record/import", collection="deals", csv=csv, mode="replace")
    for arguments, cause in (({}, "either"), ({"file": "%"}, "base64"), ({"csv": ""}, "empty")):
        assert cause in wakeful.refused(422, "record/import", collection="other", **arguments)
    assert deals(wakeful) == {"a": {"n": 1, "code": "7"}, "b": {"code": "8"}}
    assert topics(wakeful) == ["created", "created", "updated"]
    assert [each["name"] for each in wakeful.all("collection")] == ["deals"]


def test_what_changes_while_the_file_is_read_is_neither_lost_nor_missed(wakeful, monkeypatch):
    load(wakeful, "id,n\na,1\nb,1\nc,1")
    plan, meanwhile, seen = Plan.__init__, [], []

    def plan_and_be_overtaken(*arguments):
        plan(*arguments)
        seen.append(wakeful.op("record/import_progress", collection="deals"))
        for op, given in meanwhile:
            wakeful.op(op, **given)

    monkeypatch.setattr(Plan, "__init__", plan_and_be_overtaken)
    meanwhile[:] = [
        ("record/patch", {"collection": "deals", "id": "a", "data": {"score": 5}}),
        ("record/patch", {"collection": "deals", "id": "b", "data": {"n": 7}}),
        ("record/delete", {"collection": "deals", "id": "c"}),
    ]
    assert load(wakeful, "id,n\na,2\nb,1\nc,1") == [3, 1, 2, 0, 0]
    assert seen == [{"stage": "comparing", "done": 3, "total": 3}]
    assert wakeful.op("record/import_progress", collection="deals")["stage"] is None

    meanwhile[:] = [("collection/put", {"name": "deals", "schema": {"properties": {"n": {"maximum": 9}}}})]
    assert "line 3" in wakeful.refused(422, "record/import", collection="deals", csv="id,n\nd,1\ne,10", mode="replace")
    assert deals(wakeful) == {"a": {"n": 2, "score": 5}, "b": {"n": 1}, "c": {"n": 1}}


@pytest.mark.one_database
def test_import_wakes_agents_unless_told_not_to(wakeful):
    wakeful.op("agent/put", **agent(publish(), {"topic": "record.deals.created"}))
    load(wakeful, "id\na\nb", wake=False)
    load(wakeful, "id\nc", "record/preview_import")
    assert wakeful.settled_tasks() == []

    load(wakeful, "id\na\nb\nc")
    assert len(wakeful.settled_tasks()) == 1


@pytest.mark.one_database
def test_audit_trail_has_the_import_and_not_its_file(wakeful):
    load(wakeful, "id,name\na,canary")
    wakeful.op("record/import", collection="deals", file=b64encode(b"id\ncanary").decode(), mode="replace")

    audit = wakeful.all("audit", "topic like 'audit.record.%'")
    assert [each["data"] for each in audit] == [{"collection": "deals"}, {"collection": "deals", "mode": "replace"}]
    assert "canary" not in json.dumps(audit)
