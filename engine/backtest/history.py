"""What a backtest is run over: stored events and the clock's slots, or one event."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any

from wakeful.engine import journal
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.expired import absence
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Invalid, Problem
from wakeful.engine.roster import Member, pattern_of
from wakeful.engine.routing.topics import overlap
from wakeful.engine.sources.timetables import Timetable
from wakeful.engine.visibility import sight_of
from wakeful.store import backtests, events, topics
from wakeful.store.events import Event, Head
from wakeful.store.reader import Reader

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

MOST_EVENTS = 500_000

_EVENTS_A_READ = 10_000


def too_much(what: str) -> Invalid:
    return Invalid.of(Problem("since", f"{what} Give a shorter time."))


class History:
    """As one caller may see it. Every read is short, so that none holds up the live store."""

    def __init__(self, engine: "Engine", caller: Caller) -> None:
        self._engine, self._sight = engine, sight_of(engine, caller)
        self.now = engine.clock()
        self.slots: dict[Member, list[tuple[datetime, Subscriber]]] = {}
        self._wanted: backtests.Conditions = ()
        self._heads: Sequence[Head] = ()
        self._single: list[Event] = []

    def __len__(self) -> int:
        return len(self._heads) + len(self._single) + sum(map(len, self.slots.values()))

    def reading(self) -> AbstractContextManager[Reader]:
        return self._engine.store.reading(self._sight)

    def take_since(self, start: datetime, versions: Sequence[Member]) -> None:
        patterns = {each.trigger.topic for member in versions for each in member.listeners.values()} - {None}
        with self.reading() as reader:
            came = topics.topics_between(reader, start, self.now)
            heard = [topic for topic in came if any(overlap(str(pattern), topic) for pattern in patterns)]
            self._wanted = backtests.routed_on(heard, start, self.now)
            self._heads = events.heads(reader, *self._wanted, limit=MOST_EVENTS + 1)[::-1]
        self.slots = {member: list(islice(self._slots(member, start), MOST_EVENTS + 1)) for member in versions}
        if any(len(self._heads) + len(slots) > MOST_EVENTS for slots in self.slots.values()):
            raise too_much(f"A backtest takes at most {MOST_EVENTS:,} events and slots, and there are more.")

    def take_stored(self, event_id: int) -> None:
        with self.reading() as reader:
            event = reader.get(Event, event_id)
            if event is None or event.routing is None:
                raise absence(reader, Event, "event", event_id)
        self._single = [event]

    def take_pasted(self, topic: str, data: Any, before: Any) -> None:
        self._single = [event := _unsaved(topic, data, self.now, "backtest")]
        event.body_before = None if before is None else journal.Body.of(before).compressed

    def portions(self) -> Iterator[list[Event]]:
        """The events, oldest first."""
        yield self._single
        start = 0
        while some := self._heads[start : start + _EVENTS_A_READ]:
            some = some[: events.fitting([head.size for head in some])]
            with self.reading() as reader:
                portion = backtests.events_among(reader, self._wanted, some[0].id, some[-1].id)
            yield portion
            start += len(some)

    def by_id(self, wanted: Iterable[int]) -> dict[int, Event]:
        if self._single:
            return {each.id: each for each in self._single}
        with self.reading() as reader:
            portions = events.in_portions(reader, [Head(each, 0) for each in sorted(wanted)])
            return {event.id: event for portion in portions for event in portion}

    def _slots(self, member: Member, start: datetime) -> Iterator[tuple[datetime, Subscriber]]:
        for subscriber in member.subscribers.values():
            if subscriber.trigger.on_the_clock:
                for slot in takewhile(self.now.__ge__, Timetable(subscriber.trigger, start).after(start)):
                    yield slot, subscriber


def event_of_slot(member: Member, subscriber: Subscriber, slot: datetime) -> Event:
    data = {**subscriber.trigger.input, "slot": slot.isoformat()}
    return _unsaved(pattern_of(member.name, subscriber), data, slot, "clock")


def _unsaved(topic: str, data: Any, time: datetime, source: str) -> Event:
    """Its id is below zero, as no stored event's is, and is the same for both versions."""
    body, made_up = journal.Body.of(data), -1 - abs(int(time.timestamp() * 1000))
    event = Event(id=made_up, time=time, topic=topic, source=source, actor=source, body=body.compressed, size=body.size)
    event.data = data
    return event
