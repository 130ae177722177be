"""Rate, backlog and memory. Each refuses only the sender that is past it, and the operator is told."""

import http.client
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from support.agents import agent, publish, sender
from support.outside import Turnstile
from support.waiting import eventually
from wakeful.engine import allowances
from wakeful.engine.intake import Intake
from wakeful.engine.settings import Settings

SECRET = "s"


@pytest.fixture
def deliver(wakeful):
    for name in ("github", "other"):
        wakeful.op("ingress/create", name=name, scheme="github", secret=SECRET)
    return lambda body=b"{}", secret=SECRET, **options: wakeful.deliver_from_github(body, secret, **options)


def told(reply):
    return reply.status_code, reply.headers.get("Retry-After")


def test_by_default_a_long_race_and_a_large_burst_pass_even_if_the_clock_is_set_back():
    now = datetime(2027, 1, 1, tzinfo=UTC)
    rate = allowances.Rate(Settings.model_fields["max_rate"].default, now)
    assert not any(rate.take(1000, now) for _ in range(200))
    assert not any(rate.take(2500, now + timedelta(seconds=second - 3600)) for second in range(7200))


@pytest.mark.one_database
def test_a_sender_past_its_rate_is_told_when_to_come_back_and_no_other_is_refused(wakeful, deliver, monkeypatch):
    wakeful.op("agent/put", **agent(publish(), {"topic": "hook.github.>"}))
    key = wakeful.op("key/create", name="ci", permissions=["task/list"])["token"]
    wakeful.op("collection/put", name="stock")
    partner = {"Authorization": "Bearer " + wakeful.op("share/create", name="acme", collection="stock")["key"]}
    wakeful.engine.settings.max_rate = 1  # The owner has called already, and keeps the default.
    monkeypatch.setattr(allowances, "BURST_SECONDS", 3)

    assert [deliver(secret="forged").status_code for _ in range(5)] == [401] * 5
    assert [told(deliver(delivery=each)) for each in "abcde"] == [(202, None)] * 3 + [(429, "1")] * 2
    assert deliver(delivery="a").status_code == deliver(ingress="other").status_code == 202

    assert [wakeful.request("task/list", token=key).status_code for _ in range(4)] == [200, 200, 200, 429]
    mcp = wakeful.http.post("/mcp", json={}, headers={"Authorization": f"Bearer {key}"})
    assert (told(mcp), "--max-rate" in mcp.json()["error"]["message"]) == ((429, "1"), True)
    assert [wakeful.http.post("/shares/acme/list", headers=partner).status_code for _ in range(4)] == [200] * 3 + [429]

    wakeful.advance(seconds=1)
    assert (deliver(delivery="d").status_code, wakeful.request("task/list", token=key).status_code) == (202, 200)

    wakeful.advance(seconds=1)
    refusals = [
        (each["data"]["sender"], each["data"]["count"]) for each in wakeful.all("event", "topic = 'server.refused'")
    ]
    assert refusals == [("ingress:github", 2), ("key:ci", 2), ("share:acme", 1)]
    assert len(wakeful.settled_tasks()) == 4
    wakeful.restart()
    assert "turned away" in wakeful.op("agent/grid")["items"][0]["health_why"]
    wakeful.advance(minutes=11)
    assert wakeful.op("agent/grid")["items"][0]["health"] == "healthy"


