"""The child is given only what the viewer may read, and only what the cells name."""

from contextlib import suppress
from pathlib import Path

import pytest

from support.agents import agent, publish
from support.notebook import run
from support.team import key
from wakeful.store.notebook import extracts, locked
from wakeful.store.notebook.outlines import outline


def test_a_viewer_reads_only_what_the_list_ops_would_give_them(wakeful):
    wakeful.op("role/put", name="finance")
    for name, limited in {"scout": {}, "clerk": {}, "payroll": {"visible_to": ["finance"]}}.items():
        wakeful.op("agent/put", **agent(publish(), name=name, **limited))
    wakeful.publish(note="my key is canary-7f3a9c1e5b")
    wakeful.settled_tasks()
    for collection in ("deals", "salaries"):
        wakeful.op("record/put", collection=collection, id="1", data={"note": "canary-7f3a9c1e5b"})
    wakeful.op("secret/put", name="late", value="canary-7f3a9c1e5b", hosts=["example.com"])
    reader = key(wakeful, "notebook/*", "task/list", "event/list", "record/*:deals", name="reader")
    narrow = key(wakeful, "notebook/*", "task/list:clerk", name="narrow")
    queries = {
        "whose": "select distinct agent from tasks order by 1",
        "told": "select distinct agent from events where agent is not null order by 1",
        "changes": "select topic from events where topic like 'record.%' order by 1",
        "deal": "select reverse(note) from deals",
        "pay": "select count(*) from salaries",
        "cost": "select count(*) from costs",
        "ping": "select upper(data->>'note') from events where topic = 'app.ping'",
    }

    owners = run(wakeful, **queries)  # First, so that its extracts are there to be wrongly reused.
    assert owners["whose"] == owners["told"] == [["clerk"], ["payroll"], ["scout"]]
    assert (owners["pay"], len(owners["changes"])) == ([[1]], 2)
    readers = run(wakeful, reader, **queries)
    assert readers["whose"] == readers["told"] == [["clerk"], ["scout"]]
    assert readers["changes"] == [["record.deals.created"]]
    assert '"record/list:salaries"' in readers["pay"]
    assert '"spend/list"' in readers["cost"]
    assert "LATE]" in owners["ping"][0][0]
    assert "late]" in owners["deal"][0][0][::-1]
    narrows = run(wakeful, narrow, **queries)
    assert narrows["whose"] == [["clerk"]]
    assert '"event/list"' in narrows["told"]
    offered = wakeful.request("notebook/tables", token=reader).json()["tables"]
    assert [each["name"] for each in offered] == ["events", "tasks", "deals"]


@pytest.mark.one_database
def test_an_extract_holds_the_named_columns_and_lasts_only_while_it_is_true(wakeful, monkeypatch):
    copied, lines_of = [], extracts.lines_of

    def spy(reading, table, columns):
        copied.append([table.name, *(each.name for each in columns)])
        return lines_of(reading, table, columns)

    monkeypatch.setattr(extracts, "lines_of", spy)
    monkeypatch.setattr(extracts, "_BYTES_A_PORTION", 1)
    monkeypatch.setattr(extracts, "_IDS_A_SPAN", 2)
    for _ in range(5):
        wakeful.publish(text="x" * 1000)
    page = {
        "a": "select count(topic) as events from events order by events",
        "b": "select * from (select max(id) from events), a",
    }
    stamp = wakeful.op("notebook/stamp")
    assert run(wakeful, **page) == run(wakeful, **page)
    assert copied == [["events", "id", "topic"]]
    assert wakeful.op("notebook/stamp") == stamp

    wakeful.publish()
    assert wakeful.op("notebook/stamp") != stamp
    monkeypatch.setattr(extracts, "LARGEST", 3000)
    results = run(wakeful, **page, greedy="from events")
    assert results["a"] == [[6]]
    assert "leave out data" in results["greedy"]

    wakeful.op("event/publish", topic="app.sma_ll", data={"n": 1})
    narrowed = ["topic = 'app.sma_ll'", "id > 0 and topic like 'app.s%'", "topic in ('app.x', 'app.sma_ll')"]
    queries = {f"c{at}": f"select data->>'n' from events where {each}" for at, each in enumerate(narrowed)}
    assert list(run(wakeful, **queries).values()) == [[["1"]]] * 3
    for whole in (
        "topic = 'app.x' or id > 0",
        "topic not like 'app.x%'",
        "topic = 'app.x' union all select id from events",
    ):
        assert run(wakeful, a=f"select count(*) from (select id from events where {whole})") == {"a": [[7]]}

    assert {each.stat().st_mode & 0o777 for each in nameless_files(wakeful.home)} == {0o600}
    wakeful.advance(minutes=3)
    assert nameless_files(wakeful.home) == []


def test_a_query_that_reads_columns_without_naming_them_gets_them_all():
    connection = locked.connect("UTC", 100)
    for sql in [
        "from tasks",
        "summarize tasks",
        "select #2 from tasks",
        "select b from tasks t(a, b)",
        "select max(columns('_at')) from tasks",
        "select 1 from tasks natural join range(1)",
        "select to_json(tasks) as tasks from tasks",
        "select (select to_json(t)) from tasks t",
        "select (select count(*) from (select t.*)) from tasks t",
        "select done from tasks pivot (count(*) for status in ('done'))",
    ]:
        assert outline(connection, sql).whole == ["tasks"], sql


def nameless_files(folder):
    found = []
    for each in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            if (target := str(each.readlink())).startswith(str(folder)) and target.endswith("(deleted)"):
                found.append(each)
    return found
