"""`unless`: a slot that fires only if an event did not come."""

from datetime import datetime

from wakeful.engine.declarations.trigger import Unless
from wakeful.engine.routing.filters import mismatch
from wakeful.engine.routing.topics import overlap
from wakeful.store import topics
from wakeful.store.events import Event
from wakeful.store.reader import Reader

_READ_AT_ONCE = 200


def met_by(reader: Reader, unless: Unless, agent: str, slot: datetime) -> Event | None:
    """The latest event that came in time for a slot."""
    start = slot - unless.within
    came = [topic for topic in topics.topics_between(reader, start, slot) if overlap(unless.topic, topic)]
    before = None
    while came and (events := topics.events_between(reader, came, start, slot, before, _READ_AT_ONCE)):
        for event in events:
            if not unless.where or not mismatch(unless.where, event.data, event.before, agent):
                return event
        before = events[-1].id
    return None
