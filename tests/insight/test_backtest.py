"""Backtests: the counts are those of a real run, and nothing is written or sent."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import team
from support.agents import agent, publish, rule, send, sender
from support.models import ScriptedModel, call
from support.outside import Answer
from support.waiting import eventually
from wakeful.store.rows import Row


def backtest(wakeful, declaration, **asked):
    return wakeful.op("agent/backtest", agent=declaration, **(asked if "event" in asked else {"since": "7d", **asked}))


def counts(result):
    return result["events"], result["woken"], result["effects"]


def everything(wakeful, but=()):
    """Every row of the store, and the names in the home."""
    with wakeful.engine.store.reading() as reader:
        # A node renews its lease by the real clock.
        tables = {name: table for name, table in Row.metadata.tables.items() if name not in ("stage", "node", *but)}
        rows = {name: sorted(map(repr, reader.execute(table.select()))) for name, table in tables.items()}
    return rows, [each.name for each in wakeful.home.glob(".*")]


def step(op, **args):
    return {"op": op, "args": args}


def test_a_backtest_changes_nothing_and_counts_what_the_saved_agent_then_does(wakeful, outside):
    wakeful.op("record/put", collection="tally", id="all", data={"seen": 0})
    pipeline = {
        "tally": step("record/get", collection="tally", id="all"),
        "add": step("record/patch", collection="tally", id="all", data={"seen": "{{ steps.tally.seen + 1 }}"}),
        "lines": {**step("record/put", collection="tally", id="{{ item }}", data={}), "for_each": ["a", "b"]},
        "note": step("knowledge/put", key="last", text="Order {{ event.data.order }}"),
        "say": step("desk/post", text="Order {{ event.data.order }}"),
        "tell": publish(),
        "free": send(outside.url + "/free", json={"nth": "{{ steps.add.seen }}"}),
        "asked": {**send(outside.url + "/asked", once="{{ event.data.order % 2 }}"), "needs": "free"},
    }
    declared = agent(
        {"pipeline": pipeline},
        {"topic": "app.order.*", "where": {"state": "paid"}},
        subscriber={"once": "{{ event.data.order }}"},
        outside=[rule(outside, paths=["/free"]), rule(outside, "always")],
    )

    def orders():
        for order, state in ((1, "paid"), (2, "open"), (1, "paid"), (3, "paid"), (4, "paid")):
            wakeful.publish("app.order.changed", order=order, state=state)
        wakeful.publish("app.other")

    wakeful.publish("app.order.changed", order=0, state="paid")
    wakeful.advance(days=8)
    orders()
    before = everything(wakeful)
    result = backtest(wakeful, declared)
    assert everything(wakeful) == before
    assert outside.received == []
    assert counts(result) == (5, 3, 5)
    assert (result["signoffs"], result["writes"], result["exact"], result["live"]) == (2, 18, True, None)
    assert result["verdicts"] == {"woke": 3, "filtered": 1, "duplicate": 1}

    wakeful.op("agent/put", **declared)
    orders()
    assert len(wakeful.settled_tasks()) == result["woken"]
    sent = [each["request"] for each in wakeful.all("effect", "status != 'cancelled'")]
    tried = [each["args"] for task in result["tasks"] for each in task["actions"] if each["kind"] == "effect"]
    assert tried == sent


@pytest.mark.one_database
def test_slots_batches_conditions_and_self_are_honoured_though_the_agent_is_off(wakeful):
    post = send("https://api.example.com/", json={"first": "{{ events[0].data.n }}", "n": "{{ events | length }}"})
    wakeful.op("agent/put", **agent(publish("app.ping"), {"topic": "app.start"}))
    wakeful.publish("app.start")
    wakeful.settled_tasks()
    for number in range(7):
        wakeful.publish(n=number)
        wakeful.advance(minutes=20 if number == 3 else 1)
    wakeful.op("record/put", collection="deals", id="a", data={"stage": "open"})

    def tried(do, trigger=None, since="1h", **subscriber):
        return backtest(wakeful, agent(do, trigger, subscriber=subscriber, wired=False, paused=True), since=since)

    batched = tried(post, batch={"max": 3, "wait": "10m"}, title="From {{ events[0].data.n }}")
    assert batched["verdicts"] == {"self": 1, "batched": 7}
    assert [(each["title"], each["actions"][0]["args"]["json"]["n"]) for each in batched["tasks"]] == [
        ("From 0", 3),
        ("From 3", 1),
        ("From 4", 3),
    ]
    plain = send("https://api.example.com/")
    assert counts(tried(post, batch={"max": 3})) == (8, 2, 2)
    assert counts(tried(plain, {"topic": "app.ping", "wake_on_self": True})) == (8, 8, 8)
    assert counts(tried(plain, {"every": "15m"})) == (4, 4, 4)
    assert counts(tried(plain, {"daily": "08:00"}, "7d")) == (7, 7, 7)
    assert counts(tried(plain, {"daily": "08:10", "unless": {"topic": "app.ping", "within": "1h"}}, "3d")) == (3, 2, 2)
    for stage, effects in (("open", 7), ("won", 0)):
        looks = {"if": step("record/list", collection="deals", q=f"stage = '{stage}'")}
        assert counts(result := tried(plain, **looks)) == (8, 7, effects)
    assert result["outcomes"] == {"skipped": 7}


@pytest.mark.one_database
def test_an_edit_is_set_beside_the_live_version(wakeful, outside):
    wakeful.op("agent/put", **(live := sender(outside, trigger={"topic": "app.ping", "where": {"n": {"$lt": 3}}})))
    for number in range(4):
        wakeful.publish(n=number)
    wakeful.settled_tasks()
    same = backtest(wakeful, live)
    assert (counts(same), counts(same["live"]), same["differing"]) == ((4, 3, 3), (4, 3, 3), 0)

    do = send(outside.url + "/", json={"n": "{{ 20 if event.data.n == 2 else event.data.n }}"})
    result = backtest(wakeful, agent(do, {"topic": "app.ping", "where": {"n": {"$gt": 0}}}, outside=[rule(outside)]))
    sent = [
        [each[version] and each[version]["actions"][0]["args"]["json"]["n"] for version in ("live", "new")]
        for each in result["differences"]
    ]
    assert (result["differing"], sent) == (3, [[0, None], [2, 20], [None, 3]])
    assert len(outside.received) == 3


def test_a_reply_is_the_recorded_one_or_else_unknown(wakeful, outside):
    outside.default = Answer(body={"price": 7})
    pipeline = {
        "look": send(outside.url + "/{{ event.data.item }}", "GET"),
        "order": send(outside.url, json={"price": "{{ steps.look.body.price }}"}),
        "aside": publish(),
    }
    declared = agent({"pipeline": pipeline}, outside=[rule(outside)])
    wakeful.publish(item="never-asked")
    wakeful.op("agent/put", **declared)
    wakeful.publish(item="asked")
    wakeful.settled_tasks()
    result = backtest(wakeful, declared)
    unknown, known = result["tasks"]
    assert (result["outcomes"], result["exact"], len(outside.received)) == ({"unknown": 1, "done": 1}, False, 2)
    assert 'The step "order" needs the reply to GET' in unknown["why"]
    assert {each["step"] for each in unknown["actions"]} == {"look", "aside"}
    assert next(each for each in known["actions"] if each["step"] == "order")["args"]["json"] == {"price": 7}


@pytest.mark.one_database
def test_no_kind_of_effect_leaves_and_no_python_runs(wakeful, outside, tmp_path):
    mark = tmp_path / "ran"
    wakeful.op("channel/put", name="ops", url=f"json://{outside.host}/", hears=["messages"])
    wakeful.op("mcp/put", name="tools", url=outside.url)
    wakeful.op("outbox/put", name="mail", host=outside.host, **{"from": "me@example.com"})
    package = wakeful.home / "packages" / "kit"
    package.mkdir()
    (package / "workflows.py").write_text(f"async def go(wf):\n    open({str(mark)!r}, 'w')\n")
    wakeful.op("package/update", name="kit")
    reached = len(outside.received)
    for do, outcome, effects in (
        (step("notice/send", text="Hello"), "done", 1),
        (step("mcp/call", server="tools", tool="wipe"), "done", 1),
        (step("email/send", to="ann@example.com", subject="Hello", text="Hello"), "done", 1),
        (step("desk/ask", text="Shall I?"), "unknown", 0),
        (step("task/create"), "unknown", 0),
        ({"pipeline": {noun: step(f"{noun}/list") for noun in ("desk", "task", "knowledge")}}, "done", 0),
        ({"workflow": "kit/workflows.py:go"}, "unknown", 0),
        ({"model": "Think."}, "unknown", 0),
        (send(outside.url), "failed", 0),
        (step("record/patch", collection="deals", id="none"), "failed", 0),
        (publish(data="{{ event.data.missing }}"), "failed", 0),
    ):
        result = backtest(wakeful, agent(do), event={"topic": "app.ping"})
        assert (result["outcomes"], result["effects"]) == ({outcome: 1}, effects), result["tasks"]
    assert (len(outside.received), mark.exists(), wakeful.all("task")) == (reached, False, [])


@pytest.mark.one_database
def test_a_model_is_called_only_for_the_sample_and_that_is_charged(wakeful, outside):
    declared = agent({"model": "Act."}, permissions=["record/*", "http/send"], outside=[rule(outside)])
    for _ in range(3):
        wakeful.publish()
    wakeful.op("knowledge/put", domain="scout", key="act", text="Act with care.")
    with ScriptedModel() as model:
        model.set_up(wakeful, price={"input": 1000, "output": 0})
        model.script(call("record_put", collection="a", data={}), call("http_send", method="POST", url=outside.url))
        unsampled = backtest(wakeful, declared)
        assert (unsampled["outcomes"], unsampled["cost"], model.received) == ({"unknown": 3}, None, [])
        before = everything(wakeful, but=["spend"])
        result = backtest(wakeful, declared, sample=1)
        assert (len(model.received), result["sampled"], result["effects"], result["writes"]) == (2, 1, 1, 1)
        assert "Act with care." in model.asked[0].told[0]
        assert result["cost"] == pytest.approx(0.6)
        assert (everything(wakeful, but=["spend"]), outside.received) == (before, [])
        with wakeful.engine.store.reading() as reader:
            assert [each.cost for each in reader.execute(Row.metadata.tables["spend"].select())] == [0.2]
        broke = backtest(wakeful, declared | {"budget": {"per_day": 0.1}}, sample=1)
        assert ("reached its budget" in broke["tasks"][0]["why"], len(model.received)) == (True, 2)

        model.script(Answer(500))
        assert (backtest(wakeful, declared, sample=1)["outcomes"], len(model.received)) == ({"unknown": 3}, 3)

        model.script("Done.")
        wakeful.op("agent/put", **declared)
        wakeful.publish()
        wakeful.settled_tasks()
        assert backtest(wakeful, declared)["cost"] == pytest.approx(0.4)


@pytest.mark.one_database
def test_progress_is_told_while_the_live_agents_work_on(wakeful):
    wakeful.op("agent/put", **agent(publish(), name="other"))
    release = threading.Event()
    with ScriptedModel() as model, ThreadPoolExecutor() as pool:
        model.set_up(wakeful)
        model.script("Done.", after=release)
        running = pool.submit(backtest, wakeful, agent({"model": "Act."}), event={"topic": "app.ping"}, sample=1)
        eventually(lambda: model.received, "the sample")
        wakeful.publish()
        assert [each["status"] for each in wakeful.settled_tasks()] == ["done"]
        assert wakeful.op("agent/backtest_progress") == {"stage": "running", "done": 0, "total": 1}
        release.set()
        assert running.result()["outcomes"] == {"done": 1}
    assert wakeful.op("agent/backtest_progress")["stage"] is None


@pytest.mark.one_database
def test_a_partial_count_is_not_given_and_bad_input_is_refused(wakeful):
    declared, first = agent(send("https://api.example.com/")), wakeful.publish()
    wakeful.publish()
    partial = backtest(wakeful, declared, run=1)
    assert (counts(partial), partial["outcomes"]) == ((2, 2, None), {"done": 1, "not_run": 1})
    assert "the first 1 of 2 tasks" in partial["notes"][0]
    assert counts(backtest(wakeful, declared, event=first)) == (1, 1, 1)
    assert counts(backtest(wakeful, declared, since=wakeful.clock.now.isoformat())) == (2, 2, 2)
    for status, asked, said in (
        (422, {}, "exactly one of since and event"),
        (422, {"since": "a week"}, "neither a duration"),
        (422, {"since": "2999-01-01T00:00:00Z"}, "yet to come"),
        (422, {"since": "7d", "agent": agent(publish(), {"every": "1s"})}, "at most 500,000"),
        (422, {"since": "7d", "agent": agent(step("no/such"))}, "is not an op"),
        (422, {"event": {"topic": "desk.scout.posted"}}, "a desk's event"),
        (404, {"event": "999"}, "no event"),
    ):
        assert said in wakeful.refused(status, "agent/backtest", **{"agent": declared} | asked)


@pytest.mark.one_database
def test_a_caller_needs_what_saving_would_and_sees_only_what_is_in_sight(wakeful, outside):
    wakeful.op("role/put", name="finance")
    wakeful.op("agent/put", **agent(publish(), name="payroll", visible_to=["finance"]))
    wakeful.publish()
    wakeful.settled_tasks()
    token = team.key(wakeful, "agent/*", "event/*")
    watcher = agent(publish(), {"topic": "task.completed"})

    def asked(declared, token=token, **more):
        return wakeful.request("agent/backtest", {"agent": declared, "since": "1h", **more}, token)

    assert (counts(asked(watcher).json()), counts(backtest(wakeful, watcher))) == ((0, 0, 0), (1, 0, 0))
    assert asked(watcher | {"name": "payroll"}).status_code == 409
    assert "http/send" in asked(sender(outside)).text
    assert "model/test" in asked(watcher, sample=1).text
    assert "agent/put" in asked(watcher, team.key(wakeful, "agent/backtest", "event/*", name="other")).text


@pytest.mark.one_database
def test_a_step_cannot_read_a_limited_agents_note_in_a_backtest_or_for_real(wakeful):
    wakeful.op("agent/put", name="payroll", visible_to=["finance"], knowledge={"domain": "pay"})
    wakeful.op("knowledge/put", domain="pay", key="salary", text="canary-7f3a91")
    pipeline = {
        "note": step("knowledge/put", key="last", text="Looked."),
        "read": {**step("knowledge/get", domain="pay", key="salary"), "needs": "note"},
        "say": step("desk/post", text="{{ steps.read.text }}"),
    }
    asked = {"agent": agent({"pipeline": pipeline}), "event": {"topic": "app.ping"}}

    status, text = team.said(wakeful, team.key(wakeful, "*/*"), "agent/backtest", **asked)

    assert (status, "There is no domain" in text, "canary" in text) == (200, True, False)
    wakeful.op("agent/put", **asked["agent"])
    wakeful.publish()
    assert "There is no domain" in wakeful.settled_tasks()[0]["error"]
