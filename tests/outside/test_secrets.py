import json
import logging
from html import escape
from types import SimpleNamespace
from urllib.parse import quote_plus

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from support.agents import agent, rule, send, sender
from support.outside import Answer
from support.team import key
from support.waiting import tasks_become
from wakeful.engine.ops.registry import ops
from wakeful.engine.outside.masking import SHORTEST, Masks
from wakeful.engine.refusals import CannotStart
from wakeful.store.events import Event
from wakeful.store.secrets import Secret

CANARY = "canary-7f3a91"


def uses_key(outside, signoff="never", **options):
    return sender(outside, signoff, arguments={"secret": "key"}, **{"secrets": ["key"], **options})


def echo(status):
    def answer(request):
        heard = f"{request.path} {request.headers['Authorization']} {request.headers['X-Key']}"
        return Answer(status, {"heard": [heard], heard: 1}, {"X-Heard": heard})

    return answer


@pytest.mark.one_database
def test_secret_goes_in_its_own_place_and_is_masked_when_echoed(wakeful, outside):
    outside.default = echo(200)
    wakeful.op("agent/put", **uses_key(outside, path="/send?to=a%2Fb"))
    for place, heard in [
        ({}, "/send?to=a%2Fb Bearer {} None"),
        ({"header": "X-Key"}, "/send?to=a%2Fb None {}"),
        ({"query": "token"}, "/send?to=a%2Fb&token={} None None"),
        ({"path": "/bot{}"}, "/bot{}/send?to=a%2Fb None None"),
    ]:
        wakeful.op("secret/put", name="key", value='1:a/b&c"\n', hosts=[outside.host], **place)
        wakeful.publish()
        reply, masked = wakeful.settled_tasks()[-1]["result"], heard.format("[secret key]")
        assert (reply["body"], reply["headers"]["x-heard"]) == ({"heard": [masked], masked: 1}, masked)

    bearer, header, query, path = outside.received
    assert (bearer.headers["Authorization"], header.headers["X-Key"]) == ('Bearer 1:a/b&c"', '1:a/b&c"')
    assert (query.path, path.path) == ("/send?to=a%2Fb&token=1:a%2Fb%26c%22", "/bot1:a%2Fb%26c%22/send?to=a%2Fb")


@pytest.mark.one_database
def test_secret_that_is_missing_ungranted_or_for_another_host_stops_the_send(wakeful, outside):
    def error(**options):
        wakeful.op("agent/put", **uses_key(outside, **options))
        wakeful.publish()
        return wakeful.settled_tasks()[-1]["error"]

    assert 'There is no secret "key"' in error()
    wakeful.op("secret/put", name="key", value=CANARY, hosts=["127.0.0.1"])
    assert f"goes only to 127.0.0.1, and this request is to {outside.host}" in error()
    wakeful.op("secret/put", name="key", value=CANARY, hosts=[outside.host])
    assert "may not use the secret" in error(secrets=[])
    assert outside.received == []


def test_secret_is_nowhere_in_clear(wakeful, outside, caplog):
    caplog.set_level(logging.DEBUG)
    outside.answers.extend([echo(200), echo(401), Answer(hang_up=True)])
    shown = [wakeful.op("secret/put", name="key", value=CANARY, hosts=[outside.host], query="token")]
    wakeful.op("agent/put", **uses_key(outside, "always"))
    wakeful.restart()
    for _ in range(3):
        wakeful.publish()
        shown.append(wakeful.op("signoff/approve", id=wakeful.open_card()["id"]))
        wakeful.settled_tasks()
    tasks = tasks_become(wakeful, "done", "failed", "blocked")

    assert [request.path for request in outside.received] == [f"/?token={CANARY}"] * 3
    of_one_thing = ("record/list", "desk/list", "knowledge/list")
    shown += [wakeful.op(name) for name in ops() if name.endswith("/list") and name not in of_one_thing]
    shown += [wakeful.op("desk/list", agent="scout"), wakeful.op("secret/uses")]
    shown += [wakeful.op("task/get", id=task["id"]) for task in tasks]
    export = wakeful.http.get("/export/activity.csv", headers={"Authorization": f"Bearer {wakeful.token}"})
    assert "401" in export.text
    with wakeful.engine.store.reading() as reader:
        shown += [row.sealed_value for row in reader.rows(Secret)]
        shown += [zstandard.decompress(row.body) for row in reader.rows(Event) if row.body]
    assert CANARY not in f"{shown}{export.text}{caplog.text}"
    wakeful.stop()
    assert not [path for path in wakeful.home.rglob("*") if path.is_file() and CANARY.encode() in path.read_bytes()]


