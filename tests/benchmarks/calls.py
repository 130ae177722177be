"""A call of every op, on a home from `history.build`. A round leaves no declaration behind, so it can be repeated."""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

from support import packages
from support.agents import agent, publish, rule, send
from support.notebook import cells
from support.waiting import eventually
from wakeful.engine.ops.registry import ops

UNTIMED = {
    **{name: "it runs only as a step of a task" for name, op in ops().items() if op.kind == "step"},
    **dict.fromkeys(
        ("mailbox/look", "mailbox/test", "outbox/test", "provider/put", "provider/delete", "secret/connect"),
        "it needs a mail server or a sign-in provider",
    ),
    **dict.fromkeys(("signoff/revise", "task/draft"), "it needs a model's conversation"),
    "backup/create": "`benchmarks.backup` times it",
}

_OLD = "500"
_NARROWED = {
    "task/list": ("agent = 'agent-7' and title like 'Order 1%'", "status = 'failed'"),
    "signoff/list": ("status = 'open'",),
    "effect/list": (f"task = {_OLD}",),
    "activity/list": (f"task = {_OLD}", "agent = 'agent-7'"),
    "event/list": ("topic = 'app.order.7'", "topic like 'app.%' and data.order = 7"),
}


def reads(call):
    """Of the history. Ids and names are of its oldest part."""
    for name, op in ops().items():
        takes = op.input.model_fields
        if op.kind == "read" and name not in ("event/chain", "schedule/preview"):
            if not any(each.is_required() for each in takes.values()):
                call(name)
            for q in _NARROWED.get(name, ()):
                call(name, q=q)
    event = call("task/get", id=_OLD)["event"]
    declared = call("agent/get", name="agent-7")["declaration"]
    for name, arguments in {
        "agent/backtest": {"agent": declared, "event": event},
        "agent/check": declared,
        "agent/export": {"name": "agent-7"},
        "agent/versions": {"name": "agent-7"},
        "desk/list": {"agent": "agent-7"},
        "desk/threads": {"agent": "agent-7"},
        "event/chain": {"task": _OLD},
        "event/explain": {"id": event},
        "event/get": {"id": event},
        "knowledge/get": {"domain": "agent-7", "key": "first"},
        "knowledge/history": {"domain": "agent-7"},
        "knowledge/list": {"domain": "agent-7"},
        "knowledge/search": {"domain": "agent-7", "query": "first receipt"},
        "record/get": {"collection": "deals-7", "id": "first"},
        "record/import_progress": {"collection": "deals-7"},
        "record/list": {"collection": "deals-7"},
        "schedule/preview": {"every": "1h"},
        "signoff/get": {"id": "7"},
        "subscriber/preview": {"id": event, "agent": declared, "subscriber": "watch"},
        "system/check": {},
        "task/steps": {"id": _OLD, "names": ["http/send"]},
        "task/timeline": {"id": _OLD},
        "topic/get": {"name": "app.order.7"},
    }.items():
        call(name, **arguments)
    call("record/list", collection="deals-7", q="state = 'won'")
    call("record/list", collection="deals-7", q="size = 7")


def once(call):
    """What takes too long to repeat."""
    call("retention/preview", age="30d")


def writes(call, server, outside, model, folder):
    name = f"x{uuid4().hex[:8]}"
    _declare(call, name, outside, model, packages.write(folder / name, {"a.txt": "Hello"}))
    _keep_data(call, name)
    _admit_people(call, name)
    _work(call, name, server, outside)


