"""The chain of causes behind an event, a task or an effect. What its reader may not see is a gap with no name."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, islice
from typing import Literal

from wakeful.engine.insight.wording import headline
from wakeful.engine.ops.shapes import Id, View
from wakeful.store import causes
from wakeful.store.effects import Effect
from wakeful.store.reader import Reader
from wakeful.store.skimming import Skimmer
from wakeful.store.tasks import Task

MOST_PARTS = 100


class Part(View):
    kind: Literal["event", "task", "effect", "gap"]
    """A `gap` stands for work that the caller may not see, what has expired, or the start of a very long chain."""
    title: str
    id: Id | None = None
    time: datetime | None = None
    topic: str | None = None
    actor: str | None = None
    agent: str | None = None
    subscriber: str | None = None
    status: str | None = None
    event: Id | None = None
    """What woke a task."""
    task: Id | None = None
    """Whose an effect is."""


EXPIRED = Part(kind="gap", title="Earlier causes, which have expired")
_HIDDEN = Part(kind="gap", title="Something that you may not see")
_EARLIER = Part(kind="gap", title="Earlier causes")


def up_to(reader: Reader, event: int) -> list[Part]:
    """From the event that came from outside to this one."""
    parts = [part for part, _ in groupby(islice(_backwards(reader, event), MOST_PARTS + 1))]
    return [*([_EARLIER] if len(parts) > MOST_PARTS else []), *reversed(parts[:MOST_PARTS])]


def of_task(task: Task) -> Part:
    known = {name: getattr(task, name) for name in ("id", "title", "agent", "subscriber", "status", "event")}
    return Part.of(known | {"kind": "task", "time": task.created_at})


def of_effect(effect: Effect) -> Part:
    known = {name: getattr(effect, name) for name in ("id", "agent", "status", "task")}
    return Part.of(known | {"kind": "effect", "title": effect.host or effect.op, "time": effect.created_at})


def _backwards(reader: Reader, number: int) -> Iterator[Part]:
    seen, whole = Skimmer(reader), Skimmer(reader.unnarrowed())
    while event := causes.outline(whole, number):
        is_seen = not reader.sight or causes.outline(seen, number)
        yield _of_event(event) if is_seen else _HIDDEN
        if not event.task:
            return
        if not (task := whole.get(Task, event.task)):
            break
        yield of_task(task) if not reader.sight or seen.get(Task, task.id) else _HIDDEN
        number = task.event
    yield EXPIRED


def _of_event(event: causes.Outline) -> Part:
    return Part.of(event._asdict() | {"kind": "event", "title": headline(event.topic), "task": None})
