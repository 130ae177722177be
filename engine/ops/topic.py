"""Ops on the topic catalog."""

from datetime import datetime
from typing import Any

from pydantic import Field

from wakeful.engine import json_schemas
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.trigger import AppTopic, Pattern
from wakeful.engine.declarations.values import Prose
from wakeful.engine.insight.catalog import Catalog, Entry, Origin
from wakeful.engine.json_schemas import JsonSchema
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import Empty, Id, Listing, Page, View, page_of_views
from wakeful.engine.refusals import no_such
from wakeful.engine.roster import Member, path_of, pattern_of
from wakeful.engine.routing.topics import TopicIndex, overlap
from wakeful.store.events import Event


class TopicName(Declared):
    name: AppTopic
    """A topic under `app.`."""


class NewTopic(TopicName):
    description: Prose = ""
    """What an event on it means."""
    json_schema: JsonSchema | None = Field(None, alias="schema")
    """A JSON Schema. Publishing data that does not meet it is refused."""


class ByPattern(Declared):
    name: Pattern
    """A topic, or a pattern."""


class TopicView(View):
    name: str
    origin: Origin
    description: str
    events: int
    """How many the log holds."""
    last_event: Id | None
    last_at: datetime | None
    subscribers: list[str]
    """As `agent/subscriber`."""


class TopicDetail(TopicView):
    json_schema: dict[str, Any] | None
    """As declared, or else sketched from the example."""
    example: Any
    """The data of the last event."""
    fields: list[str]
    """Paths for `where`, and for templates after `event.data.`."""


@op("topic/put", scope="name")
def put(call: Writing, args: NewTopic) -> Empty:
    """Declare an `app.` topic: what it means, and perhaps what its data must be."""
    call.engine.service(Catalog).declare(call.commit, args.name, args.description, args.json_schema)
    return Empty()


@op("topic/delete", scope="name")
def delete(call: Writing, args: TopicName) -> Empty:
    """Take back a topic's declaration. Its events stay."""
    call.engine.service(Catalog).undeclare(call.commit, args.name)
    return Empty()


@op("topic/list", for_agents=True)
def list_topics(call: Reading, listing: Listing) -> Page[TopicView]:
    """Every known topic, by name: built in, offered by a source, declared, or learnt from the log."""
    listeners = _Listeners(call.engine.roster.seen_by(call.caller))
    views = [_view(entry, listeners) for entry in call.engine.service(Catalog).entries(call.reader).values()]
    return page_of_views(call.reader, views, TopicView, listing)


@op("topic/get")
def get(call: Reading, args: ByPattern) -> TopicDetail:
    """A topic with its schema, last example and fields. For a pattern, the matching topic that was last seen."""
    call.caller.require("event/get")
    entries = call.engine.service(Catalog).entries(call.reader)
    matching = [entry for name, entry in entries.items() if overlap(args.name, name)]
    if not matching:
        raise no_such("topic", args.name, entries)
    seen = [entry for entry in matching if entry.volume and not {"*", ">"} & set(entry.offered.topic)]
    entry = entries.get(args.name) or max(seen, key=lambda each: each.volume.last if each.volume else 0, default=None)
    entry = entry or Entry(matching[0].offered, matching[0].origin)
    example = event.data if entry.volume and (event := call.reader.get(Event, entry.volume.last)) else None
    sketched = None if example is None else json_schemas.sketch(example)
    schema = entry.offered.schema or sketched
    fields = dict.fromkeys([*json_schemas.paths_in(schema), *json_schemas.paths_in(sketched)])
    view = _view(entry, _Listeners(call.engine.roster.seen_by(call.caller)))
    return TopicDetail(**dict(view), json_schema=schema, example=example, fields=list(fields))


class _Listeners:
    def __init__(self, members: list[Member]) -> None:
        self._patterns = {
            path_of(member.name, name): pattern_of(member.name, subscriber)
            for member in members
            for name, subscriber in member.subscribers.items()
        }
        self._index: TopicIndex[str] = TopicIndex()
        for path, pattern in self._patterns.items():
            self._index.add(pattern, path)

    def to(self, topic: str) -> list[str]:
        if {"*", ">"} & set(topic):
            return [path for path, pattern in self._patterns.items() if overlap(pattern, topic)]
        return sorted(self._index.matching(topic))


def _view(entry: Entry, listeners: _Listeners) -> TopicView:
    volume = entry.volume
    return TopicView(
        name=entry.offered.topic,
        origin=entry.origin,
        description=entry.offered.description,
        events=volume.events if volume else 0,
        last_event=str(volume.last) if volume else None,
        last_at=volume.last_at if volume else None,
        subscribers=listeners.to(entry.offered.topic),
    )
