"""The agents of a storm, the deliveries that wake them, and the actions that must follow."""

import json
from urllib.parse import parse_qs, urlsplit

from chaos.receiver import Action
from support.agents import agent, publish, send

SECRET = "hush"
KINDS = ("plain", "idempotent", "pipeline", "workflow", "signoff")
"""Each is an agent, and the kind of delivery that wakes it."""
CONCURRENCY = {"plain": 4, "idempotent": 4, "pipeline": 8, "workflow": 12, "signoff": 6, "echo": 6, "clock": 1}
RETRY = {"attempts": 100, "backoff": "100ms"}

WORKFLOW = """
async def flow(wf, title, url):
    await wf.op("http/send", method="POST", url=f"{url}/first?title={title}")
    echoed = await wf.step("think", str, title)
    await wf.op("event/publish", topic="app.echo", data={"title": echoed})
    await wf.sleep("50ms")
    await wf.op("http/send", method="POST", url=f"{url}/second?title={title}")
"""

_TITLE = "{{ event.data.title }}"


def set_up(fleet, receiver):
    def act(name, part="only", host=receiver.strict):
        return send(f"http://{host}/{name}/{part}?title={_TITLE}")

    pipeline = {
        "first": act("pipeline", "first"),
        "echo": publish("app.echo", data={"title": _TITLE}) | {"needs": "first"},
        "second": act("pipeline", "second") | {"needs": "echo"},
    }
    given = {"title": _TITLE, "url": f"http://{receiver.strict}/workflow"}
    reactions = {
        "plain": act("plain"),
        "idempotent": act("idempotent", host=receiver.idempotent),
        "pipeline": {"pipeline": pipeline},
        "workflow": {"workflow": "shop/workflows.py:flow", "input": given},
        "signoff": act("signoff"),
    }
    fleet.op("ingress/create", name="github", scheme="github", secret=SECRET)
    for name, do in reactions.items():
        _put(fleet, receiver, name, do, {"topic": f"hook.github.{name}"})
    # It shows outside whether a write inside the store happened exactly once.
    _put(fleet, receiver, "echo", act("echo"), {"topic": "app.echo"})
    set_the_clock(fleet, receiver, {"every": "1s"})


def set_the_clock(fleet, receiver, trigger):
    slot = "{{ event.data.slot[:19] }}"
    _put(fleet, receiver, "clock", send(f"http://{receiver.strict}/clock/only?title={slot}"), trigger, slot)


def deliver(fleet, number):
    body = json.dumps({"title": str(number)}).encode()
    return fleet.answer_to(
        lambda node: node.deliver_from_github(body, SECRET, event=kind_of(number), delivery=f"d-{number}")
    )


def kind_of(number):
    return KINDS[number % len(KINDS)]


def is_to_be_rejected(title):
    return int(title) % 4 == 0


def actions_owed(number):
    kind, title = kind_of(number), str(number)
    if kind in ("pipeline", "workflow"):
        return {Action(kind, title, "first"), Action("echo", title, "only"), Action(kind, title, "second")}
    return set() if kind == "signoff" and is_to_be_rejected(title) else {Action(kind, title, "only")}


def action_on(card):
    url = urlsplit(card["request"]["url"])
    _, name, part = url.path.split("/")
    return Action(name, parse_qs(url.query)["title"][0], part)


def _put(fleet, receiver, name, do, trigger, title=_TITLE):
    rules = [
        {"host": receiver.strict, "signoff": "always" if name == "signoff" else "never"},
        {"host": receiver.idempotent, "signoff": "never", "idempotent": True},
    ]
    declared = agent(do, trigger, name=name, subscriber={"title": title, "retry": RETRY}, outside=rules)
    fleet.op("agent/put", **declared, concurrency=CONCURRENCY[name], permissions=["*"])
