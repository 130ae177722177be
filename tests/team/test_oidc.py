"""Against a scripted provider, which can lie. tests/browser/test_team.py signs in at a real one."""

import re
import time
from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from html import unescape
from urllib.parse import parse_qsl, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, KeySet

from support.outside import Answer
from support.team import as_header, in_the_console, is_let_in, said

SECRET = "canary-oidc-4d2e"
A = {"sub": "1", "email": "A@example.com", "email_verified": True}


class Provider:
    def __init__(self, wakeful, outside):
        self.wakeful, self.url = wakeful, outside.url
        self.key = ECKey.generate_key(parameters={"kid": "k"})
        self.metadata = {
            "issuer": self.url,
            "id_token_signing_alg_values_supported": ["ES256"],
            "jwks_uri": f"{self.url}/keys",
            **{f"{each}_endpoint": f"{self.url}/{each}" for each in ("authorization", "token", "userinfo")},
        }
        outside.default = self.answer

    def answer(self, request):
        if request.path == "/token":
            proof = sha256(dict(parse_qsl(request.body.decode()))["code_verifier"].encode()).digest()
            assert urlsafe_b64encode(proof).decode().rstrip("=") == self.asked["code_challenge"]
            assert request.headers["Authorization"] == "Basic " + b64encode(f"wakeful:{SECRET}".encode()).decode()
            return Answer(body={"access_token": "t", "token_type": "Bearer", "id_token": self.id_token})
        if request.path == "/userinfo":
            return Answer(body=self.userinfo)
        return Answer(body=KeySet([self.key]).as_dict(private=False) if request.path == "/keys" else self.metadata)

    def set_up(self):
        return self.wakeful.op("provider/put", issuer=self.url, client_id="wakeful", client_secret=SECRET)

    def begin(self, claims, start="/signin/provider", key=None, userinfo=None):
        """The address that the provider sends the browser back to."""
        self.wakeful.http.cookies.clear()
        self.asked = dict(parse_qsl(urlsplit(self.wakeful.http.get(start).headers["location"]).query))
        now = int(time.time())
        usual = {"iss": self.url, "aud": "wakeful", "iat": now, "exp": now + 300, "nonce": self.asked["nonce"]}
        self.id_token = jwt.encode({"alg": "ES256", "kid": "k"}, usual | claims, key or self.key)
        self.userinfo = userinfo or {"sub": claims["sub"]}
        return f"{self.asked['redirect_uri']}?code=c&state={self.asked['state']}"

    def sign_in(self, claims, **options):
        return self.wakeful.http.get(self.begin(claims, **options))


@pytest.fixture
def provider(wakeful, outside):
    provider = Provider(wakeful, outside)
    provider.set_up()
    assert wakeful.op("person/invite", email="a@example.com", roles=["operator"])["url"] == wakeful.url
    return provider


def roles(wakeful):
    return {each["email"]: each["holds"] for each in wakeful.all("person")}


@pytest.mark.one_database
def test_only_an_invited_and_verified_address_signs_in_and_then_only_from_that_account(wakeful, provider):
    wakeful.op("group/put", name="staff", roles=["viewer"])
    for claims, why in [
        (A | {"email_verified": False}, "not verified"),
        (A | {"email_verified": "false", "groups": ["staff"]}, "not verified"),
        ({"sub": "1", "email": "a@example.com"}, "not verified"),
        (A | {"email": "b@example.com", "groups": ["other"]}, "has not been invited"),
    ]:
        refusal = provider.sign_in(claims)
        assert (refusal.status_code, why in refusal.text, dict(refusal.cookies)) == (401, True, {}), claims
    assert is_let_in(wakeful, provider.sign_in({"sub": "1"}, userinfo=A).cookies)
    assert "another account" in provider.sign_in(A | {"sub": "2"}).text
    assert is_let_in(wakeful, provider.sign_in(A | {"email": "renamed@example.com"}).cookies)

    assert roles(wakeful) == {"a@example.com": ["operator"]}
    trail = [each["topic"].rpartition(".")[2] for each in wakeful.all("audit", "topic like 'audit.login.%'")]
    assert trail == [*["refuse"] * 4, "use", "refuse", "use"]


