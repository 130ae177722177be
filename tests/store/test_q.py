import random

import pytest

from support.agents import agent, publish, rule, send
from support.models import ScriptedModel
from support.waiting import eventually
from wakeful.engine.insight import nodes
from wakeful.engine.ops.registry import ops
from wakeful.pages.widgets.session import quoted
from wakeful.store import paging

INJECTION = "x'; DROP TABLE event; -- %s :a ? $1 \\"
DATA = {
    "a": {"n": 1, "s": "Apple", "ok": True, "id": 2**53, "deep": {"a": {"b": {"c": {"d": 1}}}}, "tags": ["x", "y"]},
    "b": {"n": 2.5, "s": "banana", "ok": False, "id": 2**53 + 1, "odd/~key": 1, "huge": 10**30 + 1},
    "c": {"n": "1", "s": INJECTION, "ok": None, "nul": "\0", "huge": 10**30},
    "d": {"n": -3, "s": "100%"},
}
FOUND = {
    "": "abcd",
    "topic = 'app.a'": "a",
    "topic != 'app.a' AND topic <> 'app.b'": "cd",
    "topic > 'app.b'": "cd",
    "topic > 'app.Z'": "abcd",
    "topic in ('app.a', 'app.d')": "ad",
    "topic not in ('app.a', 'app.d')": "bc",
    "topic like 'APP._'": "",
    "topic ilike 'APP._'": "abcd",
    "topic not like '%a'": "bcd",
    "not (topic = 'app.a' or topic = 'app.b')": "cd",
    "agent is null": "abcd",
    "agent is not null": "",
    "id = '2' or id = 3": "bc",
    "id between 2 and 3": "bc",
    "id not between 2 and 3": "ad",
    "id <= 1 -- the first": "a",
    "time >= '2027-01-04T10:00:00Z'": "cd",
    "time = '2027-01-04T17:00:00+08:00'": "b",
    "time < '2027-01-05'": "abcd",
    "data.n = 1": "a",
    "data.n = '1'": "c",
    "data.n != 1": "bcd",
    "data.n > 1": "b",
    "data.n = 2.5": "b",
    "data.n <= -3": "d",
    "data.n in (1, -3)": "ad",
    "data.ok": "a",
    "data.ok = false": "b",
    "data.ok is null": "cd",
    "data.ok is not true": "bcd",
    "data.s < 'a'": "ad",
    "data.s like '%\\%'": "d",
    "data.id = 9007199254740993": "b",
    "data.id < 9007199254740993": "a",
    f"data.huge = {10**30 + 1}": "b",
    "data.deep.a.b.c.d = 1": "a",
    "data.tags.\"1\" = 'y'": "a",
    'data."odd/~key" = 1': "b",
    "data.nul is not null": "c",
    "data.n = 1 or topic = 'app.d'": "ad",
    "data.n > 0 and topic != 'app.a'": "b",
    f"data.s = {quoted(INJECTION)}": "c",
    f"topic = {quoted(INJECTION)}": "",
    f"data.n in ({'7,' * 900}1)": "a",
}
REFUSED = {
    "topc = 'a'": "Did you mean topic?",
    "topic = ready": "single quotes",
    'topic = "ready"': "single quotes",
    "topic = 5": "takes text",
    "id = 'x'": "whole number",
    f"id = {2**63}": "whole number",
    "time > 'yesterday'": "a time such as",
    "topic = null": "is null",
    "topic.x = 1": "no fields inside",
    "topic =": "cannot be read",
    "id = 1; drop table event": "cannot be read",
    "select * from credential": "does not allow",
    "id in (select 1)": "does not allow",
    "lower(topic) = 'a'": "not a field",
    "topic = version()": "not a value",
    "topic like 'a\\'": "pattern",
    "data.n = 1e99": "37 digits",
    "topic = '\0'": "NUL",
    "not " * 40 + "id = 1": "nests",
    "(" * 5000 + "id = 1" + ")" * 5000: "nests",
    "id = 1 or " * 3000 + "id = 1": "20,000",
    f"data.n in ({'7,' * 9000}1)": "1,000 values",
}


