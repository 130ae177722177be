"""Writing to the log: events, which are routed in the same commit, and notes, which wake nobody."""

from typing import Any, NamedTuple

import zstandard

from wakeful.engine import documents
from wakeful.engine.commit import Commit
from wakeful.engine.permissions import actor_of
from wakeful.store.events import Event, compress
from wakeful.store.tasks import Once, Task


class Body(NamedTuple):
    """An event's data, and its stored form."""

    data: Any
    compressed: bytes
    size: int

    @classmethod
    def of(cls, data: Any, json: bytes | None = None) -> "Body":
        """Pass the `json` that the data was read from, if there is one, to save writing it again."""
        json = json or documents.dump(data)
        return cls(data, compress(json), len(json))


def publish(
    commit: Commit, topic: str, body: Body, *, source: str, actor: str, key: str | None = None, **columns: Any
) -> Event:
    """Add an event. A `key` that has been used adds nothing: the result has the first's id, though that has expired."""
    if key and (first := commit.get(Once, key)):
        return Event(id=first.holder, time=commit.now, topic=topic, source=source, actor=actor)
    event = note(commit, topic, body, source=source, actor=actor, **columns)
    if key:
        commit.add(Once(key=key, holder=event.id))
    commit.unrouted.append(event)
    return event


def note(commit: Commit, topic: str, body: Body, *, source: str, actor: str, **columns: Any) -> Event:
    if masks := commit.engine.masks:
        columns |= {name: masks.hide(columns.get(name)) for name in ("title", "detail")}
        if masks.found_in(zstandard.decompress(body.compressed)):
            body = Body.of(masks.hide(body.data))
    event = Event(time=commit.now, topic=topic, source=source, actor=actor, body=body.compressed, **columns)
    event.data, event.size = body.data, body.size
    return commit.add(event)


def caused_by(task: Task | None) -> dict[str, Any]:
    """The columns of an event that a task's op makes."""
    return {"agent": task.agent, "task": task.id} if task else {}


def tell(commit: Commit, task: Task, topic: str, detail: str | None = None, step: str | None = None) -> Event:
    """Add a lifecycle event: one line in the story of a task."""
    title = task.title
    if masks := commit.engine.masks:
        title, detail = masks.hide(title), masks.hide(detail)
    event = Event(
        time=commit.now,
        topic=topic,
        source="engine",
        actor=actor_of(task.agent),
        agent=task.agent,
        subscriber=task.subscriber,
        task=task.id,
        run=task.run or None,
        step=step,
        title=title,
        detail=detail,
    )
    commit.unrouted.append(commit.add(event))
    return event
