"""The tasks that one version would have been given: the router's own verdicts, with its state kept in memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from wakeful.engine.backtest.history import MOST_EVENTS, History, event_of_slot, too_much
from wakeful.engine.backtest.results import PassedOver
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.roster import Member, Roster, path_of
from wakeful.engine.routing.topics import TopicIndex
from wakeful.engine.routing.verdicts import WANTED, Verdict, Word, judge, title_of_batch
from wakeful.engine.sources import deadlines
from wakeful.engine.work import batches
from wakeful.engine.work.router import UNSEEN
from wakeful.store.events import Event

_SHOWN_OF_A_VERDICT = 5
_TOPICS_REMEMBERED = 10_000


class When(NamedTuple):
    """Names a task in both versions, and sorts in the order that tasks would start."""

    time: datetime
    event: int
    subscriber: str


class Planned(NamedTuple):
    topic: str
    verdict: Verdict
    size: int
    batch: Sequence[int] = ()


@dataclass
class _Gathering:
    first: Event
    due_at: datetime | None
    events: list[int] = field(default_factory=list)
    size: int = 0


class Routing:
    def __init__(self, member: Member, history: History, roster: Roster) -> None:
        self.member, self._history, self._roster = member, history, roster
        self.events = 0
        self.verdicts: Counter[Word] = Counter()
        self.passed_over: list[PassedOver] = []
        self.tasks: dict[When, Planned] = {}
        self.gathering: dict[str, _Gathering] = {}
        self._once: set[str] = set()
        self._slots = sorted(history.slots.get(member, ()), key=lambda each: each[0])[::-1]
        index: TopicIndex[str] = TopicIndex()
        for name, subscriber in member.listeners.items():
            if subscriber.trigger.topic:
                index.add(subscriber.trigger.topic, name)
        self._listening = lru_cache(_TOPICS_REMEMBERED)(
            lambda topic: [member.listeners[name] for name in index.matching(topic)]
        )

    def has_a_slot_by(self, moment: datetime) -> bool:
        return bool(self._slots) and self._slots[-1][0] <= moment

    def take_slot(self) -> None:
        slot, subscriber = self._slots.pop()
        event, came = event_of_slot(self.member, subscriber, slot), None
        self.events += 1
        if unless := subscriber.trigger.unless:
            with self._history.reading() as reader:
                came = deadlines.met_by(reader, unless, self.member.name, slot)
        met = came and Verdict("filtered", f"{came.topic} (event {came.id}) came in time.")
        self._settle(subscriber, event, met or self._judge(subscriber, event))

    def take(self, event: Event) -> None:
        listening = self._listening(event.topic)
        self.events += bool(listening)
        for subscriber in listening:
            self._settle(subscriber, event, self._judge(subscriber, event))

    def finish(self) -> None:
        """A batch that has a time will close then, whatever else comes."""
        for name, batch in list(self.gathering.items()):
            if batch.due_at:
                self._close(self.member.listeners[name], batch.due_at)

    def _judge(self, subscriber: Subscriber, event: Event) -> Verdict:
        member = self.member
        verdict = judge(member.declared, member.caller, subscriber, event)
        if verdict.word not in WANTED:
            return verdict
        if self._roster.keeps_from(event, member.caller):
            return UNSEEN
        if verdict.once in self._once:
            return Verdict("duplicate", f'An earlier event has used the once key "{verdict.once!s:.200}".')
        # The chain that led to a stored event is history too, so the breaker would stop it again.
        if event.verdicts and (then := event.verdicts.get(path_of(member.name, subscriber.name))) and then[0] == "loop":
            return Verdict("loop", then[1])
        if verdict.once is not None:
            self._once.add(verdict.once)
        return verdict

    def _settle(self, subscriber: Subscriber, event: Event, verdict: Verdict) -> None:
        self.verdicts[verdict.word] += 1
        if verdict.word == "batched":
            self._gather(subscriber, event)
        elif verdict.word in WANTED:
            self._plan(When(event.time, event.id, subscriber.name), Planned(event.topic, verdict, event.size))
        elif self.verdicts[verdict.word] <= _SHOWN_OF_A_VERDICT:
            which = occasion(When(event.time, event.id, subscriber.name), event.topic)
            self.passed_over.append(PassedOver.of(which | {"verdict": verdict.word, "why": verdict.why}))

    def _gather(self, subscriber: Subscriber, event: Event) -> None:
        name = subscriber.name
        if (batch := self.gathering.get(name)) and batch.due_at and batch.due_at <= event.time:
            self._close(subscriber, batch.due_at)
        if name not in self.gathering:
            self.gathering[name] = _Gathering(event, batches.due_at(subscriber, event.time))
        batch = self.gathering[name]
        batch.events.append(event.id)
        batch.size += event.size
        if batches.is_full(subscriber, len(batch.events), batch.size):
            self._close(subscriber, event.time)

    def _close(self, subscriber: Subscriber, time: datetime) -> None:
        batch = self.gathering.pop(subscriber.name)

        def read() -> list[Event]:
            by_id = self._history.by_id(batch.events) if len(batch.events) > 1 else {batch.first.id: batch.first}
            return [by_id[each] for each in batch.events]

        planned = Planned(batch.first.topic, title_of_batch(subscriber, len(batch.events), read), batch.size)
        self._plan(When(time, batch.first.id, subscriber.name), planned._replace(batch=batch.events))

    def _plan(self, when: When, planned: Planned) -> None:
        self.tasks[when] = planned
        if len(self.tasks) > MOST_EVENTS:
            raise too_much(f"A backtest takes at most {MOST_EVENTS:,} tasks, and there would be more.")


def occasion(when: When, topic: str) -> dict[str, object]:
    return {**when._asdict(), "event": when.event if when.event > 0 else None, "topic": topic}
