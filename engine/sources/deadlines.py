"""`unless`: a slot that fires only if an event did not come."""

from datetime import datetime

from wakeful.engine.declarations.trigger import Unless
from wakeful.engine.routing.filters import mismatch
from wakeful.engine.routing.topics import overlap
from wakeful.store import topics
from wakeful.store.events import Event
from wakeful.store.reader import Reader


def met_by(reader: Reader, unless: Unless, agent: str, slot: datetime) -> Event | None:
    """The latest event that came in time for a slot."""
    start = slot - unless.within
    came = [topic for topic in topics.topics_between(reader, start, slot) if overlap(unless.topic, topic)]
    for event in topics.events_between(reader, came, start, slot) if came else ():
        if not unless.where or not mismatch(unless.where, event.data, event.before, agent):
            return event
    return None
