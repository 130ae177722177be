"""What the store says of every agent, kept in memory and brought up to date from the log's new lines.

Every change commits with a line in the log, so a look at an unchanged store is two small queries.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TypeVar

from wakeful.engine.insight import silence
from wakeful.engine.insight.silence import hour_of, start_of
from wakeful.engine.routing.topics import overlap
from wakeful.engine.work.causes import LOOP_STOPPED, agents_in
from wakeful.store import effects, expired, figures, held, topics
from wakeful.store.events import end_of_log
from wakeful.store.figures import Hourly, Load, Past, Slots
from wakeful.store.reader import Reader

Times = TypeVar("Times", Past, Slots)

HOURS_SHOWN = 24
SOURCES = ("hook", "record", "file", "poll", "mail", "nats", "app")

LOOP_SHOWS_FOR = timedelta(hours=1)
# No line is written when a task becomes ready, or when a loop is an hour old.
_TRUSTED_FOR = timedelta(seconds=10)
_RESHAPE_COLLECTIONS = ("collection", "mount", "package")


class Figures:
    """Not safe for two threads at once."""

    def __init__(self) -> None:
        self.pasts: defaultdict[str, dict[str, Past]] = defaultdict(dict)
        self.slots: defaultdict[str, dict[str, Slots]] = defaultdict(dict)
        self.loads: dict[str, dict[str, Load]] = {}
        self.loops: dict[str, str] = {}
        self.cards: dict[str, int] = {}
        self.missed: dict[str, int] = {}
        self.next_slots: dict[str, datetime | None] = {}
        self.batches_due: dict[str, datetime | None] = {}
        self._endings: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._arrivals: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._silences: dict[str, str | None] = {}
        self._stirred: dict[tuple[str, str | None], int] = {}
        self._line = 0
        self._deleted = 0
        """The rows that retention had deleted at the last look. It writes no line, and may take unread ones."""
        self._read_at: datetime | None = None

    def catch_up(self, reader: Reader, now: datetime) -> None:
        deleted = expired.policy(reader).deleted
        if self._read_at is None:
            self._read(reader, now, end_of_log(reader), None, deleted)
            return
        stirs = figures.stirs(reader, self._line)
        if hour_of(now) != hour_of(self._read_at):
            self._forget(now)
        elif not (
            stirs or deleted != self._deleted or ((self.loads or self.loops) and now - self._read_at >= _TRUSTED_FOR)
        ):
            return
        self._read(reader, now, max((each.last for each in stirs), default=self._line), stirs, deleted)

    def version_of_collection(self, name: str) -> int:
        """Rises whenever its records may have changed."""
        return max(self._stirred.get(("record", name), 0), self._stirred.get(("record", None), 0)) + self._deleted

    def version_of_agent(self, name: str) -> tuple[object, ...]:
        """Differs whenever its tasks or cards may have changed."""
        return self._stirred.get(("agent", name), 0), self.loads.get(name), self._deleted

    def recent(self, agent: str, now: datetime) -> list[int]:
        if not (endings := self._endings.get(agent)):
            return [0] * HOURS_SHOWN
        current = hour_of(now)
        return [endings.get(hour, 0) for hour in range(current - HOURS_SHOWN + 1, current + 1)]

    def silence_of(self, source: str, now: datetime) -> str | None:
        """The evidence, if a source is silent. It is a topic's first two tokens, and a wildcard joins several."""
        if source not in self._silences:
            hours: Counter[int] = Counter()
            for name in [each for each in self._arrivals if overlap(source, each)] if _is_wild(source) else [source]:
                hours.update(self._arrivals.get(name))
            why = silence.unusual(hours, now)
            self._silences[source] = why and (
                f"Nothing has come from {source} since {start_of(max(hours) + 1).isoformat()}. {why}"
            )
        return self._silences[source]

    def _read(self, reader: Reader, now: datetime, line: int, stirs: list[figures.Stir] | None, deleted: int) -> None:
        """Everything is read before anything is added, so that a failed read counts nothing twice."""
        after = self._line

        def stirred(*firsts: str) -> bool:
            return stirs is None or any(each.first in firsts for each in stirs)

        # Trying a task again takes back its failure, so that agent's past is read anew.
        retried = {each.agent for each in stirs or () if each.agent and each[:2] == ("task", "retried")}
        pasts = figures.pasts(reader, after, retried) if stirred("task", "run") else []
        endings = figures.endings(reader, after, now - timedelta(hours=HOURS_SHOWN)) if stirred("task") else []
        arrivals = figures.arrivals(reader, after, now - silence.REMEMBERED, SOURCES) if stirred(*SOURCES) else []
        slots = figures.slots(reader, after) if stirred("clock", "slot") else []
        if deleted != self._deleted or (deleted and retried):
            pasts += [(*whose, Past(*times)) for whose, times in expired.latest(reader, "active", "failed", "done")]
            slots += [(*whose, Slots(*times)) for whose, times in expired.latest(reader, "slot_taken", "slot_missed")]
        if self.loops or stirred("loop"):
            self.loops = _loops(reader, now)
        self.cards, self.missed = effects.open_signoff_counts(reader), held.missed_counts(reader)
        self.next_slots, self.batches_due = figures.next_wakes(reader)
        loads: dict[str, dict[str, Load]] = {}
        for agent, subscriber, load in figures.loads(reader):
            loads.setdefault(agent, {})[subscriber] = load

        self._line, self._read_at, self.loads, self._deleted = line, now, loads, deleted
        for agent in retried:
            self.pasts.pop(agent, None)
        _keep_latest(self.pasts, pasts)
        _keep_latest(self.slots, slots)
        _add(self._endings, endings)
        _add(self._arrivals, arrivals)
        for source in {source for source, _, _ in arrivals}:
            self._silences = {each: why for each, why in self._silences.items() if not overlap(each, source)}
        for first, second, whose, _ in stirs or ():
            self._stirred["agent", whose] = line
            if first == "record":
                self._stirred["record", second] = line
            elif first == "audit" and second in _RESHAPE_COLLECTIONS:
                self._stirred["record", None] = line

    def _forget(self, now: datetime) -> None:
        self._silences.clear()
        for counts, kept in ((self._endings, timedelta(hours=HOURS_SHOWN)), (self._arrivals, silence.REMEMBERED)):
            oldest = hour_of(now - kept)
            for hours in counts.values():
                for hour in [each for each in hours if each < oldest]:
                    del hours[hour]


def _loops(reader: Reader, now: datetime) -> dict[str, str]:
    """By agent. A stop's own words are only for those who see the agent that it was stopped at."""
    stops = topics.latest_by_agent(reader, LOOP_STOPPED, now - LOOP_SHOWS_FOR)
    went_round = {
        agent: f"It is part of a loop, which was stopped at another agent at {stop.time.isoformat(timespec='seconds')}."
        for stop in stops
        for agent in agents_in(stop)
    }
    return went_round | {str(stop.agent): str(stop.detail) for stop in stops}


def _is_wild(source: str) -> bool:
    return "*" in source or ">" in source


def _keep_latest(known: defaultdict[str, dict[str, Times]], news: Iterable[tuple[str, str, Times]]) -> None:
    for agent, subscriber, times in news:
        pairs = zip(known[agent].get(subscriber, times), times, strict=True)
        known[agent][subscriber] = type(times)(*(max(filter(None, pair), default=None) for pair in pairs))


def _add(known: defaultdict[str, Counter[int]], news: Hourly) -> None:
    for name, hour, count in news:
        known[name][hour_of(hour)] += count
