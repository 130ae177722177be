import socket

import aiohttp
import httpx
import pytest

from support.agents import agent, send, sender
from support.waiting import tasks_become
from wakeful.engine.declarations.hosts import HostRule
from wakeful.engine.outside import hosts
from wakeful.engine.refusals import Forbidden

RULES = [
    HostRule(host="api.example.com", methods=["GET"], paths=["/search*", "/a[1]"]),
    HostRule(host="api.example.com"),
    HostRule(host="*.example.org"),
    HostRule(host="example.net:8443"),
    HostRule(host="127.0.0.1:8999", methods=["POST"], paths=["/open/*"]),
    HostRule(host="tls.example:443"),
]


def clear(request):
    method, url = request.split()
    return hosts.clear(RULES, method, httpx.URL(url))


@pytest.mark.parametrize(
    ("asked", "position"),
    [
        ("GET https://API.example.com:443/search/x?q=1", 0),
        ("GET https://api.example.com/a[1]", 0),
        ("GET https://api.example.com/a1", 1),
        ("POST https://api.example.com/search", 1),
        ("GET https://api.example.com/search/%2e%2e/admin", 1),
        ("GET https://api.example.com:8443/search", None),
        ("GET https://api.example.com.other.example/search", None),
        ("GET http://a.b.example.org/", 2),
        ("GET https://example.org/", None),
        ("GET https://notexample.org/", None),
        ("GET https://example.net:8443/", 3),
        ("GET https://example.net/", None),
        ("POST http://127.0.0.1:8999/open/door", 4),
        ("GET https://tls.example/", 5),
    ],
)
def test_first_rule_that_matches_decides(asked, position):
    assert clear(asked) is (None if position is None else RULES[position])


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ("GET http://127.0.0.1:8999/open/door", "none of its rules covers GET /open/door"),
        ("POST http://127.0.0.1:8999/open/../shut", "none of its rules covers POST /shut"),
        ("POST http://127.0.0.1:9000/open/door", "no rule names it"),
        *(
            (f"GET https://{host}/", "private address")
            for host in ("localhost", "a.localhost.", "10.1.2.3", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]")
        ),
        ("GET http://example.com/", "Plain HTTP"),
        ("GET http://tls.example/", "Plain HTTP"),
    ],
)
def test_private_address_or_plain_http_needs_a_rule(asked, cause):
    with pytest.raises(Forbidden, match=cause):
        clear(asked)


@pytest.fixture
def names_lead_to_loopback(monkeypatch):
    async def resolve(self, host, port=0, family=socket.AF_INET):
        return [{"hostname": host, "host": "127.0.0.1", "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}]

    monkeypatch.setattr(aiohttp.ThreadedResolver, "resolve", resolve)


@pytest.mark.one_database
@pytest.mark.usefixtures("names_lead_to_loopback")
def test_host_with_no_rule_gets_a_card_and_is_refused_if_its_name_leads_inside(wakeful, outside):
    wakeful.op("agent/put", **agent(send(f"https://inside.example:{outside.server_port}/")))
    wakeful.publish()
    card = wakeful.open_card()
    assert "No rule" in card["why"]

    wakeful.op("signoff/approve", id=card["id"])

    (task,) = tasks_become(wakeful, "failed")
    assert "private address" in task["error"]
    assert outside.received == []


@pytest.mark.one_database
@pytest.mark.usefixtures("names_lead_to_loopback")
def test_name_that_a_rule_allows_may_lead_inside(wakeful, outside):
    host = f"inside.example:{outside.server_port}"
    wakeful.op("agent/put", **agent(send(f"http://{host}/"), outside=[{"host": host, "signoff": "never"}]))
    wakeful.publish()

    tasks_become(wakeful, "done")
    assert outside.received[0].headers["Host"] == host


@pytest.mark.one_database
def test_rule_withdrawn_after_an_approval_stops_the_send(wakeful, outside):
    wakeful.op("agent/put", **sender(outside, "always"))
    wakeful.publish()
    card = wakeful.open_card()
    wakeful.op("agent/pause", name="scout")
    wakeful.op("signoff/approve", id=card["id"])

    wakeful.op("agent/put", **sender(outside) | {"outside": []})
    wakeful.op("agent/resume", name="scout")

    (task,) = tasks_become(wakeful, "failed")
    assert "private address" in task["error"]
    assert outside.received == []
