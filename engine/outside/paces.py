"""A host's rate: no more sends in any period than a rule allows, whoever makes them.

A task that is over it joins a line, and is called from there oldest first, at even gaps. Being called promises
nothing: the commit that begins a send counts it, so no pause or restart can let a crowd through.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.hosts import HostRule, Rate
from wakeful.engine.outside.senders.base import SENDERS, Sender
from wakeful.engine.service import Service
from wakeful.engine.work import lifecycle
from wakeful.engine.work.outcomes import Waiting
from wakeful.store import effects
from wakeful.store.paces import Counts, Pace
from wakeful.store.tasks import Task
from wakeful.store.transaction import Key

_SLICES = 100
"""Sends are counted in so many slices of a period, so that a row stays small at any rate."""
_SHORTEST_GAP = timedelta(milliseconds=100)
"""Between alarms. Above ten a second, tasks are called a few at a time."""


@dataclass
class _Line:
    next_call: datetime
    tasks: list[int] = field(default_factory=list)
    """Oldest first. An entry is a hint: the row decides."""


class Paces(Service):
    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._sends = {each.key: each.sends for each in commit.rows(Pace)}
        self._lines: dict[tuple[str, Rate], _Line] = {}
        self._rated: tuple[int | None, list[HostRule]] = None, []
        self._lined_up_under = self.rated_rules
        self._alarm: datetime | None = None
        self._call_everyone(commit)

    @property
    def rated_rules(self) -> list[HostRule]:
        """Every agent's rules that have a rate."""
        roster = self.engine.roster
        if self._rated[0] != (version := roster.version):
            rules = (rule for each in roster.members.copy().values() for rule in each.declared.outside)
            self._rated = version, [rule for rule in rules if rule.rate]
        return self._rated[1]

    def wait_of(self, sender: Sender[Any], task: int, now: datetime) -> Waiting | None:
        """What keeps a task from sending just now. Only in the writer is the answer certain."""
        if not (rate := sender.rate):
            return None
        place, line = sender.place, self._lines.get((sender.place, rate))
        is_behind = line and any(first < task for first in line.tasks[:1])
        if not is_behind and self._room(place, rate, now) > 0:
            return None
        return Waiting("rate", f"Waiting its turn: {place} takes {rate}.", arrange=partial(self._join, place, rate))

    def count(self, commit: Commit, sender: Sender[Any]) -> None:
        for period in sender.counted_over:
            key, now = _key(sender.place, period), commit.now.timestamp()
            sends, length = self._within(sender.place, period, commit.now), period.total_seconds() / _SLICES
            together = sends.pop()[1] if sends and sends[-1][0] // length >= now // length else 0
            sends.append((now, together + 1))
            row = commit.get(Pace, key) or commit.add(Pace(key=key, sends=sends))
            row.sends = sends
            commit.keep(self._sends, key, sends)

    def tick(self, commit: Commit) -> None:
        if self.rated_rules != self._lined_up_under:
            commit.after_rollback.append(partial(setattr, self, "_lined_up_under", self._lined_up_under))
            self._lined_up_under = self.rated_rules
            self._call_everyone(commit)
        for (place, rate), line in self._lines.copy().items():
            self._call_next(commit, place, rate, line)
            if not line.tasks:
                commit.keep(self._lines, (place, rate), None)
        self._set_alarm(commit)

    def _call_everyone(self, commit: Commit) -> None:
        """At a start, or when a rate has changed. Those that are still over it line up again."""
        for key in list(self._lines):
            commit.keep(self._lines, key, None)
        for task in effects.awaiting_a_turn(commit, list(SENDERS)):
            lifecycle.nudge(commit, task)

    def _call_next(self, commit: Commit, place: str, rate: Rate, line: _Line) -> None:
        now, gap = commit.now, rate.period / rate.sends
        if line.next_call > now:
            return
        commit.after_rollback.append(partial(vars(line).update, next_call=line.next_call, tasks=line.tasks))
        wanted = min(self._room(place, rate, now), 1 + (now - line.next_call) // gap)
        while wanted > 0 and line.tasks:
            called, line.tasks = line.tasks[:wanted], line.tasks[wanted:]
            commit.load(Key(Task, each) for each in called)
            for task in (commit.get(Task, each) for each in called):
                if task and task.status == "blocked":
                    lifecycle.nudge(commit, task)
                    line.next_call, wanted = line.next_call + gap, wanted - 1
        line.next_call = max(line.next_call, self._opens_at(place, rate, now))

    def _join(self, place: str, rate: Rate, commit: Commit, task: Task) -> None:
        if (line := self._lines.get((place, rate))) is None:
            commit.keep(self._lines, (place, rate), line := _Line(self._opens_at(place, rate, commit.now)))
            self._set_alarm(commit)
        line.tasks[bisect_left(line.tasks, task.id) : bisect_right(line.tasks, task.id)] = [task.id]

    def _set_alarm(self, commit: Commit) -> None:
        soonest = min((line.next_call for line in self._lines.values()), default=None)
        if soonest and (moment := max(soonest, commit.now + _SHORTEST_GAP)) != self._alarm:
            self._alarm = moment
            self.engine.alarms.ring_at("paces", moment)

    def _within(self, place: str, period: timedelta, now: datetime) -> Counts:
        since = (now - period).timestamp()
        return [each for each in self._sends.get(_key(place, period), ()) if each[0] > since]

    def _room(self, place: str, rate: Rate, now: datetime) -> int:
        return rate.sends - sum(count for _, count in self._within(place, rate.period, now))

    def _opens_at(self, place: str, rate: Rate, now: datetime) -> datetime:
        room = rate.sends
        for time, count in reversed(self._within(place, rate.period, now)):
            if (room := room - count) <= 0:
                return datetime.fromtimestamp(time, UTC) + rate.period
        return now


def _key(place: str, period: timedelta) -> str:
    return f"{place} {period.total_seconds():g}"
