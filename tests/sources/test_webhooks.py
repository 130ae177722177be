import json
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from support.agents import agent, publish

SECRET = "It's a Secret to Everybody"
FORM = "application/x-www-form-urlencoded"


@pytest.fixture
def hooked(wakeful):
    wakeful.op("ingress/create", name="github", scheme="github", secret=SECRET)
    wakeful.op("agent/put", **agent(publish(), {"topic": "hook.>"}))
    return wakeful


def deliver(wakeful, body, content_type="application/json", **options):
    return wakeful.deliver_from_github(body, SECRET, **options, **{"Content-Type": content_type})


def event_of(wakeful, response):
    assert response.status_code == 202, response.text
    return wakeful.op("event/get", id=response.json()["id"])


def refusals(wakeful):
    return [line["detail"] for line in wakeful.all("activity", "topic like 'ingress.%.refused'")]


def test_a_delivery_sent_twice_at_once_and_after_a_restart_makes_one_task(hooked):
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: deliver(hooked, b"{}", delivery="d-1"), range(2)))
    hooked.restart()
    replies.append(deliver(hooked, b"{}", delivery="d-1"))
    (event,) = hooked.all("event", "topic like 'hook.%'")
    assert [(reply.status_code, reply.json()["id"]) for reply in replies] == [(202, event["id"])] * 3
    assert len(hooked.settled_tasks()) == 1


@pytest.mark.one_database
def test_only_a_delivery_id_on_the_same_ingress_makes_a_repeat(wakeful):
    one, other = (wakeful.op("ingress/create", name=name, scheme="token")["url"] for name in ("one", "other"))
    keyed = {"Idempotency-Key": "k"}
    for url, headers in [(one, {}), (one, {}), (one, keyed), (one, keyed), (other, keyed)]:
        assert wakeful.http.post(url, json={}, headers=headers).status_code == 202
    assert [each["topic"] for each in wakeful.all("event")] == ["hook.one.received"] * 3 + ["hook.other.received"]


@pytest.mark.one_database
def test_githubs_published_signature_passes(hooked):
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    reply = hooked.http.post("/hooks/github", content=b"Hello, World!", headers={"X-Hub-Signature-256": signature})
    assert event_of(hooked, reply)["data"] == {"text": "Hello, World!"}


def test_a_body_is_verified_as_bytes_and_read_by_its_type(hooked):
    for body, content_type, data in [
        ('{ "b":1,  "a":"é" }'.encode(), "application/json", {"b": 1, "a": "é"}),
        (b"\xff\xfe\x00", "application/octet-stream", {"base64": b64encode(b"\xff\xfe\x00").decode()}),
        (b'{"n":1}', "Application/JSON; charset=utf-8", {"n": 1}),
        (b'\xef\xbb\xbf{"n":1}\r\n', "application/vnd.api+json", {"n": 1}),
        (b'{"n":1}', FORM, {"n": 1}),
        (b"a=1&a=2&b=%C3%A9+x&c=", FORM, {"a": ["1", "2"], "b": "é x", "c": ""}),
        (b"a\0b", "text/plain", {"text": "a\0b"}),
        (b"null", "application/json", None),
        (b'{"action":["x"]}', "application/json", {"action": ["x"]}),
        (b"", "application/json", {}),
    ]:
        assert event_of(hooked, deliver(hooked, body, content_type))["data"] == data


@pytest.mark.one_database
def test_every_real_github_payload_arrives_whole_as_json_and_as_a_form(hooked, shared_data):
    files = sorted((shared_data / "github").glob("*.json"))
    assert files
    for file in files:
        kind, action = file.name.split(".")[:2]
        body = file.read_bytes()
        for sent, content_type in [(body, "application/json"), (urlencode({"payload": body}).encode(), FORM)]:
            event = event_of(hooked, deliver(hooked, sent, content_type, event=kind))
            assert event["topic"] == f"hook.github.{kind}.{action}".removesuffix(".none")
            assert event["data"] == json.loads(body)


