"""The topics that the engine itself makes."""

from wakeful.engine.service import Offered

_TEXT = {"type": "string"}
_MAYBE_TEXT = {"type": ["string", "null"]}
_OF_A_TASK = {
    "task": _TEXT,
    "agent": _TEXT,
    "subscriber": _TEXT,
    "title": _TEXT,
    "run": {"type": ["number", "null"]},
    "step": _MAYBE_TEXT,
}
_OF_A_SLOT = {"agent": _TEXT, "subscriber": _TEXT, "slots": {"type": "array", "items": _TEXT}}
_OF_A_NOTE = {"domain": _TEXT, "key": _TEXT, "version": {"type": "number"}}

_LIFECYCLE = {
    "task.created": "A task was made.",
    "task.started": "A task's first run began.",
    "task.blocked": "A task began to wait: for a person, a model, an event, a time or its next attempt.",
    "task.completed": "A task was done.",
    "task.failed": "A task failed, and will not be tried again by itself.",
    "task.cancelled": "A task was cancelled, or its request rejected.",
    "task.retried": "A person had a failed or cancelled task run again.",
    "run.started": "An attempt at a task began.",
    "run.completed": "An attempt ended well: its task is done, or waits for a person.",
    "run.failed": "An attempt failed. Its task may be tried again.",
    "run.interrupted": "The server stopped during an attempt.",
    "step.started": "A step began.",
    "step.completed": "A step's result was saved.",
    "step.skipped": "A pipeline's step was skipped.",
    "step.failed": "A step failed.",
    "effect.sent": "A request was sent, and its reply was good.",
    "effect.failed": "A request was refused, or could not be sent.",
    "effect.unknown": "A request got no reply, and may have arrived.",
    "effect.skipped": "A request was not sent, because its once key was used.",
    "signoff.created": "A card was put before a person.",
    "signoff.claimed": "A person took a card, to decide it.",
    "signoff.released": "A claim on a card was given up, or ran out.",
    "signoff.endorsed": "One person approved a card that needs two.",
    "signoff.expired": "Nobody decided a card in time.",
    "signoff.resolved": "A person decided a card, or it was withdrawn.",
    "agent.started": "An agent that was idle began a run.",
    "agent.completed": "An agent is idle again.",
    "agent.failed": "An agent is idle again, and its last task failed.",
}


def _of_a_task(topic: str) -> dict[str, object]:
    more = {"signoff": _TEXT, "kind": _TEXT, "status": _TEXT} if topic.startswith("signoff.") else {}
    said = "error" if topic.endswith(".failed") else "detail"
    return {"type": "object", "properties": {**_OF_A_TASK, said: _MAYBE_TEXT, **more}}


BUILT_IN = [
    *(Offered(topic, description, _of_a_task(topic)) for topic, description in _LIFECYCLE.items()),
    Offered("task.requested", "A person or an agent asked for a task. The data is its input."),
    Offered(
        "secret.expired",
        "An OAuth2 secret has died, and a person must connect it again.",
        {"type": "object", "properties": {"secret": _TEXT, "why": _TEXT}},
    ),
    Offered(
        "server.refused",
        "Deliveries or calls were turned away, by a limit or because the database was away.",
        {"type": "object", "properties": {"sender": _TEXT, "count": {"type": "number"}, "why": _TEXT}},
    ),
    Offered(
        "desk.*.posted",
        "Someone wrote at an agent's desk.",
        {"type": "object", "properties": {"id": _TEXT, "author": _TEXT, "text": _TEXT, "thread": _MAYBE_TEXT}},
    ),
    Offered("knowledge.stored", "A note was made or changed.", {"type": "object", "properties": _OF_A_NOTE}),
    Offered("knowledge.deleted", "A note was deleted.", {"type": "object", "properties": _OF_A_NOTE}),
    Offered(
        "agent.status_changed",
        "An agent, or one of its subscribers, was paused or resumed; or an agent became unhealthy, or well.",
        {
            "type": "object",
            "properties": {
                "agent": _MAYBE_TEXT,
                "subscriber": _MAYBE_TEXT,
                "status": _TEXT,
                "was": _MAYBE_TEXT,
                "why": _MAYBE_TEXT,
            },
        },
    ),
    *(
        Offered(f"slot.{what}", description, {"type": "object", "properties": _OF_A_SLOT})
        for what, description in {
            "missed": "A schedule's slots went by while the server could not act.",
            "merged": "A slot came while the task of the one before had not started.",
            "met": "A deadline's event had come, so it did not fire.",
        }.items()
    ),
]
