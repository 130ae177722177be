"""The old events that some part of the engine has yet to read, or may read again."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import takewhile
from typing import TYPE_CHECKING, TypeVar

from wakeful.engine.insight.figures import LOOP_SHOWS_FOR
from wakeful.engine.notices.digest import TOPICS
from wakeful.engine.work.causes import LOOP_STOPPED
from wakeful.store import history, schedules
from wakeful.store.agents import Declaration
from wakeful.store.channels import SavedChannel
from wakeful.store.history import Needs, Start
from wakeful.store.partners import Mount, Share
from wakeful.store.reader import Reader

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

V = TypeVar("V", int, datetime)

ANY_TOPIC = ""


def needs(engine: "Engine", reader: Reader, before: datetime) -> Needs:
    return Needs(before, _least(_after_ids(engine, reader, before)), _least(_since(engine, reader)))


def _after_ids(engine: "Engine", reader: Reader, before: datetime) -> Iterator[tuple[str, int]]:
    starts = history.starts(reader, before)
    # A workflow can wait for any event since its own.
    if workflow := next((each for each in starts if _may_be_a_workflow(engine, reader, each)), None):
        yield ANY_TOPIC, workflow.event
    # Only these tell a card that a partner's record has changed since its task read it.
    for mount in reader.rows(Mount) if starts else ():
        yield f"record.{mount.name}.", starts[0].event
    # A key may be used by several partners, and each keeps its own place.
    for share in reader.rows(Share):
        yield f"record.{share.collection}.", share.after
    for channel in reader.rows(SavedChannel):
        if channel.due_at:
            yield from ((topic, channel.cursor) for topic in TOPICS)


def _since(engine: "Engine", reader: Reader) -> Iterator[tuple[str, datetime]]:
    now = engine.clock()
    yield LOOP_STOPPED, now - LOOP_SHOWS_FOR
    triggers = (each.trigger for member in engine.roster.by_name() for each in member.subscribers.values())
    if deadlines := [each.unless for each in triggers if each.unless]:
        slot = min([now, *(each.next_at for each in schedules.due(reader, now) if each.next_at)])
        for unless in deadlines:
            plain = takewhile(lambda token: token not in ("*", ">"), unless.topic.split("."))
            yield ".".join(plain), slot - unless.within


def _may_be_a_workflow(engine: "Engine", reader: Reader, start: Start) -> bool:
    """A task takes its subscriber's latest reaction when it starts, and when it is tried again."""
    member = engine.roster.members.get(start.agent)
    if member and (latest := member.listeners.get(start.subscriber)) and latest.do.workflow:
        return True
    if start.declaration is None or (member and member.saved.id == start.declaration):
        return False
    saved = reader.get(Declaration, start.declaration)
    subscribers = saved.document.get("subscribers", ()) if saved and saved.document else ()
    return any(each["name"] == start.subscriber and each["do"].get("workflow") for each in subscribers)


def _least(pairs: Iterable[tuple[str, V]]) -> dict[str, V]:
    return dict(sorted(pairs, reverse=True))