@pytest.mark.one_database
def test_a_token_or_a_way_back_that_is_not_this_flows_signs_nobody_in(wakeful, provider):
    for lie in ({"nonce": "other"}, {"aud": "other"}, {"iss": "http://127.0.0.1:1"}, {"exp": 1}):
        assert provider.sign_in(A | lie).status_code == 401, lie
    assert provider.sign_in(A, key=ECKey.generate_key()).status_code == 401
    assert provider.sign_in({"sub": "2"}, userinfo=A).status_code == 401
    assert wakeful.http.get(provider.begin(A) + "x").status_code == 401
    denied = wakeful.http.get(provider.begin(A).replace("code=c", "error=<img>"))
    assert "did not sign you in: &lt;img&gt;" in denied.text

    back = provider.begin(A)
    forged = {name: "é".encode().hex() for name in wakeful.http.cookies}
    assert [wakeful.http.get(back, headers=as_header(each)).status_code for each in ({"a": "b"}, forged)] == [401, 401]
    wakeful.advance(minutes=15)
    assert "took too long" in wakeful.http.get(back).text
    assert wakeful.all("login", "kind != 'owner'") == []
    assert provider.sign_in(A).status_code == 303


def test_group_roles_follow_the_provider_and_lapse_without_its_word(wakeful, provider):
    wakeful.op("group/put", name="Support staff", roles=["operator"])
    b = {"sub": "2", "email": "b@example.com", "email_verified": True, "groups": ["Support staff", "other"]}
    cookies = dict(provider.sign_in(b).cookies)
    token = in_the_console(wakeful, cookies, "key/create", name="b", permissions=["secret/list"])["token"]
    wakeful.restart()
    assert said(wakeful, token, "secret/list")[0] == 200
    wakeful.op("group/put", name="Support staff", roles=["viewer"])
    assert (roles(wakeful)["b@example.com"], said(wakeful, token, "secret/list")[0]) == (["viewer"], 403)

    assert "no role here now" in provider.sign_in(b | {"groups": []}).text
    assert not is_let_in(wakeful, cookies)
    assert provider.sign_in(b | {"groups": "Support staff"}).status_code == 303
    wakeful.advance(days=30)
    assert "sign in again" in said(wakeful, token, "secret/list")[1]
    cookies = dict(provider.sign_in(b).cookies)
    wakeful.op("provider/delete")
    assert (roles(wakeful)["b@example.com"], is_let_in(wakeful, cookies)) == ([], False)


@pytest.mark.one_database
def test_a_deep_link_survives_sign_in_and_leads_only_into_the_console(wakeful, provider):
    deep = "/agent?name=scout&tab=API+keys"
    offered = unescape(re.search(r'<a href="(.*?)"', wakeful.http.get(deep).text)[1])
    assert provider.sign_in(A, start=offered).headers["location"] == deep
    for astray in ("//a.example", "https://a.example", "/%5Ca.example", "/%09/a.example", "/signin?code=x", "/api/a"):
        assert provider.sign_in(A, start=f"/signin/provider?next={astray}").headers["location"] == "/", astray


@pytest.mark.one_database
def test_a_provider_is_checked_as_it_is_saved_and_its_secret_is_nowhere_in_clear(wakeful, outside):
    provider, client = Provider(wakeful, outside), {"client_id": "wakeful", "client_secret": SECRET}
    link = wakeful.op("person/invite", email="a@example.com", roles=["viewer"])["url"]
    assert "https" in wakeful.refused(422, "provider/put", issuer="ftp://127.0.0.1", **client)
    for answer in (
        Answer(404),
        Answer(body=b"<html>"),
        Answer(body=[]),
        Answer(body=provider.metadata | {"issuer": "http://127.0.0.1:1"}),
        Answer(body=provider.metadata | {"token_endpoint": "http://a.example/token"}),
    ):
        outside.answers.append(answer)
        assert "issuer: The provider" in wakeful.refused(422, "provider/put", issuer=outside.url, **client)

    assert provider.set_up()["redirect_uri"] == f"{wakeful.url}/signin/callback"
    assert wakeful.http.post(link).status_code == 401
    assert "give it again" in wakeful.refused(422, "provider/put", issuer=outside.url, client_id="other")
    wakeful.op("provider/put", issuer=outside.url + "/", client_id="wakeful", title="<b>Ours")
    assert "Continue with &lt;b&gt;Ours" in wakeful.http.get("/").text
    assert provider.sign_in(A).status_code == 303
    outside.default = Answer(503)
    assert "could not be used" in wakeful.http.get("/signin/provider").text

    shown = [wakeful.op("provider/get"), wakeful.all("audit")]
    wakeful.stop()
    assert SECRET not in str([shown, [each.read_bytes() for each in wakeful.home.rglob("*") if each.is_file()]])
