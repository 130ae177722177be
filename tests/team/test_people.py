import pytest

from support.team import accept, as_header, in_the_console, is_let_in, key, person, said, signed_in
from wakeful.engine.refusals import Forbidden, NotFound

EMAIL = "a@example.com"
BROWSERS = "kind != 'owner'"


def sign_ins(wakeful):
    return [(each["topic"], each["actor"]) for each in wakeful.all("audit", "topic like 'audit.login.%'")]


@pytest.mark.one_database
def test_an_invitation_outlasts_scanners_and_signs_one_browser_in(wakeful):
    url = wakeful.op("person/invite", email=" A@Example.com", roles=["viewer"])["url"]
    code = url.rpartition("=")[2]
    looks = [wakeful.http.head(url), wakeful.http.get(url), wakeful.http.get("/signin", params={"code": code})]
    looks.append(wakeful.http.post(url, headers={"Origin": "http://127.0.0.1:1"}))
    assert [(each.status_code, "set-cookie" in each.headers) for each in looks] == [
        (status, False) for status in (200, 200, 401, 200)
    ]
    assert EMAIL in looks[1].text

    assert is_let_in(wakeful, accept(wakeful, url))
    assert [wakeful.http.post(url).status_code for _ in range(20)] == [401] * 20
    assert sign_ins(wakeful) == [
        ("audit.login.refuse", "stranger"),
        ("audit.login.use", f"person:{EMAIL}"),
        ("audit.login.refuse", "stranger"),
    ]
    assert code not in str([wakeful.all("audit"), wakeful.all("login"), wakeful.all("person")])


@pytest.mark.one_database
def test_an_invitation_ends_in_a_week_or_when_another_is_made(wakeful):
    first = wakeful.op("person/invite", email=EMAIL, roles=["viewer"])["url"]
    second = wakeful.op("person/reinvite", email=EMAIL)["url"]
    assert [wakeful.http.get(each).status_code for each in (first, second)] == [401, 200]
    wakeful.advance(days=7)
    assert wakeful.http.post(second).status_code == 401

    assert "already" in wakeful.refused(409, "person/invite", email=EMAIL.upper(), roles=["viewer"])
    assert 'Did you mean "viewer"' in wakeful.refused(422, "person/invite", email="b@example.com", roles=["veiwer"])
    for email in ("b", "b@@example.com", "b c@example.com", "\N{KELVIN SIGN}@example.com"):
        assert "not an email address" in wakeful.refused(422, "person/invite", email=email, roles=["viewer"])


def test_a_change_of_roles_or_a_removal_holds_at_once_for_sessions_and_keys(wakeful):
    wakeful.op("role/put", name="clerk", permissions=["record/*:deals", "key/create"])
    cookies = signed_in(wakeful, "a", "clerk", "viewer")
    token = in_the_console(wakeful, cookies, "key/create", name="a", permissions=["record/put:deals", "task/list"])
    token = token["token"]

    def statuses():
        deal = {"collection": "deals", "data": {}}
        return [said(wakeful, token, "record/put", **deal)[0], said(wakeful, token, "task/list")[0]]

    wakeful.restart()
    assert statuses() == [200, 200]
    wakeful.op("role/put", name="clerk")
    assert statuses() == [403, 200]
    assert EMAIL in wakeful.refused(409, "role/delete", name="clerk")
    wakeful.op("person/put", email=EMAIL, roles=["clerk"])
    assert statuses() == [403, 403]
    with pytest.raises(Forbidden):
        in_the_console(wakeful, cookies, "task/list")
    wakeful.op("person/put", email=EMAIL, roles=[])
    assert (statuses(), is_let_in(wakeful, cookies)) == ([401, 401], False)

    wakeful.op("person/delete", email=EMAIL)
    wakeful.op("role/delete", name="clerk")
    wakeful.op("person/invite", email=EMAIL, roles=["owner"])
    wakeful.restart()
    assert (statuses(), is_let_in(wakeful, cookies), wakeful.all("key")) == ([401, 401], False, [])


