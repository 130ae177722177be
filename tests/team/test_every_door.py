"""Generated from the ops and the routes, so that a new one of either cannot be left unguarded."""

import re

import pytest
from starlette.routing import Route
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from support.team import as_header, in_the_console, signed_in
from wakeful.engine import permissions
from wakeful.engine.doors.cli import calling
from wakeful.engine.doors.client import CallFailed
from wakeful.engine.doors.routes import routes
from wakeful.engine.ops.registry import ops
from wakeful.engine.refusals import Forbidden, Invalid
from wakeful.engine.team.roles import LEAST_ROLE

pytestmark = pytest.mark.one_database

ROLES = ("viewer", "approver", "operator", "owner")
NO_OPS = {each for each in vars(permissions).values() if isinstance(each, str) and re.fullmatch("[a-z]+/[a-z]+", each)}
# Permission is checked before input, so with this a call that is allowed still does nothing.
NONSENSE = {"no such key": 1}
# Each has a check of its own, or is the way to sign in.
OPEN = ("/healthz", "/hooks/", "/signin")
CONSOLE = ("/", "/team", "/agent?name=scout", "/metrics", "/media/a.csv", "/static/js/a.js", "/app/static/a")
CONSOLE += (
    "/_stcore/health",
    "/_stcore/metrics",
    "/_stcore/host-config",
    "/_stcore/upload_file/a/b",
    "/signin/../team",
)


def held_by(role):
    return {each for each, least in LEAST_ROLE.items() if ROLES.index(least) <= ROLES.index(role)}


def test_every_op_and_permission_has_been_given_its_least_role():
    assert LEAST_ROLE.keys() == {op.needs for op in ops().values()} | NO_OPS, "Name each in engine/team/roles.py."


def test_each_built_in_role_keeps_to_what_it_is_for():
    def matching(pattern, among):
        return {each for each in among if re.fullmatch(pattern, each)}

    slow_reads = {"notebook/run", "notebook/export"}
    assert {each for each in held_by("viewer") if ops()[each].kind != "read"} == {"login/revoke", *slow_reads}
    assert matching("(audit|key|secret|account)/.*", held_by("approver")) == set()
    assert held_by("approver") - held_by("viewer") - matching("(signoff|approval)/.*", ops()) == {"desk/post"}
    assert NO_OPS & held_by("operator") == {"agent/direct", "host/allow", "secret/use"}
    assert matching("(person|role|group|provider)/.*", held_by("operator")) == set()
    of_the_machine = matching("(package|mcp|folder|mount|share|account)/.*", held_by("operator"))
    assert {each for each in of_the_machine if ops()[each].kind not in ("read", "step")} == set()


def test_every_op_at_every_door_answers_just_the_roles_that_hold_it(wakeful):
    def by_api(token, op):
        return wakeful.request(op, NONSENSE, token).status_code

    def by_command_line(token, op):
        with pytest.raises(CallFailed) as failure:
            calling.op(op, '{"no such key": 1}', url=wakeful.url, token=token)
        return int(str(failure.value)[:3])

    def by_mcp(token, op):
        params = {"name": ops()[op].tool_name, "arguments": NONSENSE}
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        called = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        result = wakeful.http.post("/mcp", json=called, headers=headers).json()["result"]
        assert result["isError"]
        said = result["content"][0]["text"]
        return 403 if "lacks the permission" in said else 422 if re.search("no such key|inside a task", said) else said

    def by_console(cookies, op):
        with pytest.raises((Forbidden, Invalid)) as refusal:
            in_the_console(wakeful, cookies, op, **NONSENSE)
        return refusal.value.status

    wakeful.op("role/put", name="narrow", permissions=["task/list", "login/list", "login/revoke"])
    expected = {role: held_by(role) for role in ROLES} | {"narrow": {"task/list", "login/list", "login/revoke"}}
    for role, held in expected.items():
        # The key is made while they are an owner, so that only their role narrows it.
        cookies = signed_in(wakeful, role, "owner")
        token = in_the_console(wakeful, cookies, "key/create", name=role, permissions=["*"])["token"]
        wakeful.op("person/put", email=f"{role}@example.com", roles=[role])
        wanted = {name: 422 if op.needs in held else 403 for name, op in ops().items()}

        for door, proof in ((by_api, token), (by_command_line, token), (by_mcp, token), (by_console, cookies)):
            statuses = {op: door(proof, op) for op in ops()}
            assert statuses == wanted, (role, door.__name__)
        for headers in (as_header(cookies), {"Authorization": f"Bearer {token}"}):
            export = wakeful.http.get("/export/activity.csv", headers=headers)
            assert export.status_code == (200 if "activity/list" in held else 403), role
        caller = wakeful.engine.credentials.caller(token, "key", wakeful.clock())
        assert set(filter(caller.holds, NO_OPS)) == NO_OPS & held, role


def test_nothing_answers_with_no_sign_in(wakeful):
    revoked = signed_in(wakeful, "a", "owner")
    wakeful.op("person/delete", email="a@example.com")
    guarded = [
        each for each in routes(None) if not each.path.startswith(OPEN) and not each.path.endswith("{rest:path}")
    ]
    asked = [(method, path) for path in CONSOLE for method in ("GET", "HEAD", "POST", "PUT")]
    for route in guarded:
        methods = (isinstance(route, Route) and route.methods) or ("GET", "POST")
        paths = [f"/api/{op}" for op in ops()] if "{op" in route.path else [re.sub("{.*?}", "a", route.path) or "/"]
        asked += [(method, path) for method in methods for path in paths]

    for headers in ({}, as_header(revoked), {"Authorization": "Bearer wk_unknown"}):
        answered = [each for each in asked if wakeful.http.request(*each, headers=headers).status_code != 401]
        assert answered == []
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://127.0.0.1:{wakeful.port}/_stcore/stream", additional_headers=headers, proxy=None)
