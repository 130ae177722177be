import threading
from datetime import timedelta

import httpx
import pytest

from support.agents import agent, publish, sender
from support.backups import back_up, run, serving
from support.oauth import CLIENT_SECRET, Provider
from support.outside import Answer, Outside
from support.team import as_header, in_the_console, key, said, signed_in
from support.waiting import eventually, tasks_become


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture(autouse=True)
def scout(wakeful, outside):
    uses = {"method": "{{ event.data.method }}", "arguments": {"secret": "key"}, "secrets": ["key"]}
    wakeful.op("agent/put", **sender(outside, concurrency=10, **uses))


def use(wakeful, method="GET"):
    wakeful.publish(method=method)
    return wakeful.settled_tasks("agent = 'scout'")[-1]


def tokens_at(outside):
    return [each.headers["Authorization"].removeprefix("Bearer access-token-") for each in outside.received]


def consent(wakeful, cookies=None):
    """Where the provider sends a person back to."""
    url = in_the_console(wakeful, cookies or owner(wakeful), "secret/connect", name="key")["url"]
    return httpx.get(url, trust_env=False).headers["Location"]


def owner(wakeful):
    cookies = dict(wakeful.http.get(wakeful.op("login/create")["url"]).cookies)
    wakeful.http.cookies.clear()
    return cookies


def come_back(wakeful, url, cookies=None, method="GET"):
    return wakeful.http.request(method, url, headers=as_header(cookies or owner(wakeful)))


def connect(wakeful, outside, provider):
    wakeful.op("secret/put", **provider.secret_for(outside.host, browser=True))
    assert come_back(wakeful, consent(wakeful)).status_code == 303


def state(wakeful):
    return wakeful.all("secret")[0]["state"]


@pytest.mark.one_database
def test_client_credentials_get_one_token_for_many_tasks_and_another_before_it_expires(wakeful, outside, provider):
    wakeful.op("secret/put", **provider.secret_for(outside.host, params={"audience": "a b"}))
    outside.default = lambda request: Answer(body={"echo": request.headers["Authorization"]})
    held = threading.Event()
    provider.answers.append(lambda request: held.wait(30) and provider.answer(request))
    for _ in range(5):
        wakeful.publish(method="POST")
    tasks_become(wakeful, *["running"] * 5)
    held.set()
    wakeful.settled_tasks()
    wakeful.restart(minutes=54)
    use(wakeful)
    wakeful.advance(minutes=2)

    assert use(wakeful)["result"]["body"] == {"echo": "Bearer [secret key]"}
    assert tokens_at(outside) == ["1"] * 6 + ["2"]
    assert provider.forms == [{"grant_type": "client_credentials", "scope": "read write", "audience": "a b"}] * 2


@pytest.mark.one_database
def test_refused_token_is_renewed_once_and_only_a_safe_request_is_sent_again(wakeful, outside, provider):
    wakeful.op("secret/put", **provider.secret_for(outside.host, client_auth="post"))
    outside.answers += [Answer(401), Answer(), Answer(401), Answer(401), Answer(401)]

    endings = [use(wakeful, method)["status"] for method in ("GET", "GET", "POST", "POST")]

    assert endings == ["done", "failed", "failed", "done"]
    assert tokens_at(outside) == ["1", "2", "2", "3", "3", "4"]


@pytest.mark.one_database
def test_provider_that_is_down_or_answers_nonsense_kills_nothing_and_sends_nothing(wakeful, outside, provider):
    wakeful.op("secret/put", **provider.secret_for(outside.host))
    for answer, fate, words in [
        (Answer(503), "blocked", "answered 503"),
        (Answer(hang_up=True), "blocked", "broke"),
        (Answer(body=b"<html>"), "failed", "no access token"),
        (Answer(body={"access_token": "a\r\nX: b"}), "failed", "no access token"),
        (Answer(307, headers={"Location": outside.url}), "failed", "answered 307"),
    ]:
        provider.answers.append(answer)
        task = use(wakeful, "POST")
        assert (task["status"], words in task["error"], '"key"' in task["error"]) == (fate, True, True)
    assert (outside.received, wakeful.all("signoff"), state(wakeful)) == ([], [], "ready")

    wakeful.op("secret/connect", name="key")
    wakeful.clock.now += timedelta(minutes=56)
    provider.default = Answer(503)
    assert use(wakeful)["status"] == "done"  # The old token still does.


def test_browser_flow_is_kept_alive_unused_and_across_restarts_with_no_token_in_clear(wakeful, outside, provider):
    wakeful.op("secret/put", **provider.secret_for(outside.host, browser=True))
    assert "not connected yet" in use(wakeful)["error"]
    connect(wakeful, outside, provider)
    for issued in (2, 3):
        wakeful.restart(minutes=56)
        eventually(lambda: provider.issued == issued, "a renewal")  # noqa: B023
    wakeful.op("poll/put", name="list", url=outside.url, secret="key", schedule={"every": "1d"})
    wakeful.op("poll/look", name="list")
    use(wakeful)
    wakeful.publish("app.leak", text=f"{CLIENT_SECRET} access-token-2 refresh-token-3")

    assert set(tokens_at(outside)) == {"3"}
    assert wakeful.all("event", "topic = 'app.leak'")[0]["data"]["text"] == " ".join(["[secret key]"] * 3)
    wakeful.stop()
    files = b"".join(path.read_bytes() for path in wakeful.home.rglob("*") if path.is_file())
    assert [each for each in (b"access-token", b"refresh-token", CLIENT_SECRET.encode()) if each in files] == []


