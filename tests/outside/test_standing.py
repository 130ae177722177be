import threading
from datetime import timedelta

import pytest

from support.agents import agent, rule, send, sender
from support.outside import Answer
from support.team import key, person, said
from support.waiting import eventually, tasks_become
from wakeful.engine.declarations.approval import Rule
from wakeful.engine.declarations.request import HttpRequest


def terms(wakeful, outside, **changed):
    until = (wakeful.clock() + timedelta(days=7)).isoformat()
    goes = {"agent": "scout", "method": "POST", "scheme": "http", "host": outside.host, "path": "/"}
    return goes | {"where": {"json.cents": {"$lte": 500}}, "per_day": 3, "until": until} | changed


def granted(wakeful, outside, **changed):
    wakeful.op("agent/put", **sender(outside, "always", concurrency=20))
    return wakeful.op("approval/grant", **terms(wakeful, outside, **changed))["id"]


def is_asked(wakeful, **data):
    """Whether the next request makes a card, which is then rejected."""
    before = len(wakeful.all("task"))
    wakeful.publish(**data or {"cents": 1})
    task = eventually(lambda: [each for each in wakeful.all("task")[before:] if each["status"] in ("done", "blocked")])
    if asked := task[0]["status"] == "blocked":
        wakeful.op("signoff/reject", id=wakeful.open_card()["id"])
    return asked


def test_a_rule_covers_only_what_it_knows():
    refunds = Rule.parse(
        {
            "agent": "a",
            "method": "POST",
            "host": "pay.example",
            "path": "/orders/*/refund",
            "secret": "pay",
            "where": {"json.cents": {"$lte": 500}, "query.mode": "test"},
            "fields": ["json.note", "json.meta.by", "json.lines.*.sku", "headers.accept"],
            "per_day": 1,
            "until": "2030-01-01T00:00:00Z",
        }
    )
    url = "https://pay.example/orders/7/refund?mode=test"
    usual = {"method": "POST", "url": url, "secret": "pay", "json": {"cents": 500}}
    bodies = [{"cents": 501}, {"cents": "5"}, {"cents": [5]}, {}, [{"cents": 5}]]
    extras = [{"to": None}, {"to": {}}, {"note": {"to": 1}}, {"meta.by": 1}, {"lines": [{"sku": 1, "to": 1}]}]
    segments = ["7/8", "7%2F8", "%2e%2e", "%252e%252e", "7;x", "7%5C8", ""]
    urls = [url + "&to=x", url + "&to", url + "&mode=live", url.replace("https", "http"), url.replace("e/", "e:8/", 1)]
    covered = [{}, {"headers": {"Accept": "x"}}, {"json": {"cents": 1, "meta": {"by": "x"}, "lines": [{"sku": 1}]}}]
    not_covered = [
        *({"json": each} for each in bodies),
        *({"json": {"cents": 5} | each} for each in extras),
        *({"url": each} for each in (*urls, *(url.replace("7", each) for each in segments))),
        *({"headers": each} for each in ({"X-HTTP-Method-Override": "DELETE"}, {"Accept": "a", "accept": "b"})),
        *({"method": "PUT"}, {"secret": "other"}, {"secret": None}, {"json": None, "form": {"cents": 5}}),
    ]
    assert [each for each in covered + not_covered if refunds.covers(HttpRequest.parse(usual | each))] == covered


def test_no_more_than_the_daily_limit_goes_unasked_and_each_use_is_in_the_ledger(wakeful, outside):
    approval = granted(wakeful, outside)
    assert is_asked(wakeful, cents=501)
    wakeful.op("agent/pause", name="scout")
    for _ in range(12):
        wakeful.op("task/create", agent="scout", input={"cents": 5})
    wakeful.op("agent/resume", name="scout")

    eventually(lambda: wakeful.op("signoff/count")["open"] == 9 and len(wakeful.all("task", "status = 'done'")) == 3)
    assert [each["granter"] for each in wakeful.all("effect", f"approval = '{approval}'")] == ["owner"] * 3
    assert [(each["uses"], each["uses_today"]) for each in wakeful.all("approval")] == [(3, 3)]
    for card in wakeful.all("signoff", "status = 'open'"):
        wakeful.op("signoff/reject", id=card["id"])
    wakeful.restart()
    assert is_asked(wakeful)
    wakeful.advance(days=1)
    assert not is_asked(wakeful)
    wakeful.advance(days=7)
    assert is_asked(wakeful)
    assert (wakeful.all("approval")[0]["status"], len(outside.received)) == ("expired", 4)


@pytest.mark.one_database
def test_a_retry_is_not_another_use_and_is_not_covered_once_the_rule_is_revoked(wakeful, outside):
    approval, held = granted(wakeful, outside, per_day=1), threading.Event()
    outside.answers.extend([Answer(429), Answer(429, after=held)])
    wakeful.publish(cents=5)
    tasks_become(wakeful, "blocked")
    wakeful.advance(minutes=10)
    eventually(lambda: len(outside.received) == 2)

    assert wakeful.op("approval/revoke", id=approval)["uses"] == 1
    held.set()
    tasks_become(wakeful, "blocked")
    wakeful.advance(minutes=10)

    assert (wakeful.open_card()["kind"], len(outside.received)) == ("effect", 2)
    assert "Revoked by owner" in wakeful.refused(409, "approval/revoke", id=approval)


