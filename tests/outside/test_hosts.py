import httpx
import pytest

from support.agents import agent, rule, send, sender
from support.outside import Answer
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
    HostRule(host="*.0.0.1"),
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
        ("GET https://127.0.0.1/", "no rule names it"),
        ("GET http://example.com/", "Plain HTTP"),
        ("GET http://tls.example/", "Plain HTTP"),
    ],
)
def test_private_address_or_plain_http_needs_a_rule(asked, cause):
    with pytest.raises(Forbidden, match=cause):
        clear(asked)


def test_address_is_known_for_private_however_it_is_spelled():
    inside = """127.1 2130706433 0x7f.0.0.1 0x7f000001 0177.0.0.1 127.0.0.1. 0 169.254.0.1 100.64.0.1 192.0.0.100
        224.0.0.1 :: ::127.0.0.1 ::ffff:7f00:1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1
        fe80::1%eth0 fec0::1 fd00::1 ff02::1""".split()  # noqa: SIM905
    public = ["8.8.8.8", "134744072", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8", "example.com", "0x.org"]

    assert list(filter(hosts.is_private, inside + public)) == inside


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
def test_name_leads_inside_only_if_its_rule_says_so_whether_asked_for_or_redirected_to(wakeful, outside):
    port = outside.server_port

    def ending(url, **named):
        rules = [rule(outside), {"signoff": "never", **named}]
        wakeful.op("agent/put", **agent(send(url, "GET"), outside=rules))
        wakeful.publish()
        return wakeful.settled_tasks()[-1]["error"]

    host = f"inside.example:{port}"
    assert ending(f"http://{host}/", host=host, private=True) is None
    assert f'add {{host: "{host}", private: true}}' in ending(f"http://{host}/", host=host)
    assert "private: true" in ending(f"http://{host}/", host=f"*.example:{port}")
    assert ending(f"http://localhost:{port}/", host=f"localhost:{port}") is None
    outside.answers.append(Answer(302, headers={"Location": f"http://{host}/"}))
    assert "private: true" in ending(outside.url, host=host)

    assert [each.headers["Host"] for each in outside.received] == [host, f"localhost:{port}", outside.host]


@pytest.mark.one_database
@pytest.mark.usefixtures("names_lead_to_loopback")
def test_only_a_polls_own_host_may_lead_inside(wakeful, outside):
    own, other = (f"{name}.example:{outside.server_port}" for name in ("own", "other"))
    outside.default = Answer(302, headers={"Location": f"http://{other}/"})
    wakeful.op("poll/put", name="list", url=f"http://{own}/", hosts=[other], schedule={"every": "1h"})

    assert f"{other} leads to a private address" in wakeful.op("poll/look", name="list")["why"]
    assert {each.headers["Host"] for each in outside.received} == {own}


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