def _declare(call, name, outside, model, folder):
    nowhere = {"host": "127.0.0.1:1", "security": "none"}
    weekly = {"schedule": {"every": "7d"}}
    tools = [sys.executable, str(Path(packages.__file__).with_name("mcp_server.py"))]
    for noun, declared, *tries in (
        ("account", {}),
        ("channel", {"url": f"json://{outside.host}/"}, "test"),
        ("collection", {}),
        ("folder", {"path": str(folder)}),
        ("group", {"roles": ["viewer"]}),
        ("mailbox", {**nowhere, **weekly, "user": "help", "password": "password"}),
        ("mcp", {"command": tools}, "test", "tools"),
        ("model", {"provider": "openai-compatible", "model": "scripted", "base_url": f"{model.url}/v1"}, "test"),
        ("notebook", {}, "get"),
        ("outbox", {**nowhere, "from": "help@example.com"}),
        ("poll", {"url": outside.url, **weekly}, "look"),
        ("role", {}),
        ("secret", {"value": "a-made-up-key", "hosts": [outside.host]}),
        ("stream", {**nowhere, "stream": "ORDERS"}),
    ):
        call(f"{noun}/put", name=name, **declared)
        for verb in tries:
            call(f"{noun}/{verb}", name=name, **(declared if verb == "test" else {}))
        if noun == "folder":
            call("file/read", folder=name, path="a.txt")
            call("file/table", folder=name, path="a.txt")
        call(f"{noun}/delete", name=name)
    call("topic/put", name=f"app.{name}")
    call("topic/delete", name=f"app.{name}")
    call("heartbeat/put", url=outside.url)
    call("heartbeat/delete")
    call("retention/put", age=None)
    call("ingress/create", name=name, scheme="token")
    for verb in ("test", "deliveries", "rotate", "delete"):
        call(f"ingress/{verb}", name=name)
    packages.commit(folder, {"agents/greeter.yaml": packages.GREETER})
    call("package/add", name=name, url=folder.as_uri())
    call("package/update", name=name)
    call("package/remove", name=name)


def _keep_data(call, name):
    record, note = {"collection": "deals-7", "id": name}, {"domain": "agent-7", "key": name}
    call("record/put", **record, data={"state": "open"})
    call("record/patch", **record, data={"state": "won"})
    call("record/delete", **record)
    for verb in ("preview_import", "import"):
        call(f"record/{verb}", collection="deals-7", csv=f"id,state\n{name},open\n", id_column="id")
    call("knowledge/put", **note, text="Be brief.")
    call("knowledge/delete", **note)
    call("desk/post", agent="agent-7", text="Hello")
    asked = cells(counts=f"SELECT status, count(*) AS {name} FROM tasks GROUP BY 1")
    call("notebook/run", cells=asked)
    call("notebook/export", cells=asked, cell="counts")
    share = call("share/create", name=name, collection="deals-7")
    call("mount/put", name=name, url=share["url"], key=share["key"])
    call("mount/delete", name=name)
    call("share/revoke", name=name)


def _admit_people(call, name):
    email = f"{name}@example.com"
    call("person/invite", email=email, roles=["viewer"])
    call("person/put", email=email, roles=["viewer"])
    call("person/reinvite", email=email)
    call("person/delete", email=email)
    call("key/create", name=name, permissions=["task/list"])
    call("key/revoke", name=name)
    call("login/create")
    call("login/revoke")


def _work(call, name, server, outside):
    def card():
        call("task/create", agent=name)
        return eventually(lambda: server.all("signoff", f"status = 'open' and agent = '{name}'"), "a card")[0]

    trigger = {"topic": f"app.{name}"}
    call("agent/put", **agent(publish(), trigger, name=name))
    for verb in ("replay", "dismiss"):
        call("agent/pause", name=name)
        event = call("event/publish", topic=f"app.{name}")["id"]
        call("agent/resume", name=name)
        call(f"agent/{verb}", name=name)
    call("event/replay", id=event, agent=name, subscriber="watch")
    call("server/pause")
    call("server/resume")

    asks = agent(send(f"{outside.url}/held"), trigger, name=name, outside=[rule(outside, "always")])
    call("agent/save", agent=asks, if_version=1)
    first = card()
    for verb in ("claim", "release", "reject"):
        call(f"signoff/{verb}", id=first["id"])
    eventually(lambda: server.op("task/get", id=first["task"])["finished_at"], "the task to end")
    call("task/retry", id=first["task"])
    call("task/cancel", id=first["task"])
    call("signoff/decide", items=[{"id": card()["id"], "verdict": "reject"}])
    call("signoff/approve", id=card()["id"])
    (unknown,) = eventually(lambda: server.all("signoff", f"status = 'open' and agent = '{name}'"), "a lost answer")
    call("signoff/settle", id=unknown["id"], outcome="arrived")
    until = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    granted = call("approval/grant", agent=name, method="POST", host="example.com", path="/", per_day=1, until=until)
    call("approval/revoke", id=granted["id"])

    call("agent/put", **agent({"op": "desk/ask", "args": {"text": "Which?"}}, trigger, name=name))
    call("signoff/answer", id=card()["id"], value="This one")
    call("agent/delete", name=name)
