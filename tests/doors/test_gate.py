import stat

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

pytestmark = pytest.mark.one_database


def link(wakeful, token=None):
    return wakeful.request("login/create", token=token).json()["url"]


def is_let_in(wakeful, **headers):
    return wakeful.http.get("/", headers=headers).text == "the console"


def test_the_homes_secrets_are_private_and_deleting_the_token_replaces_it(wakeful):
    modes = [stat.S_IMODE((wakeful.home / name).stat().st_mode) for name in (".", "owner.token", "secret.key")]
    assert modes == [0o700, 0o600, 0o600]
    old = wakeful.token
    (wakeful.home / "owner.token").unlink()
    wakeful.restart()
    assert [wakeful.request("task/list", token=each).status_code for each in (old, wakeful.token)] == [401, 200]


def test_a_link_signs_one_browser_in_once(wakeful):
    url = link(wakeful)
    wakeful.http.head(url)
    assert not is_let_in(wakeful)
    cookie = wakeful.http.get(url).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert is_let_in(wakeful)
    other = httpx.get(url, trust_env=False)
    assert (other.status_code, "has been used" in other.text, "set-cookie" in other.headers) == (401, True, False)


def test_links_and_sessions_expire(wakeful):
    late = link(wakeful)
    wakeful.advance(hours=24)
    assert wakeful.http.get(late).status_code == 401
    wakeful.http.get(link(wakeful))
    cookies = wakeful.http.cookies
    wakeful.restart(days=29)
    wakeful.http.cookies = cookies
    assert is_let_in(wakeful)
    wakeful.advance(days=1)
    assert not is_let_in(wakeful)


def test_each_kind_of_token_opens_only_its_own_door(wakeful):
    code = link(wakeful).rpartition("=")[2]
    assert wakeful.request("task/list", token=code).status_code == 401
    assert wakeful.http.get("/signin", params={"code": wakeful.token}).status_code == 401
    wakeful.http.get("/signin", params={"code": code})
    assert is_let_in(wakeful)
    assert wakeful.http.post("/api/task/list").status_code == 401


def test_a_session_holds_only_its_keys_permissions_and_ends_with_it(wakeful):
    wakeful.http.get(link(wakeful, wakeful.op("key/create", name="ci", permissions=["login/create"])["token"]))
    assert is_let_in(wakeful)
    assert wakeful.http.get("/export/activity.csv").status_code == 403
    wakeful.op("key/revoke", name="ci")
    assert not is_let_in(wakeful)


def test_the_gate_shuts_pages_and_the_websocket_to_strangers_and_other_origins(wakeful):
    def handshake(**headers):
        with pytest.raises(InvalidStatus) as refusal:
            connect(f"ws://127.0.0.1:{wakeful.port}/_stcore/stream", additional_headers=headers, proxy=None)
        return refusal.value.response.status_code

    for path in ("/", "/activity", "/media/a.csv", "/_stcore/health", "/export/activity.csv", "/api/openapi.json"):
        assert wakeful.http.get(path).status_code == 401, path
    assert handshake() == 403
    cookie = wakeful.http.get(link(wakeful)).headers["set-cookie"].partition(";")[0]
    assert handshake(Cookie=cookie, Origin=wakeful.url) == 200  # The stand-in console answers with its text.
    for origin in ("http://127.0.0.1:1", "https://a.example", "null"):
        assert handshake(Cookie=cookie, Origin=origin) == 403
        assert not is_let_in(wakeful, Origin=origin)
    wakeful.op("login/revoke")
    assert handshake(Cookie=cookie, Origin=wakeful.url) == 403
