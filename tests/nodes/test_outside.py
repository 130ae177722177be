"""What reaches the outside has one result, and keeps to its limits, however many nodes there are."""

import threading
from datetime import timedelta

import httpx

from support.agents import agent, publish, sender
from support.oauth import Provider
from support.outside import Answer, Outside
from support.team import as_header, in_the_console, signed_in
from support.waiting import eventually, tasks_become
from wakeful.engine.notices import urls
from wakeful.engine.outside.mcp.servers import McpServers
from wakeful.store.models import Reservation

CANARY = "canary-7f3a91-long-enough"


def on_each_node(nodes, outside, **declared):
    """Two nodes, each with an agent of its own that sends on `app.NAME`."""
    pair = [first := nodes.start(role=["a"]), nodes.start(role=["b"], public_url=first.url)]
    for name in "ab":
        pinned = {"name": name, "runs_on": name, "trigger": {"topic": f"app.{name}"}}
        first.op("agent/put", **sender(outside, **pinned, **declared))
    return pair


def test_what_is_set_up_on_one_node_is_listed_masked_and_forgotten_on_another(pair, outside, model):
    first, second = pair
    model.set_up(first, name="it")
    mail = {"host": "127.0.0.1", "from": "a@example.com", "user": "a"}
    first.op("outbox/put", name="it", password=f"{CANARY}-1", **mail)
    first.op("mcp/put", name="it", command=["true"], env={"API_KEY": f"{CANARY}-2"})
    first.op("channel/put", name="it", url=urls.ntfy(CANARY, outside.url))
    first.op("collection/put", name="it")
    first.op("knowledge/put", domain="fruit", key="k", text="Ripe pears.")
    nouns = ("model", "outbox", "mcp", "channel", "collection")

    def masked():
        texts = [f"{CANARY}-1", f"{CANARY}-2", urls.ntfy(CANARY, outside.url)]
        return [bool(second.engine.masks.found_in(each)) for each in texts]

    assert [[each["name"] for each in second.all(noun)] for noun in nouns] == [["it"]] * 5
    assert [each["key"] for each in second.op("knowledge/search", query="pear")["items"]] == ["k"]
    assert masked() == [True] * 3
    server = second.engine.service(McpServers).named("it")
    first.op("mcp/put", name="other", command=["true"])
    first.op("mcp/delete", name="other")
    second.all("mcp")
    assert second.engine.service(McpServers).named("it") is server

    for noun in nouns:
        first.op(f"{noun}/delete", name="it")
    assert ([second.all(noun) for noun in nouns], masked()) == ([[]] * 5, [False] * 3)


def test_consent_comes_back_to_another_node_and_each_refresh_token_is_spent_once(nodes, outside):
    first, second = on_each_node(nodes, outside, arguments={"secret": "key"}, secrets=["key"])
    with Provider() as provider:
        first.op("secret/put", **provider.secret_for(outside.host, browser=True))
        cookies = signed_in(first, "a", "owner")
        url = in_the_console(first, cookies, "secret/connect", name="key")["url"]
        back = httpx.get(url, trust_env=False).headers["Location"].removeprefix(first.url)
        assert [node.http.get(back, headers=as_header(cookies)).status_code for node in (second, first)] == [303, 409]

        held = threading.Event()
        provider.answers.append(lambda request: held.wait(30) and provider.answer(request))
        nodes.advance(hours=1)
        first.publish("app.a")
        first.publish("app.b")
        tasks_become(first, "running", "running")
        held.set()

        tasks_become(first, "done", "done")
        assert [each["grant_type"] for each in provider.forms] == ["authorization_code", "refresh_token"]
        assert [each.headers["Authorization"] for each in outside.received] == ["Bearer access-token-2"] * 2