@pytest.mark.one_database
def test_a_refused_delivery_makes_no_task_and_the_operator_sees_why(hooked):
    signed = deliver(hooked, b'{"n":1}').request.headers
    replies = [
        (hooked.http.post("/hooks/github", content=b'{"n":2}', headers=signed), 401, "does not match"),
        (hooked.http.post("/hooks/github", headers={"X-Hub-Signature-256": b"\xff"}), 401, "does not match"),
        (hooked.http.post("/hooks/github"), 401, "no X-Hub-Signature-256"),
        (deliver(hooked, b'{"n":'), 400, "not valid JSON"),
        (deliver(hooked, b'{"n":NaN}'), 400, "not valid JSON"),
        (deliver(hooked, b"payload=%7B", FORM), 400, "payload is not valid JSON"),
        (deliver(hooked, b"a=%FF", FORM), 400, "UTF-8"),
        (deliver(hooked, b"[" * 65 + b"]" * 65), 422, "nests"),
        (deliver(hooked, b"[" * 100_000), 422, "nests"),
    ]
    for (reply, status, why), noted in zip(replies, refusals(hooked), strict=True):
        assert (reply.status_code, why in reply.text, why in noted) == (status, True, True), noted
    assert len(hooked.settled_tasks()) == 1


@pytest.mark.one_database
def test_a_flood_of_refusals_is_noted_only_so_often(hooked):
    assert {hooked.http.post("/hooks/github").status_code for _ in range(30)} == {401}
    assert len(refusals(hooked)) == 20
    hooked.advance(minutes=1)
    hooked.http.post("/hooks/github")
    assert len(refusals(hooked)) == 21


def test_a_body_over_the_limit_is_refused_with_or_without_a_declared_length(hooked):
    hooked.settings["max_body"] = "5MB"
    hooked.restart()
    url = hooked.op("ingress/create", name="in", scheme="token")["url"]
    piece = b"x" * 100_000
    for framed in (b"".join, iter):
        assert event_of(hooked, hooked.http.post(url, content=framed([piece] * 49)))["data"] == {
            "text": "x" * 4_900_000
        }
        reply = hooked.http.post(url, content=framed([piece] * 51))
        assert ("transfer-encoding" in reply.request.headers) == (framed is iter)
        assert (reply.status_code, "5 MB" in reply.text) == (413, True)
    assert len(hooked.settled_tasks()) == len(refusals(hooked)) == 2


@pytest.mark.one_database
def test_a_token_is_shown_once_and_only_the_whole_of_it_passes(wakeful):
    url = wakeful.op("ingress/create", name="in", scheme="token")["url"]
    base, _, token = url.rpartition("/")
    wakeful.restart()
    statuses = [wakeful.http.post(each).status_code for each in (url, base, url[:-1], url + "x", base + "/é")]
    assert statuses == [202, 401, 401, 401, 401]
    assert token[:-1] not in str([wakeful.all(noun) for noun in ("ingress", "audit", "activity", "event")])
    wakeful.refused(409, "ingress/create", name="in", scheme="token")
    wakeful.op("ingress/delete", name="in")
    assert wakeful.http.post(url).status_code == 404


@pytest.mark.one_database
def test_an_ingress_with_no_secret_accepts_nothing(wakeful):
    wakeful.op("ingress/create", name="github", scheme="github")
    assert wakeful.deliver_from_github(b"{}", "").status_code == 401


@pytest.mark.one_database
def test_half_an_emoji_does_not_cost_the_delivery(wakeful):
    url = wakeful.op("ingress/create", name="plain", scheme="token")["url"]
    body = rb'{"cut": "a\ud83d", "whole": "\ud83d\ude42", "text": "\\ud83d"}'

    assert wakeful.http.post(url, content=body, headers={"Content-Type": "application/json"}).status_code == 202
    wakeful.restart()

    assert wakeful.all("event")[0]["data"] == {"cut": "a\ufffd", "whole": "🙂", "text": "\\ud83d"}
