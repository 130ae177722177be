"""One key, one team and one sign-in, whichever node is asked."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.servers import InProcess
from support.team import is_let_in, key, said, signed_in
from wakeful.engine.refusals import CannotStart


def status(node, token):
    return said(node, token, "task/list")[0]


def test_of_two_nodes_that_start_at_once_with_keys_of_their_own_one_refuses(nodes, tmp_path):
    url = nodes._database_url
    homes = [InProcess(tmp_path / name, url) for name in ("a", "b")]
    try:
        with ThreadPoolExecutor() as threads:
            (refusal,) = filter(None, [start.exception() for start in [threads.submit(each.start) for each in homes]])
    finally:
        for each in homes:
            each.stop()

    with pytest.raises(CannotStart, match="must share one key: set WAKEFUL_SECRET_KEY"):
        raise refusal


def test_owner_token_works_on_every_node_until_it_is_replaced_or_revoked(pair):
    first, second = pair
    original = first.token
    second.op("login/revoke")
    first.stop()
    assert status(second, original) == 200

    (first.home / "owner.token").unlink()
    first.start()
    replacement = first.token
    assert [status(second, each) for each in (original, replacement, second.token)] == [401, 200, 200]

    (listed,) = [each for each in second.all("login", "kind = 'owner'") if each["browser"].endswith(str(first.home))]
    second.op("login/revoke", id=listed["id"])
    first.restart()
    assert [status(first, each) for each in (replacement, first.token, second.token)] == [401, 200, 200]


def test_cookie_key_and_role_hold_on_every_node_and_no_other_server_has_that_cookie(pair, tmp_path):
    first, second = pair
    cookies, token = signed_in(first, "a", "viewer"), key(first, "task/list")
    assert (is_let_in(second, cookies), status(second, token)) == (True, 200)

    second.op("key/revoke", name="ci")
    again = key(second, "task/list")
    second.op("person/put", email="a@example.com", roles=[])
    assert (is_let_in(first, cookies), status(first, token), status(first, again)) == (False, 401, 200)

    other = InProcess(tmp_path / "other", secret_key=first.settings["secret_key"]).start()
    try:
        assert signed_in(other, "a", "viewer").keys().isdisjoint(cookies)
    finally:
        other.stop()