def test_server_with_another_key_refuses_to_start_and_loses_nothing(wakeful, outside):
    wakeful.op("secret/put", name="key", value=CANARY, hosts=[outside.host])
    wakeful.stop()

    wakeful.settings["secret_key"] = "another key, and a long enough one"
    with pytest.raises(CannotStart, match="WAKEFUL_SECRET_KEY does not open"):
        wakeful.start()

    del wakeful.settings["secret_key"]
    assert [secret["name"] for secret in wakeful.start().all("secret")] == ["key"]


@pytest.mark.one_database
def test_secret_is_masked_however_a_reply_escapes_it(wakeful, outside):
    echoes = [rb"can\/ary+7f=", rb"can/ary\u002B7f\u003d", b"can%2fary%2B7f%3D", b"can&#x2F;ary&plus;7f&#61;"]
    outside.answers.extend(Answer(401, b"bad key " + echo, {"Content-Type": "text/html"}) for echo in echoes)
    wakeful.op("secret/put", name="key", value="can/ary+7f=", hosts=[outside.host])
    wakeful.op("agent/put", **agent(send(outside.url, secret="key"), secrets=["key"], outside=[rule(outside)]))
    for _ in echoes:
        wakeful.publish()

    assert {task["error"].partition("It said: ")[2] for task in wakeful.settled_tasks()} == {'"bad key [secret key]"'}


def export_of(wakeful):
    return wakeful.http.get("/export/activity.csv", headers={"Authorization": f"Bearer {wakeful.token}"}).text


def test_value_is_masked_wherever_it_turns_up_and_is_never_stored(wakeful, outside, caplog):
    wakeful.op("secret/put", name="key", value=CANARY, hosts=["api.example.com"])
    wakeful.op("secret/put", name="short", value="tiny", hosts=["api.example.com"])
    wakeful.op("ingress/create", name="github", scheme="github", secret="hush")
    halves = "{{ event.data.start }}7f3a91"
    steps = {
        "fetch": send(outside.url, "GET"),
        "note": {"op": "desk/post", "args": {"text": f"Joined: {halves}"}},
        "fail": {"op": "record/get", "needs": ["fetch", "note"], "args": {"collection": "keys", "id": halves}},
    }
    watch = {"subscriber": {"title": halves}, "outside": [rule(outside)], "permissions": ["http/send", "record/get"]}
    wakeful.op("agent/put", **agent({"pipeline": steps}, {"topic": "hook.github.>"}, **watch))
    outside.default = Answer(body={"leak": CANARY})
    masked = "[secret key]"

    assert wakeful.op("record/put", collection="keys", id="a", data={CANARY: [CANARY]})[masked] == [masked]
    wakeful.op("record/import", collection="keys", csv=f"id,text\nb,{CANARY}", id_column="id")
    body = json.dumps({"start": "canary-", "text": f"a tiny {CANARY}!", "id": 2**53 + 1}).encode()
    assert wakeful.deliver_from_github(body, "hush").status_code == 202
    try:
        raise ValueError(CANARY)
    except ValueError:
        logging.getLogger("a.library").exception("It held %s", CANARY)

    (task,) = tasks_become(wakeful, "failed")
    (hook,) = wakeful.all("event", "topic like 'hook.%'")
    assert hook["data"] == {"start": "canary-", "text": f"a tiny {masked}!", "id": 2**53 + 1}
    assert (task["title"], task["error"]) == (masked, f'There is no record "{masked}" in keys.')
    assert f"It held {masked}" in caplog.text
    assert f"ValueError: {masked}" in caplog.text

    # With the secret gone nothing is masked on the way out, so this is what was stored.
    wakeful.op("secret/delete", name="key")
    stored = [wakeful.op("task/get", id=task["id"]), wakeful.all("desk", agent="scout"), wakeful.all("event")]
    stored += [wakeful.all("record", collection="keys"), export_of(wakeful)]
    assert [(masked in str(each), CANARY in str(each)) for each in stored] == [(True, False)] * 5