def test_only_what_would_wake_none_but_an_agent_that_is_behind_is_refused(wakeful, deliver, outside):
    wakeful.engine.settings.max_backlog = 2
    outside.default = turnstile = Turnstile()
    slow = sender(outside, trigger={"topic": "*.github.>", "where": {"skip": {"$exists": False}}})
    wakeful.op("agent/put", **slow)
    wakeful.op("agent/put", **agent(publish(), {"topic": "hook.*.push"}, name="quick"))
    by_api = {"topic": "app.github.ping", "key": "first"}
    first = wakeful.op("event/publish", **by_api)

    assert [told(deliver(delivery=each)) for each in "abc"] == [(202, None), (202, None), (429, "30")]
    assert told(wakeful.request("event/publish", by_api | {"key": "second"})) == (429, "30")
    assert told(wakeful.request("task/create", {"agent": "scout"})) == (429, "30")
    assert "--max-backlog" in wakeful.op("ingress/deliveries", name="github")["items"][0]["why"]

    assert wakeful.op("event/publish", **by_api) == first
    passing = {
        "a repeat": deliver(delivery="a"),
        "filtered out": deliver(b'{"skip": 1}'),
        "another ingress": deliver(ingress="other", event="push"),
        "wanted by another agent too": deliver(event="push"),
    }
    assert [name for name, reply in passing.items() if reply.status_code != 202] == []

    turnstile.let_through()
    assert len(wakeful.settled_tasks("agent = 'quick'")) == 2
    assert deliver(delivery="c").status_code == 202
    assert len(wakeful.settled_tasks("agent = 'scout'")) == len(outside.received) == 5


@pytest.mark.one_database
def test_a_sender_with_too_much_waiting_for_the_writer_is_refused_and_no_other(wakeful, deliver, monkeypatch):
    monkeypatch.setattr(allowances, "MOST_BYTES", 2500)
    body, go_on, waiting = b"{}".ljust(1000), threading.Event(), []
    write = wakeful.engine.write
    monkeypatch.setattr(wakeful.engine, "write", lambda *command: waiting.append(command) or write(*command))
    wakeful.engine.submit(lambda commit: go_on.wait(60))

    with ThreadPoolExecutor(4) as pool:
        replies = []
        for ingress in ("github", "github", "github", "other"):
            replies.append(pool.submit(deliver, body, ingress=ingress))
            eventually(lambda: len(waiting) == len(replies))  # A refusal is written down too.
        go_on.set()

    assert [told(each.result()) for each in replies] == [(202, None), (202, None), (429, "1"), (202, None)]
    assert deliver(body).status_code == 202


@pytest.mark.one_database
def test_stalled_uploads_make_way_for_the_real_sender_and_for_another_ingress(wakeful, deliver, monkeypatch):
    monkeypatch.setattr(allowances, "MOST_BYTES", 2_500_000)
    monkeypatch.setattr(uploads := wakeful.engine.service(Intake).uploads, "_largest", 0)

    def begin(ingress):
        before = sum(uploads._sizes.values())
        connection = http.client.HTTPConnection("127.0.0.1", wakeful.port, timeout=30)
        connection.request("POST", f"/hooks/{ingress}", b"x" * 700_000, {"Content-Length": "700001"})
        eventually(lambda: sum(uploads._sizes.copy().values()) == before + 700_000)
        return connection

    def finish(connection):
        with closing(connection):
            connection.send(b"x")
            return connection.getresponse().status

    stalled = [begin(ingress) for ingress in ("other", "github", "github")]
    assert deliver(b"{}".ljust(1_000_000)).status_code == 202
    assert [finish(each) for each in stalled] == [401, 429, 401]
    assert not uploads._sizes


@pytest.mark.one_database
def test_a_node_whose_lease_has_lapsed_says_so_at_each_door_and_counts_what_it_lost(wakeful, deliver, monkeypatch):
    wakeful.op("agent/put", **agent(publish(), {"topic": "hook.github.>"}))
    with monkeypatch.context() as lapsed:
        lapsed.setattr(type(wakeful.engine.lease), "term", None)
        refused = [deliver(), deliver(secret="forged"), deliver(ingress="unheard-of"), wakeful.request("task/list")]
        assert [told(each) for each in (*refused, wakeful.http.get("/healthz"))] == [(503, "5")] * 5
        page = wakeful.http.get("/tasks", headers={"Accept": "text/html"})
        assert (page.status_code, "<h1>Wakeful cannot reach its database" in page.text) == (503, True)
        metrics = wakeful.http.get("/metrics", headers={"Authorization": f"Bearer {wakeful.token}"})
        assert "wakeful_node_up 0.0" in metrics.text

    wakeful.advance(seconds=1)
    assert [each["data"]["count"] for each in wakeful.all("event", "topic = 'server.refused'")] == [1]
    assert "turned away" in wakeful.op("agent/grid")["items"][0]["health_why"]
