"""The built-in roles. Each op is named once, under the least role that has it: one that is not is the owner's alone."""

from collections.abc import Mapping
from functools import cache

from wakeful.engine.ops.registry import ops
from wakeful.store.people import Role

# Each role also has all that is above it. A noun's verbs are its ops, and the permissions that are no op's.
_VERBS = {
    "viewer": {
        "activity": "count list",
        "agent": "check export get grid list versions",
        "approval": "list",
        "collection": "list",
        "desk": "list threads",
        "effect": "list",
        "event": "chain explain get list",
        "folder": "list",
        "ingress": "deliveries list",
        "knowledge": "domains get history list search",
        "login": "list revoke",
        "mailbox": "list",
        "map": "get",
        "model": "list",
        "mount": "list",
        "node": "list",
        "notebook": "export get list run stamp tables",
        "package": "list schema",
        "poll": "list",
        "record": "get import_progress list",
        "retention": "get preview",
        "schedule": "preview",
        "server": "status",
        "signoff": "count get list",
        "stream": "list",
        "subscriber": "list preview",
        "system": "get",
        "spend": "list",
        "task": "draft get list steps timeline",
        "template": "list",
        "workflow": "list",
        "topic": "get list",
    },
    "approver": {
        "approval": "grant offers revoke",
        "desk": "post",
        "signoff": "answer approve claim decide reject release revise settle",
    },
    "operator": {
        "account": "list",
        "agent": "backtest backtest_progress delete direct dismiss pause put replay resume",
        "audit": "list",
        "channel": "list",
        "collection": "delete put",
        "desk": "ask",
        "email": "send",
        "event": "publish replay",
        "file": "read",
        "host": "allow",
        "http": "send",
        "ingress": "create delete rotate test",
        "key": "create list revoke",
        "knowledge": "delete put",
        "login": "create",
        "mailbox": "delete look put test",
        "mcp": "call list",
        "model": "delete put test",
        "nats": "publish",
        "notebook": "delete put",
        "notice": "send",
        "outbox": "delete list put test",
        "poll": "delete look put",
        "record": "delete import patch preview_import put",
        "secret": "connect delete list put use uses",
        "server": "pause resume",
        "task": "cancel create retry",
        "topic": "delete put",
    },
    "owner": {
        "account": "delete put use",
        "backup": "create",
        "channel": "delete put test",
        "command": "run",
        "folder": "delete put",
        "group": "delete list put",
        "heartbeat": "delete get put",
        "host": "free private",
        "mcp": "delete put test tools",
        "program": "free",
        "mount": "delete put",
        "package": "add remove update",
        "path": "allow",
        "person": "delete invite list put reinvite",
        "provider": "delete get put",
        "queue": "loosen",
        "retention": "put",
        "role": "delete list put",
        "stream": "delete put",
        "system": "check",
        "share": "create list revoke",
        "workflow": "use",
    },
}
_ABOUT = {
    "owner": "Everything, including code, folders, people, and letting requests go with no sign-off.",
    "operator": "Runs and edits agents, sources, records and secrets, and decides cards.",
    "approver": "Reads, and decides cards.",
    "viewer": "Reads, but not keys, secrets or the audit trail.",
}

LEAST_ROLE = {
    f"{noun}/{verb}": role for role, nouns in _VERBS.items() for noun, verbs in nouns.items() for verb in verbs.split()
}


@cache
def built_in() -> Mapping[str, Role]:
    return {name: Role(name=name, about=about, permissions=_permissions_of(name)) for name, about in _ABOUT.items()}


def _permissions_of(role: str) -> list[str]:
    if role == "owner":
        return ["*"]
    rank = list(_VERBS).index
    held = {each for each, least in LEAST_ROLE.items() if rank(least) <= rank(role)}
    partly = {_noun(each) for each in {*(op.needs for op in ops().values()), *LEAST_ROLE} - held}
    # Whoever has all of a noun must hold it as `noun/*`, or they could not give that to an agent.
    return sorted({each if _noun(each) in partly else f"{_noun(each)}/*" for each in held})


def _noun(permission: str) -> str:
    return permission.partition("/")[0]
