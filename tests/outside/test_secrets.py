import logging

import pytest
import zstandard

from support.agents import agent, rule, send, sender
from support.outside import Answer
from support.waiting import tasks_become
from wakeful.engine.ops.registry import ops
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
    shown += [wakeful.op(name) for name in ops() if name.endswith("/list") and name != "record/list"]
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