@pytest.mark.one_database
def test_link_back_works_once_soon_and_only_for_whoever_began_it(wakeful, outside, provider):
    secret = provider.secret_for(outside.host, browser=True)
    wakeful.op("secret/put", **secret)
    late = consent(wakeful)
    wakeful.advance(minutes=11)
    wakeful.op("role/put", name="keeper", permissions=["secret/*"])
    ada = signed_in(wakeful, "ada", "keeper")
    url, changed, denied, adas = (consent(wakeful, cookies) for cookies in (None, None, None, ada))

    assert come_back(wakeful, late).status_code == 409
    assert wakeful.http.get(url).status_code == 401
    assert come_back(wakeful, url, ada).status_code == 403
    wakeful.op("role/put", name="keeper", permissions=["secret/connect"])
    assert come_back(wakeful, adas, ada).status_code == 403
    assert "said: &lt;b&gt;no" in come_back(wakeful, denied.replace("code=", "error=<b>no&x=")).text
    come_back(wakeful, url, method="HEAD")
    assert (state(wakeful), provider.forms) == ("not_connected", [])
    assert [come_back(wakeful, url).status_code for _ in range(2)] == [303, 409]
    assert state(wakeful) == "connected"

    wakeful.op("secret/put", **secret | {"hosts": ["elsewhere.example"]})
    assert "has been changed" in come_back(wakeful, changed).text
    assert "secret/put:key" in said(wakeful, key(wakeful, "secret/connect"), "secret/connect", name="key")[1]


@pytest.mark.one_database
def test_tokens_outlast_a_new_client_secret_but_no_change_to_where_they_go(wakeful, outside, provider):
    secret = provider.secret_for(outside.host, browser=True)
    for change, after in [
        ({"value": "another-client-secret"}, "connected"),
        ({"hosts": [outside.host, "elsewhere.example"]}, "not_connected"),
        ({"query": "token"}, "not_connected"),
        ({"oauth": secret["oauth"] | {"token_url": outside.url}}, "not_connected"),
    ]:
        connect(wakeful, outside, provider)
        assert wakeful.op("secret/put", **secret | change)["state"] == after

    for oauth, words in [
        ({"token_url": "http://id.example/"}, "must use https"),
        ({"params": {"state": "x"}}, "state"),
    ]:
        assert words in wakeful.refused(422, "secret/put", **provider.secret_for(outside.host, **oauth))
    assert f"host/allow:{provider.host}" in said(wakeful, key(wakeful, "secret/put"), "secret/put", **secret)[1]


@pytest.mark.one_database
@pytest.mark.usefixtures("names_lead_to_loopback")
def test_token_endpoints_name_leads_inside_only_if_the_secret_says_so(wakeful, outside, provider):
    where = f"id.example:{provider.server_port}/token"
    wakeful.op("secret/put", **provider.secret_for(outside.host, token_url=f"https://{where}"))
    assert "private: true" in wakeful.refused(409, "secret/connect", name="key")

    wakeful.op("secret/put", **provider.secret_for(outside.host, token_url=f"http://{where}", private=True))
    assert (wakeful.op("secret/connect", name="key"), state(wakeful)) == ({"url": None}, "connected")


def test_grant_that_dies_says_why_once_and_lives_again_when_connected(wakeful, outside, provider):
    alarm = agent(publish(data="{{ event.data }}"), {"topic": "secret.expired"}, name="alarm")
    assert wakeful.op("agent/check", **alarm)["warnings"] == []
    wakeful.op("agent/put", **alarm)
    connect(wakeful, outside, provider)
    provider.refresh_token = None
    wakeful.advance(hours=1)
    eventually(lambda: state(wakeful) == "dead")
    wakeful.restart(hours=1)

    why = f"{provider.host} answered 400. It said: invalid_grant: No [secret key]."
    assert wakeful.all("secret")[0]["why"] == why
    assert use(wakeful)["error"].startswith(f'The secret "key" is dead. {why}')
    assert [each["data"] for each in wakeful.all("event", "topic = 'app.done'")] == [{"secret": "key", "why": why}]
    assert (len(provider.forms), outside.received) == (2, [])
    assert come_back(wakeful, consent(wakeful)).status_code == 303
    assert use(wakeful)["status"] == "done"


@pytest.mark.one_database
def test_a_restored_poll_spends_no_refresh_token_and_asks_about_its_first_finds(wakeful, outside, provider, tmp_path):
    connect(wakeful, outside, provider)
    outside.default = Answer(body=[])
    wakeful.op("poll/put", name="list", url=outside.url, secret="key", schedule={"every": "30d"})
    wakeful.op("poll/look", name="list")
    run("restore", back_up(wakeful, tmp_path / "backup"), "--home", tmp_path / "new")

    with serving(tmp_path / "new", None, wakeful.clock.now + timedelta(hours=2)) as restored, Outside() as receiver:
        restored.op("agent/put", **sender(receiver, trigger={"topic": "poll.list.item"}, concurrency=2))
        assert "not yet resumed" in restored.op("poll/look", name="list")["last_error"]
        assert provider.issued == 1

        restored.op("server/resume")
        restored.clock.now += timedelta(seconds=1)
        for ids in (["old"], ["old", "new"]):
            outside.default = Answer(body=[{"id": each} for each in ids])
            restored.op("poll/look", name="list")
        tasks_become(restored, "blocked", "done")
        assert "the original may have sent this" in restored.open_card()["why"]
        assert [each.json["id"] for each in receiver.received] == ["new"]