@pytest.mark.one_database
def test_a_card_that_is_open_stays_a_persons_to_decide(wakeful, outside):
    steps = {name: send(outside.url, json={"cents": 5}) | {"needs": []} for name in ("one", "two")}
    wakeful.op("agent/put", **agent({"pipeline": steps}, outside=[rule(outside, "always")]))
    wakeful.publish()
    first, second = eventually(lambda: len(cards := wakeful.all("signoff")) == 2 and cards)
    wakeful.op("approval/grant", **terms(wakeful, outside))

    wakeful.op("signoff/approve", id=first["id"])

    eventually(lambda: outside.received)
    tasks_become(wakeful, "blocked")
    assert (wakeful.open_card()["id"], len(outside.received)) == (second["id"], 1)


@pytest.mark.one_database
def test_only_a_person_who_could_approve_alone_grants_one_and_it_ends_when_they_cannot(wakeful, outside):
    declared, asked = sender(outside, "always", queue={"role": "finance"}), terms(wakeful, outside, per_day=9)
    wakeful.op("agent/put", **declared)
    wakeful.op("account/put", name="robot", permissions=["approval/*", "signoff/*"])
    insider = person(wakeful, "in", "approval/*", "signoff/*", roles=["finance"])
    for token, why in (
        (person(wakeful, "out", "approval/*", "signoff/*"), "finance"),
        (person(wakeful, "reader", "approval/*", roles=["finance"]), "may not approve"),
        (key(wakeful, "approval/*", "signoff/*", account="robot"), "Only a person"),
    ):
        status, text = said(wakeful, token, "approval/grant", **asked)
        assert (status, why in text) == (403, True)
    for bad in ({"until": None}, {"until": "2999-01-01T00:00:00Z"}, {"host": "*.a.example"}, {"where": {"cents": 1}}):
        assert next(iter(bad)) in wakeful.refused(422, "approval/grant", **asked | bad)

    assert said(wakeful, insider, "approval/grant", **asked)[0] == 200
    wakeful.op("agent/put", **declared, purpose="The same agent still")
    assert not is_asked(wakeful)
    wakeful.op("person/put", email="in@example.com", roles=["role-of-in"])
    assert is_asked(wakeful)

    wakeful.op("approval/grant", **asked)
    two = {**declared["subscribers"][0], "name": "large", "trigger": {"topic": "app.large"}, "queue": {"people": 2}}
    wakeful.op("agent/put", **declared | {"subscribers": [*declared["subscribers"], two]})
    assert (is_asked(wakeful), is_asked(wakeful, topic="app.large", cents=1)) == (False, True)

    wakeful.op("agent/delete", name="scout")
    wakeful.op("agent/put", **declared)
    assert is_asked(wakeful)
    wakeful.advance(seconds=1)
    assert [each["status"] for each in wakeful.all("approval")] == ["lapsed", "lapsed"]
    wakeful.op("agent/put", **declared | {"queue": {"people": 2}})
    assert "two people" in wakeful.refused(403, "approval/grant", **asked)


def test_ten_like_requests_in_a_row_approved_unedited_are_offered_as_a_rule(wakeful, outside):
    do = send(outside.url + "/v1/orders/{{ event.data.cents }}?mode=live", json="{{ event.data }}")
    wakeful.op("agent/put", **agent(do, outside=[rule(outside, "always")]))

    def approve(cents, **edit):
        wakeful.publish(cents=cents, note=f"For {cents}", currency="eur")
        wakeful.op("signoff/approve", id=wakeful.open_card()["id"], edit=edit)

    approve(1, json={"cents": 2})
    for cents in range(11, 20):
        approve(cents)
    assert wakeful.op("approval/offers")["items"] == []
    approve(20)

    (offer,) = wakeful.op("approval/offers")["items"]
    assert {name: offer["rule"][name] for name in ("path", "where", "fields")} == {
        "path": "/v1/orders/*",
        "where": {
            "json.cents": {"$gte": 11, "$lte": 20},
            "json.currency": {"$eq": "eur"},
            "query.mode": {"$eq": "live"},
        },
        "fields": ["json.note"],
    }
    approval = wakeful.op("approval/grant", **offer["rule"])["id"]
    assert not is_asked(wakeful, cents=15, note="New", currency="eur")
    assert wakeful.op("approval/offers")["items"] == []
    wakeful.op("approval/revoke", id=approval)
    assert wakeful.op("approval/offers")["items"] == []


@pytest.mark.one_database
def test_an_agent_with_a_rule_is_edited_only_by_someone_who_could_grant_it(wakeful):
    wakeful.op("agent/put", name="scout")
    token = wakeful.op("key/create", name="editor", permissions=["agent/put"])["token"]
    assert wakeful.request("agent/put", {"name": "scout", "note": "One"}, token).status_code == 200
    until = "2027-02-01T00:00:00Z"
    wakeful.op("approval/grant", agent="scout", method="POST", host="api.example.com", path="/", per_day=1, until=until)

    assert "approval/grant:scout" in wakeful.request("agent/put", {"name": "scout", "note": "Two"}, token).text


@pytest.mark.one_database
def test_a_redirect_is_followed_only_as_far_as_the_rule_reaches(wakeful, outside):
    wakeful.op("agent/put", **agent(send(f"{outside.url}/issues/1", "GET"), outside=[rule(outside, "always")]))
    wakeful.op("approval/grant", **terms(wakeful, outside, method="GET", path="/issues/*", where={}))
    outside.answers += [Answer(302, headers={"Location": each}) for each in ("/issues/2", "/admin")]
    wakeful.publish()

    assert "needs a sign-off of its own" in wakeful.settled_tasks()[0]["error"]
    assert [each.path for each in outside.received] == ["/issues/1", "/issues/2"]