@pytest.mark.one_database
def test_value_written_down_before_it_was_a_secret_is_not_shown_or_sent(wakeful, outside):
    pasted = sender(outside, arguments={"headers": {"X-Key": CANARY}}, subscriber={"title": "{{ event.data.text }}"})
    wakeful.op("agent/put", **pasted)
    wakeful.op("record/put", collection="keys", id="a", data={"text": CANARY})
    wakeful.publish(text=CANARY)
    tasks_become(wakeful, "done")

    wakeful.op("secret/put", name="key", value=CANARY, hosts=["api.example.com"])
    wakeful.publish(text="again")

    assert "holds the value of the secret key" in tasks_become(wakeful, "done", "failed")[1]["error"]
    assert len(outside.received) == 1
    shown = [wakeful.op("agent/get", name="scout"), wakeful.all("record", collection="keys"), export_of(wakeful)]
    shown += [wakeful.all(noun) for noun in ("task", "event", "effect")]
    assert [("[secret key]" in str(each), CANARY in str(each)) for each in shown] == [(True, False)] * 6


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=SHORTEST, max_size=40))
def test_any_value_is_found_in_a_document_however_it_is_escaped(value):
    masks = Masks()
    masks.keep(SimpleNamespace(after_rollback=[]), "it", [value])
    spellings = [value, json.dumps(value)[1:-1], quote_plus(value), escape(value)]
    innocent = {"text": value[1:]}

    assert all("[it]" in masks.hide({"text": [f" {each} "]})["text"][0] for each in spellings)
    assert masks.hide(innocent) == innocent


def test_rotation_says_who_and_when_and_the_old_value_stays_masked(wakeful, outside):
    place = {"name": "key", "hosts": [outside.host]}
    assert wakeful.op("secret/put", value=CANARY, **place)["rotated_at"] is None
    wakeful.advance(days=1)
    wakeful.request("secret/put", {"value": "second-value-1", **place}, key(wakeful, "secret/put"))
    wakeful.restart(days=1)
    again = wakeful.op("secret/put", value="second-value-1", **place)
    assert (again["rotated_by"], again["rotated_at"][:10], again["updated_by"]) == ("key:ci", "2027-01-05", "owner")
    assert "value: This is required" in wakeful.refused(422, "secret/put", name="key", hosts=["elsewhere.example"])

    wakeful.op("agent/put", **uses_key(outside))
    wakeful.publish(old=CANARY)

    tasks_become(wakeful, "done")
    (request,) = outside.received
    assert (request.headers["Authorization"], request.json) == ("Bearer second-value-1", {"old": "[secret key]"})


def test_ledger_says_who_used_a_secret_to_those_who_may_see_the_agent(wakeful, outside):
    wakeful.op("secret/put", name="key", value=CANARY, hosts=[outside.host])
    wakeful.op("agent/put", **uses_key(outside, name="open"))
    wakeful.op("agent/put", **uses_key(outside, name="hidden", visible_to=["owner"]))
    wakeful.op("agent/put", **uses_key(outside, "always", name="unsent"))
    for _ in range(2):
        wakeful.publish()
        wakeful.settled_tasks()
        wakeful.advance(hours=1)

    times = {"first_used_at": "2027-01-04T08:00:00Z", "last_used_at": "2027-01-04T09:00:00Z"}
    uses = [{"secret": "key", "agent": name, "requests": 2, **times} for name in ("hidden", "open")]
    assert wakeful.op("secret/uses", name="key")["items"] == uses
    assert wakeful.request("secret/uses", {}, key(wakeful, "secret/uses")).json()["items"] == uses[1:]
    assert "no secret" in wakeful.refused(404, "secret/uses", name="other")
    sent = wakeful.all("effect", f"host = '{outside.host}' and secret = 'key' and ended_at is not null")
    assert [each["status"] for each in sent] == ["sent"] * 4
