"""A NATS message as an event. Whatever it holds, it is stored or its loss is written down."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from wakeful.engine import backlogs, documents, journal
from wakeful.engine.backups.restored import Restored
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.stream import EFFECT_HEADER, ID_HEADER
from wakeful.engine.permissions import actor_of
from wakeful.engine.refusals import Refusal, TooMany
from wakeful.engine.routing.topics import LONGEST, as_token
from wakeful.engine.sources.deliveries import Delivery
from wakeful.engine.sources.streams.stream import OpenStream
from wakeful.store.effects import Effect
from wakeful.store.rows import digest
from wakeful.store.streams import SavedStream
from wakeful.store.tasks import Once

if TYPE_CHECKING:
    from nats.aio.msg import Msg

SCHEMA: dict[str, object] = {
    "type": "object",
    "properties": {
        "subject": {"type": "string"},
        "sequence": {"type": "number"},
        "time": {"type": "string"},
        "headers": {"type": "object"},
        "body": {},
    },
}


class Arrival(NamedTuple):
    topic: str
    body: journal.Body
    key: str
    time: datetime
    loss: str | None
    """Why it can make no event."""


def read(stream: OpenStream, message: "Msg", largest: int) -> Arrival:
    name, about = stream.declared.name, message.metadata
    sequence, time = about.sequence.stream, about.timestamp.isoformat()
    topic = ".".join(["nats", name, *map(as_token, message.subject.split("."))])
    if len(topic) > LONGEST:
        topic = topic[: LONGEST + 1].rpartition(".")[0]
    data = {"subject": message.subject, "sequence": sequence, "time": time, "headers": message.headers or {}}
    loss = None
    if (size := len(message.data)) > largest:
        loss = f"Message {sequence} made no event: its {size:,} bytes are over the {largest:,} that --max-body allows."
    else:
        data["body"] = _body(message.data)
    # A stream that is made again counts from 1 again, so only the time tells its messages from the old ones.
    key = digest("nats", name, about.stream, str(sequence), time)
    return Arrival(topic, journal.Body.of(data), key, about.timestamp, loss)


def store(commit: Commit, saved: SavedStream, source: str, arrivals: Sequence[Arrival]) -> dict[str, str]:
    """Gives, by key, why each of those that must wait in NATS was not stored."""
    waiting, times = {}, {}
    for topic, body, key, time, loss in arrivals:
        if backlogs.is_stored(commit, key):
            continue
        if loss:
            commit.add(Once(key=key, holder=note_failure(commit, saved.name, source, loss, **body.data)))
            saved.left_out, saved.last_loss, saved.last_loss_at = saved.left_out + 1, loss, commit.now
            continue
        cause = _cause_of(commit, body.data) or {"actor": source}
        try:
            backlogs.require_room(commit, [(topic, body, key)], source, cause["actor"])
        except TooMany as refusal:
            waiting[key] = refusal.message
        else:
            times[journal.publish(commit, topic, body, source=source, key=key, **cause).id] = time
            saved.events += 1
    if times:
        commit.engine.service(Restored).note_finds(commit, min(times), max(times), since=min(times.values()))
    return waiting


def note_failure(commit: Commit, name: str, source: str, why: str, **more: Any) -> int:
    body = journal.Body.of({"stream": name, "why": why, **more})
    return journal.note(commit, f"stream.{name}.failed", body, source=source, actor=source, title=name, detail=why).id


def _body(payload: bytes) -> Any:
    try:
        return documents.parse(payload)
    except Refusal:
        return Delivery({}, payload).read().data


def _cause_of(commit: Commit, data: dict[str, Any]) -> dict[str, Any] | None:
    """An agent can hear the stream that it publishes to. Unless its messages are known as its own, it would loop."""
    headers = data["headers"]
    number = headers.get(EFFECT_HEADER, "")
    effect = commit.get(Effect, int(number)) if number.isdecimal() and len(number) < 19 else None
    if effect and (effect.idempotency_key, effect.request.get("subject")) == (headers.get(ID_HEADER), data["subject"]):
        return {"actor": actor_of(effect.agent), "agent": effect.agent, "task": effect.task}
    return None