@pytest.fixture
def events(wakeful):
    for name, data in DATA.items():
        wakeful.op("event/publish", topic=f"app.{name}", data=data)
        wakeful.advance(hours=1)
    return wakeful


def test_q_finds_the_same_events_on_both_databases(events):
    found = {q: "".join(each["topic"][-1] for each in events.all("event", q or None)) for q in FOUND}
    assert found == FOUND


@pytest.mark.one_database
def test_a_refused_q_names_its_cause(wakeful):
    for q, why in REFUSED.items():
        assert why in wakeful.refused(422, "event/list", q=q), q[:80]


def test_any_q_gives_a_result_or_a_422(events):
    pick = random.Random(1).choice
    fields = ["id", "topic", "time", "task", "data", "data.n", "data.s", 'data."*"', 'data.""', "data.*", "data[0]"]
    tests = ["=", "!=", "<", ">=", "like", "not ilike", "in", "is", "is not", "between 1 and", "->", "::", "= any"]
    values = ["1", "-0.5", "1e-400", "1e36", "''", "'%'", "'0001-01-01T00:00+14:00'", "true", "null", "(1, 'a')", "()"]
    values += ["x'00'", "?", ":a", "1.", "0x1f", "-'a'", "'a' escape '!'", "interval 1 day", "9" * 36 + ".5", "N'a'"]
    statuses = set()
    for _ in range(400):
        term = f"{pick(['', '', 'not '])}{pick(fields)} {pick(tests)} {pick(values)}"
        q = term + pick(["", "", "", " or id = 1", " and data.ok", " )", " order by 1", ";"])
        statuses.add(status := events.request("event/list", {"q": q}).status_code)
        assert status in (200, 422), q
    assert statuses == {200, 422}


def test_every_list_can_be_narrowed_by_every_field_that_it_gives(wakeful, outside, tmp_path, monkeypatch):
    (tmp_path / "inbox").mkdir()
    wakeful.op("folder/put", name="inbox", path=str(tmp_path / "inbox"))
    wakeful.op("record/put", collection="deals", id="a", data={"n": 1, "tags": ["x"]})
    wakeful.op("poll/put", name="list", url=outside.url, schedule={"every": "7d"})
    wakeful.op(
        "mailbox/put",
        name="help",
        host="127.0.0.1:1",
        security="none",
        user="help",
        password="secret",
        schedule={"every": "7d"},
    )
    (wakeful.home / "packages" / "flows").mkdir(parents=True)
    (wakeful.home / "packages" / "flows" / "workflows.py").write_text("async def rank(wf, leads): ...")
    eventually(
        lambda: wakeful.all("package") and all(wakeful.all(noun)[0]["state"] != "new" for noun in ("poll", "mailbox"))
    )
    wakeful.op("ingress/create", name="in", scheme="token")
    wakeful.op("secret/put", name="mail", value="canary", hosts=["api.example.com"])
    wakeful.op("key/create", name="ci", permissions=["task/list"])
    wakeful.op("person/invite", email="a@example.com", roles=["viewer"])
    wakeful.op("group/put", name="staff", roles=["viewer"])
    wakeful.op("account/put", name="billing")
    wakeful.op("agent/put", **agent(send(outside.url), outside=[rule(outside, "always")]))
    wakeful.op("agent/put", **agent(publish(), {"every": "1h"}, name="clocked"))
    wakeful.op("channel/put", name="phone", url="json://127.0.0.1:9/")
    wakeful.op("outbox/put", name="office", host="localhost", **{"from": "a@example.com"})
    wakeful.op("stream/put", name="bus", host="127.0.0.1:1", stream="ORDERS")
    eventually(lambda: wakeful.all("stream", "state = 'failing'"))
    share = wakeful.op("share/create", name="deals", collection="deals")
    wakeful.op("mount/put", name="theirs", url=share["url"], key=share["key"])
    wakeful.op("notebook/put", name="mine")
    until = "2027-02-01T00:00:00Z"
    wakeful.op("approval/grant", agent="scout", method="POST", host="api.example.com", path="/", per_day=1, until=until)
    wakeful.op("mcp/put", name="tools", command=["true"])
    wakeful.op("knowledge/put", domain="scout", key="tone", text="Be brief.")
    with ScriptedModel() as model:
        model.set_up(wakeful)
        wakeful.op("agent/put", name="thinker", persona="Brief")
        wakeful.op("desk/post", agent="thinker", text="Hello")
        wakeful.settled_tasks()
    wakeful.op("desk/post", agent="scout", text="Hello", thread="greetings")
    wakeful.publish()
    wakeful.op("signoff/approve", id=wakeful.open_card()["id"])
    wakeful.settled_tasks()
    # A node's beat and its free disk change between any two calls.
    live = nodes.live(wakeful.engine)
    monkeypatch.setattr(nodes, "live", lambda engine: live)
    for name in (
        name for name, op in ops().items() if "cursor" in op.input.model_fields and "q" in op.input.model_fields
    ):
        arguments = {"agent/versions": {"name": "scout"}, "record/list": {"collection": "deals"}}.get(name, {})
        arguments |= {"agent": "scout"} if name.startswith("desk/") else {}
        arguments |= {"domain": "scout"} if name in ("knowledge/list", "knowledge/history") else {}
        item = wakeful.op(name, **arguments)["items"][0]
        terms = [term for field, value in item.items() for term in terms_true_of(f"{field}", value)]
        assert item in wakeful.op(name, q=" and ".join(terms), **arguments)["items"], name
        assert item not in wakeful.op(name, q=f"not ({' and '.join(terms)})", **arguments)["items"], name