@pytest.mark.one_database
def test_nobody_gives_what_they_lack_or_changes_one_who_holds_more(wakeful):
    managing = ["person/*", "role/*", "group/*", "provider/*", "package/*", "login/*", "key/*", "task/list"]
    token = person(wakeful, "manager", *managing, roles=["support"])
    wakeful.op("role/put", name="finance")
    wakeful.op("role/put", name="clerk", permissions=["record/put"])
    wakeful.op("role/put", name="reader", permissions=["task/list"])
    boss = signed_in(wakeful, "boss", "operator", "reader")
    in_the_console(wakeful, boss, "key/create", name="bosses", permissions=[])
    (bosses_login,) = in_the_console(wakeful, boss, "login/list")["items"]
    wakeful.op("group/put", name="admins", roles=["owner"])
    key(wakeful, name="owners")

    for op, arguments in [
        ("person/invite", {"email": EMAIL, "roles": ["owner"]}),
        ("person/invite", {"email": EMAIL, "roles": ["finance"]}),
        ("person/put", {"email": "manager@example.com", "roles": ["clerk"]}),
        ("person/put", {"email": "boss@example.com", "roles": ["support"]}),
        ("person/reinvite", {"email": "boss@example.com"}),
        ("person/delete", {"email": "boss@example.com"}),
        ("role/put", {"name": "support", "permissions": ["*"]}),
        ("role/put", {"name": "clerk"}),
        ("role/put", {"name": "reader"}),
        ("role/delete", {"name": "clerk"}),
        ("group/put", {"name": "everyone", "roles": ["operator"]}),
        ("group/put", {"name": "admins", "roles": ["support"]}),
        ("group/delete", {"name": "admins"}),
        ("login/revoke", {"id": bosses_login["id"]}),
        ("key/revoke", {"name": "bosses"}),
        ("key/revoke", {"name": "owners"}),
        ("provider/put", {"issuer": "http://127.0.0.1:1", "client_id": "c", "client_secret": "s"}),
        ("provider/delete", {}),
        ("package/add", {"url": "/nowhere"}),
        ("package/update", {"name": "any"}),
    ]:
        assert said(wakeful, token, op, **arguments)[0] == 403, (op, arguments)
    assert said(wakeful, token, "person/invite", email=EMAIL, roles=["support"])[0] == 200
    assert said(wakeful, token, "person/delete", email=EMAIL)[0] == 200
    assert "built in" in wakeful.refused(409, "role/put", name="viewer", permissions=["*"])


@pytest.mark.one_database
def test_an_operator_saves_agents_but_frees_no_host(wakeful):
    cookies = signed_in(wakeful, "a", "operator")
    declared = {"name": "scout", "permissions": ["record/*:deals", "http/send"], "secrets": ["mail"]}
    in_the_console(wakeful, cookies, "agent/put", **declared, outside=[{"host": "127.0.0.1:1"}])
    for more in ({"outside": [{"host": "127.0.0.1:1", "signoff": "never"}]}, {"run_as": "billing"}):
        with pytest.raises(Forbidden):
            in_the_console(wakeful, cookies, "agent/put", **declared, **more)


def test_sign_ins_are_listed_and_revoked_one_by_one(wakeful):
    wakeful.op("role/put", name="nothing")
    first, other = signed_in(wakeful, "a", "nothing"), signed_in(wakeful, "b", "viewer")
    wakeful.advance(minutes=1)
    second = accept(wakeful, wakeful.op("person/reinvite", email=EMAIL)["url"])
    newer, older = in_the_console(wakeful, first, "login/list")["items"]
    assert (newer["actor"], newer["kind"], len(wakeful.all("login", BROWSERS))) == (f"person:{EMAIL}", "session", 3)

    with pytest.raises(NotFound):
        in_the_console(wakeful, other, "login/revoke", id=older["id"])
    in_the_console(wakeful, second, "login/revoke", id=older["id"])
    wakeful.restart()
    assert [is_let_in(wakeful, each) for each in (first, second, other)] == [False, True, True]
    wakeful.op("login/revoke", id=newer["id"])
    assert wakeful.http.get("/export/activity.csv", headers=as_header(second)).status_code == 401
    wakeful.advance(days=30)
    assert (is_let_in(wakeful, other), wakeful.all("login", BROWSERS)) == (False, [])


def test_a_viewer_finds_no_line_of_the_audit_trail_in_the_activity_or_its_export(wakeful):
    cookies = signed_in(wakeful, "a", "viewer")
    wakeful.publish()
    assert [each["topic"] for each in in_the_console(wakeful, cookies, "activity/list")["items"]] == ["app.ping"]
    export = wakeful.http.get("/export/activity.csv", headers=as_header(cookies)).text
    assert ("app.ping" in export, "audit." in export) == (True, False)