def test_rate_counts_every_node_the_oldest_go_first_and_the_line_outlives_a_node(nodes, outside):
    first, second = on_each_node(nodes, outside, rule_options={"rate": "1/1m"})
    for number, name in enumerate("abbab"):
        first.publish(f"app.{name}", number=number)
        first.settled_tasks()

    def sent_after_a_minute():
        nodes.advance(minutes=1)
        second.settled_tasks()
        return [each.json["number"] for each in outside.received]

    assert [sent_after_a_minute() for _ in range(3)] == [[0, 1], [0, 1, 2], [0, 1, 2, 3]]
    first.stop()
    eventually(lambda: second.all("task")[-1]["run"] > 1, "a take-over")
    second.settled_tasks()
    assert sent_after_a_minute() == [0, 1, 2, 3, 4]


def test_standing_approval_and_a_rest_hold_on_the_node_that_did_not_see_them_begin(nodes, outside):
    first, second = nodes.start(role=["a"]), nodes.start(role=["b"])
    first.op("agent/put", **sender(outside, "always", runs_on="b"))
    until = (nodes.clock() + timedelta(days=7)).isoformat()
    goes = {"method": "POST", "scheme": "http", "host": outside.host, "path": "/", "fields": ["json.n"]}
    first.op("approval/grant", agent="scout", per_day=9, until=until, **goes)
    outside.answers.append(Answer(429, headers={"Retry-After": "60"}))
    first.publish(n=1)
    tasks_become(first, "blocked")

    second.op("agent/put", **sender(outside, "always", runs_on="a"))
    second.publish(n=2)

    assert (tasks_become(first, "blocked", "blocked")[1]["waiting_for"], len(outside.received)) == ("rate", 1)


def test_calls_in_flight_count_against_a_budget_on_every_node_until_theirs_is_gone(nodes, model):
    first, _, doomed = nodes.start(max_runs=3), nodes.start(max_runs=3), nodes.start(role=["none"])
    model.set_up(first)
    first.op("agent/put", **agent({"model": "Think."}, budget={"tokens_per_day": 300}, concurrency=6, runs_on="work"))
    left_behind = {"key": "k", "node": doomed.engine.node.key, "agent": "scout", "tokens": 300}
    doomed.engine.submit(lambda commit: commit.add(Reservation(**left_behind))).result()
    for _ in range(6):
        first.publish()
    tasks_become(first, *["running"] * 6)
    assert not model.received

    doomed.stop()

    assert sorted(task["status"] for task in first.settled_tasks()) == ["blocked"] * 3 + ["done"] * 3
    assert len(model.received) == 3


def test_notice_and_heartbeat_go_once_and_a_card_expires_after_its_node_has_gone(nodes, outside):
    first, second = on_each_node(nodes, outside, signoff="always", queue={"expires": "1h"})
    with Outside() as phone, Outside() as monitor:
        first.op("channel/put", name="team", url=urls.ntfy(CANARY, phone.url), hears=["failures"])
        first.op("agent/put", **agent(publish(data="{{ event.data.absent }}"), runs_on="b"))
        first.op("heartbeat/put", url=monitor.url, every="1m")
        phone.answers.append(Answer(after=(held := threading.Event())))
        first.publish()
        tasks_become(first, "failed")
        nodes.advance(seconds=3)
        eventually(lambda: phone.received, "the first notice")
        first.publish()  # The other node hears of this failure while the first is being told.
        tasks_become(first, "failed", "failed")
        held.set()
        eventually(lambda: second.all("channel")[0]["last_success_at"], "its end")

        def is_all_told():
            nodes.advance()
            return not second.all("channel")[0]["due_at"] and len(monitor.received) > 1

        nodes.advance(minutes=1)
        eventually(is_all_told, "the second notice")
        first.op("heartbeat/delete")
        first.publish("app.a")
        first.open_card()
        first.stop()
        nodes.advance(hours=1)

        tasks_become(second, "failed", "failed", "cancelled")
        assert (len(phone.received), len(monitor.received)) == (2, 2)
