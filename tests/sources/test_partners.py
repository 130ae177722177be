"""Two servers on loopback: one shares a collection, and the other mounts it."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.agents import agent, publish, rule, send
from support.outside import Answer
from support.servers import InProcess
from support.team import key, said
from support.waiting import eventually, tasks_become
from wakeful.engine.sources.partners import mounts, shares

RECORD = {"id": "ada", "_version": 1, "_updated_at": "2027-01-04T08:00:00+00:00"}
QUIET = {"changes": [], "cursor": "1", "more": False}


@pytest.fixture(autouse=True)
def looking_often(monkeypatch):
    monkeypatch.setattr(mounts, "_SECONDS_BETWEEN_LOOKS", dict.fromkeys(mounts._SECONDS_BETWEEN_LOOKS, 0.05))


@pytest.fixture
def partner(tmp_path):
    server = InProcess(tmp_path / "partner").start()
    yield server
    server.stop()


def put(server, name, **data):
    return server.op("record/put", collection="leads", id=name, data=data)


def mount(here, there, name="acme"):
    there.op("collection/put", name="leads")
    share = there.op("share/create", name=name, collection="leads")
    here.op("mount/put", name="theirs", url=share["url"], key=share["key"])
    return share


def arrived(server, count):
    def look():
        events = server.all("event", "topic like 'record.theirs.%'")
        return len(events) >= count and events

    return eventually(look, f"{count} changes")


def becomes(server, state):
    return eventually(lambda: server.all("mount", f"state = '{state}'"), f"the mount to be {state}")[0]


def test_a_mount_reads_the_partners_records_as_they_are_now_and_cannot_change_them(wakeful, partner, monkeypatch):
    share = mount(wakeful, partner)
    for number in range(5):
        put(partner, f"n{number}", size=number, big=2**70)
    record = wakeful.op("record/get", collection="theirs", id="n1")
    assert (record["size"], record["big"], record["_updated_by"]) == (1, 2**70, f"partner:127.0.0.1:{partner.port}")
    page = wakeful.op("record/list", collection="theirs", q="size > 1", limit=2)
    rest = wakeful.op("record/list", collection="theirs", q="size > 1", cursor=page["next"])
    assert [each["id"] for each in page["items"] + rest["items"]] == ["n4", "n3", "n2"]
    monkeypatch.setattr(shares, "BYTES_A_REPLY", 150)
    assert len(wakeful.op("record/list", collection="theirs")["items"]) == 2
    assert [each["size"] for each in wakeful.all("record", collection="theirs")] == [0, 1, 2, 3, 4]
    assert 'no record "n9" in theirs' in wakeful.refused(404, "record/get", collection="theirs", id="n9")
    assert "refused it: q" in wakeful.refused(422, "record/list", collection="theirs", q="size >")

    which = {"collection": "theirs", "id": "n1"}
    for op, arguments in {
        "record/put": which | {"data": {}},
        "record/patch": which,
        "record/delete": which,
        "record/import": {"collection": "theirs", "csv": "id\n1"},
        "collection/put": {"name": "theirs"},
        "collection/delete": {"name": "theirs"},
        "share/create": {"name": "onward", "collection": "theirs"},
    }.items():
        assert "read-only" in wakeful.refused(409, op, **arguments), op
    wakeful.op("collection/put", name="ours")
    assert "already a collection" in wakeful.refused(409, "mount/put", name="ours", url=share["url"], key=share["key"])
    listed = {each["name"]: (each["records"], each["mount"]) for each in wakeful.all("collection")}
    assert listed == {"theirs": (None, "ok"), "ours": (0, None)}
    assert share["key"] not in json.dumps([wakeful.all("mount"), wakeful.all("audit"), partner.all("audit")])

    wakeful.op("agent/put", **agent(publish(data={"size": "{{ records[0].size }}"})))
    wakeful.op("task/create", agent="scout", records=[which])
    tasks_become(wakeful, "done")
    assert wakeful.all("event", "topic = 'app.done'")[0]["data"] == {"size": 1}


def test_a_share_key_opens_one_collection_from_when_it_was_made_and_names_nobody(wakeful):
    put(wakeful, "ada", note="from before")
    put(wakeful, "ada", note="now")
    wakeful.op("record/put", collection="payroll", data={})
    made, other = (wakeful.op("share/create", name=name, collection=name) for name in ("leads", "payroll"))
    put(wakeful, "bob")

    def ask(path, token=made["key"], **arguments):
        return wakeful.http.post(f"/shares/{path}", json=arguments, headers={"Authorization": f"Bearer {token}"})

    assert [each["record"]["id"] for each in ask("leads/changes", after="0").json()["changes"]] == ["bob"]
    for reply in (ask("leads/list"), ask("leads/get", id="ada"), ask("leads/changes", after="0")):
        assert (reply.status_code, "owner" in reply.text) == (200, False)
    assert ask("leads/list", q="_updated_by like 'o%'").status_code == 422
    assert ask("leads/list", collection="payroll").status_code == 422
    refused = [ask("payroll/list"), ask("none/list"), ask("leads/list", other["key"]), ask("leads/list", wakeful.token)]
    assert {(reply.status_code, reply.text) for reply in refused} == {(401, refused[0].text)}
    assert said(wakeful, made["key"], "record/list", collection="leads")[0] == 401

    wakeful.advance(seconds=1)
    wakeful.restart()
    assert {each["name"]: bool(each["used_at"]) for each in wakeful.all("share")} == {"leads": True, "payroll": False}
    wakeful.op("collection/delete", name="leads")
    put(wakeful, "cy")
    assert ask("leads/list").status_code == 401

    almost = key(wakeful, "share/*", "mount/*", "record/*")
    assert "Only an owner" in said(wakeful, almost, "share/create", name="x", collection="leads")[1]
    assert "Only an owner" in said(wakeful, almost, "mount/put", name="x", url=other["url"], key=other["key"])[1]


def test_changes_arrive_once_and_in_order_through_an_outage_of_either_side(wakeful, partner):
    put(partner, "early")
    mount(wakeful, partner)
    won = {"topic": "record.theirs.updated", "where": {"stage": {"$became": "won"}}}
    wakeful.op("agent/put", **agent(publish(data={"was": "{{ event.before.stage }}"}), won))
    partner.op("record/import", collection="leads", csv="id\nquiet", wake=False)
    put(partner, "ada", stage="new")
    put(partner, "ada", stage="won")
    tasks_become(wakeful, "done")
    assert wakeful.all("event", "topic = 'app.done'")[0]["data"] == {"was": "new"}

    partner.stop()
    assert "cannot be reached" in becomes(wakeful, "unreachable")["why"]
    assert "cannot be reached" in wakeful.op("agent/check", **agent(publish(), won))["warnings"][-1]
    wakeful.stop()
    partner.start()
    partner.op("record/delete", collection="leads", id="ada")
    partner.op("record/import", collection="leads", csv="\n".join(["id", *(f"n{n}" for n in range(450))]), wake=True)
    partner.restart()
    wakeful.start()
    arrived(wakeful, 453)
    put(partner, "last")
    assert [(each["topic"].rpartition(".")[2], each["data"]["id"]) for each in arrived(wakeful, 454)] == [
        *(("created", "ada"), ("updated", "ada"), ("deleted", "ada")),
        *(("created", name) for name in (*(f"n{n}" for n in range(450)), "last")),
    ]
    assert becomes(wakeful, "ok")["why"] is None

    for permission, seen in (("record/get:theirs", 100), ("record/get:other", 0)):
        reader = key(wakeful, "event/list", permission, name=f"sees-{seen}")
        assert len(wakeful.request("event/list", {"q": "topic like 'record.%'"}, reader).json()["items"]) == seen


@pytest.mark.one_database
def test_an_unreachable_partner_is_tried_again_a_revoked_share_is_not_and_neither_is_nothing_to_do(wakeful, partner):
    share = mount(wakeful, partner)
    put(partner, "ada")
    condition = {"if": {"op": "record/get", "args": {"collection": "theirs", "id": "ada"}}}
    wakeful.op("agent/put", **agent(publish(), subscriber=condition | {"retry": {"attempts": 2, "backoff": "1m"}}))
    partner.stop()
    assert "cannot be reached" in wakeful.refused(503, "record/list", collection="theirs")
    wakeful.publish()
    tasks_become(wakeful, "blocked")
    partner.start()
    wakeful.advance(minutes=5)
    assert "skipped" not in tasks_become(wakeful, "done")[0]["result"]

    partner.op("share/revoke", name="acme")
    wakeful.publish()
    assert "has revoked the share" in tasks_become(wakeful, "done", "failed")[1]["error"]
    assert "has revoked the share" in becomes(wakeful, "revoked")["why"]
    assert "does not take this key" in wakeful.refused(422, "mount/put", name="x", url=share["url"], key=share["key"])
    mount(wakeful, partner)
    put(partner, "bob")
    eventually(lambda: arrived(wakeful, 1)[-1]["data"]["id"] == "bob", "changes under the new key")

    wakeful.op("mount/delete", name="theirs")
    assert "no collection" in wakeful.refused(404, "record/list", collection="theirs")


@pytest.mark.one_database
def test_a_card_is_stale_once_a_change_to_the_partners_record_has_arrived(wakeful, partner, outside):
    put(partner, "ada", price=1)
    mount(wakeful, partner)
    read = {"op": "record/get", "args": {"collection": "theirs", "id": "ada"}}
    do = {"pipeline": {"lead": read, "quote": send(outside.url, json="{{ steps.lead.price }}")}}
    wakeful.op("agent/put", **agent(do, outside=[rule(outside, "always")]))
    wakeful.publish()
    card = wakeful.open_card()["id"]
    seen = wakeful.op("signoff/get", id=card)
    assert (seen["changes"], "the mount theirs" in seen["outside_text"]) == ([], True)

    put(partner, "ada", price=2)
    arrived(wakeful, 1)
    assert wakeful.request("signoff/approve", {"id": card}).json()["error"]["code"] == "stale"
    (change,) = wakeful.op("signoff/get", id=card)["changes"]
    assert (change["before"], change["after"]) == ({"price": 1}, {"price": 2})
    partner.op("record/delete", collection="leads", id="ada")
    arrived(wakeful, 2)
    assert wakeful.op("signoff/get", id=card)["changes"][0]["after"] is None


@pytest.mark.one_database
def test_nothing_that_a_partner_sends_is_trusted(wakeful, outside):
    for url, words in {"http://partner.invalid/s": "in clear", f"{outside.url}/s?x": "no ?", "s": "not a URL"}.items():
        assert words in wakeful.refused(422, "mount/put", name="theirs", url=url, key="k")
    assert "not what a share gives" in wakeful.refused(422, "mount/put", name="theirs", url=outside.url, key="k")
    replies = {"/changes": Answer(body=QUIET)}
    outside.default = lambda request: replies[request.path]
    wakeful.op("mount/put", name="theirs", url=outside.url, key="k")

    deep = json.loads('{"a":' * 70 + "1" + "}" * 70)
    bad_records = [
        {},
        RECORD | {"id": "a\nb"},
        RECORD | {"_version": "1"},
        RECORD | deep,
        RECORD | {"x": "x" * 600_000},
    ]
    for answer in (
        *(Answer(body={"record": each}) for each in bad_records),
        Answer(body={}),
        Answer(body=b"<html>"),
        Answer(body=b" " * 10_000_001),
        Answer(404),
        Answer(401),
        Answer(307, headers={"Location": f"{outside.url}/moved"}),
    ):
        replies["/get"] = answer
        assert "cannot be reached" in wakeful.refused(503, "record/get", collection="theirs", id="ada")
    assert "/moved" not in {each.path for each in outside.received}

    change = {"change": "created", "record": RECORD | {"_updated_by": "owner"}, "before": None}
    replies["/changes"] = Answer(body=QUIET | {"cursor": "2", "changes": [change, change | {"change": "x.y"}]})
    becomes(wakeful, "unreachable")
    replies["/changes"] = Answer(body=QUIET | {"cursor": "2", "changes": [change]})
    becomes(wakeful, "ok")
    (event,) = arrived(wakeful, 1)
    assert (event["actor"], event["data"]["_updated_by"]) == ("mount:theirs", f"partner:{outside.host}")


@pytest.mark.one_database
def test_a_slow_partner_holds_up_nothing_else(wakeful, outside):
    release = threading.Event()
    slow = Answer(body={"record": RECORD}, after=release)
    outside.default = lambda request: slow if request.path == "/get" else Answer(body=QUIET)
    wakeful.op("mount/put", name="theirs", url=outside.url, key="k")
    which = {"collection": "theirs", "id": "ada"}
    wakeful.op("agent/put", **agent({"op": "record/get", "args": which}, concurrency=40))
    with ThreadPoolExecutor(40) as pool:
        asked = [pool.submit(wakeful.op, "record/get", **which) for _ in range(40)]
        for _ in range(40):
            wakeful.publish()
        eventually(lambda: sum(each.path == "/get" for each in outside.received) == 80, "every read to be waiting")
        put(wakeful, "ours")
        assert len(wakeful.all("record", collection="leads")) == 1
        release.set()
    assert {each.result()["id"] for each in asked} == {"ada"}
    tasks_become(wakeful, *["done"] * 40)
