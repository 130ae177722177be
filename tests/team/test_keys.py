import json

import pytest

from support.team import accept, is_let_in, key, said


def works(wakeful, token):
    return said(wakeful, token, "task/list")[0]


@pytest.mark.one_database
def test_a_key_lasts_a_year_unless_told_otherwise_and_then_says_that_it_has_expired(wakeful):
    tokens = [key(wakeful, "task/list", name=each, expires=each) for each in ("1h", "never")]
    tokens.append(key(wakeful, "task/list"))
    for odd in (None, "", "forever", 0):
        assert "expires: " in wakeful.refused(422, "key/create", name="odd", permissions=[], expires=odd)
    assert "`permissions`" in wakeful.refused(422, "key/create", name="odd")
    wakeful.advance(days=364)
    assert [works(wakeful, each) for each in tokens] == [401, 200, 200]
    wakeful.restart(days=1)
    assert [works(wakeful, each) for each in tokens] == [401, 200, 401]
    assert "expired at 2028-01-04T08:00:00Z" in said(wakeful, tokens[2], "task/list")[1]
    assert {each["name"]: each["expired"] for each in wakeful.all("key")} == {"1h": True, "never": False, "ci": True}


def test_a_keys_last_use_is_shown_at_once_and_saved_only_now_and_then(wakeful):
    token = key(wakeful, "task/list")

    def last_use():
        return wakeful.all("key")[0]["used_at"]

    assert last_use() is None
    works(wakeful, token)
    wakeful.advance(minutes=1)
    works(wakeful, token)
    wakeful.advance(minutes=1)
    assert last_use() == "2027-01-04T08:01:00Z"
    wakeful.restart()
    assert last_use() == "2027-01-04T08:00:00Z"


def test_nothing_that_a_key_makes_outlives_it_or_survives_its_revocation(wakeful):
    wakeful.op("account/put", name="billing", permissions=["task/list"])

    def made(token, op, **arguments):
        status, text = said(wakeful, token, op, **arguments)
        assert status == 200, text
        return json.loads(text)

    parent = key(wakeful, "*", expires="2d")
    child = made(parent, "key/create", name="child", permissions=["*"], expires="never")["token"]
    grandchild = made(child, "key/create", name="grandchild", account="billing")["token"]
    sessions = [accept(wakeful, made(child, "person/invite", email="a@example.com", roles=["viewer"])["url"])]
    sessions.append(dict(wakeful.http.get(made(child, "login/create")["url"]).cookies))
    unused = made(child, "login/create")["url"]
    wakeful.restart()
    ends = {each["expires_at"] for each in [*wakeful.all("key"), *wakeful.all("login", "kind = 'session'")]}
    assert ends == {"2027-01-06T08:00:00Z"}
    assert [works(wakeful, grandchild), *(is_let_in(wakeful, each) for each in sessions)] == [200, True, True]

    wakeful.op("key/revoke", name="ci")
    key(wakeful, "*", name="child")
    assert [works(wakeful, each) for each in (parent, child, grandchild)] == [401, 401, 401]
    assert [is_let_in(wakeful, each) for each in sessions] == [False, False]
    assert wakeful.http.get(unused).status_code == 401


@pytest.mark.one_database
def test_an_accounts_key_follows_the_account_and_is_no_person(wakeful):
    wakeful.op("account/put", name="billing", permissions=["task/list"])
    whole = wakeful.op("key/create", name="whole", account="billing")["token"]
    narrow = key(wakeful, "task/list", "event/list", name="narrow", account="billing")
    maker = key(wakeful, "key/*", "task/list")
    assert "account/use:billing" in said(wakeful, maker, "key/create", name="more", account="billing")[1]
    assert said(wakeful, maker, "key/revoke", name="whole")[0] == 403

    def statuses():
        return [said(wakeful, token, op)[0] for token in (whole, narrow) for op in ("task/list", "agent/list")]

    assert statuses() == [200, 403, 200, 403]
    wakeful.op("account/put", name="billing", permissions=["agent/list", "key/create"])
    assert statuses() == [403, 200, 403, 403]
    assert said(wakeful, whole, "key/create", name="more", permissions=["agent/list"])[0] == 200
    assert {each["name"] for each in wakeful.all("key", "person is null and account = 'billing'")} == {
        "whole",
        "narrow",
        "more",
    }
    wakeful.op("account/delete", name="billing")
    wakeful.op("account/put", name="billing", permissions=["task/list"])
    assert statuses() == [401] * 4