def terms_true_of(path, value):
    if isinstance(value, dict | list):
        yield f"{path} is not null"
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from terms_true_of(f'{path}."{key}"', each)
    elif value is None:
        yield f"{path} is null"
    else:
        yield f"{path} = {quoted(value) if isinstance(value, str) else value}"


def pages(wakeful, op, **arguments):
    cursor = None
    while True:
        page = wakeful.op(op, cursor=cursor, **arguments)
        yield page["items"]
        if not (cursor := page["next"]):
            return


def test_pages_have_no_gaps_or_repeats_while_events_arrive(wakeful, monkeypatch):
    monkeypatch.setattr(paging, "_SIFTED_AT_ONCE", 3)
    monkeypatch.setattr(paging, "_BODIES_A_PAGE", 6)
    ids = [wakeful.publish(rare=number % 8 == 0) for number in range(20)]
    for op, q, wanted in [
        ("event/list", "data.rare", ids[::8]),
        ("event/list", "data.rare is not null", ids),
        ("event/list", "topic = 'app.ping'", ids),
        ("activity/list", "topic = 'app.ping'", ids),
    ]:
        seen = []
        for items in pages(wakeful, op, q=q, limit=4):
            seen += [item["id"] for item in items]
            wakeful.publish("app.late")
        assert seen == wanted[::-1], q


@pytest.mark.one_database
def test_a_page_of_large_events_is_cut_short_and_the_next_goes_on(wakeful, monkeypatch):
    monkeypatch.setattr("wakeful.store.events.BYTES_AT_ONCE", 250)
    for length in (100, 100, 1000, 100):
        wakeful.publish(text="x" * length)
    assert [[each["id"] for each in items] for items in pages(wakeful, "event/list")] == [["4"], ["3"], ["2", "1"]]


@pytest.mark.one_database
def test_lists_made_in_memory_page_too_and_a_bad_cursor_is_refused(wakeful):
    for name in "abcde":
        wakeful.op("agent/put", name=name)
    names = ["".join(each["name"] for each in items) for items in pages(wakeful, "agent/list", limit=2)]
    assert names == ["ed", "cb", "a"]
    for op in ("agent/list", "task/list", "event/list"):
        for cursor in ("x", "-1", "²", "9" * 30):
            assert "cursor must be" in wakeful.refused(422, op, cursor=cursor)
        assert "limit" in wakeful.refused(422, op, limit=1001)
