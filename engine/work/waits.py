"""Waiting for an event, with no wake-up lost.

The log holds the events, so a wait keeps only the stretch of it that its step has yet to read. It
opens with all that came since its task's own event, and each match that is heard later extends it.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from wakeful.engine import mirrors
from wakeful.engine.commit import Commit
from wakeful.engine.documents import kind_of
from wakeful.engine.permissions import actor_of
from wakeful.engine.routing.filters import mismatch, tests_in
from wakeful.engine.routing.paths import follow
from wakeful.engine.routing.topics import TopicIndex, overlap
from wakeful.engine.service import Service
from wakeful.engine.work import lifecycle
from wakeful.store import waits
from wakeful.store.events import Event, end_of_log
from wakeful.store.tasks import Task
from wakeful.store.transaction import Key
from wakeful.store.turns import News
from wakeful.store.waits import Wait

_TASK_ENDED = ("task.completed", "task.failed", "task.cancelled")
_MOST_TOPICS_REMEMBERED = 1000


class Waits(Service):
    """Only the writer touches it."""

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self._latest: dict[str, int] = {}
        """The last event on each topic, of those after `_remembered_from`. It spares most waits a query."""
        self._remembered_from: int | None = None
        self._needs_sweeping = True

    def load(self, commit: Commit) -> None:
        self._index = _Index()
        for wait in commit.rows(Wait, ~Wait.c.is_over):
            self._index.add(wait)

    def refresh(self, commit: Commit, news: News) -> None:
        if news.touches(Event):
            self._latest, self._remembered_from = {}, None
        if news.keys(Wait) is None:  # Most rows may be over, and those need not be read.
            self.load(commit)
            return
        for key, new in mirrors.changed(commit, news, Wait).items():
            if old := self._index.by_key.get(key):
                self._index.remove(old)
            if new and not new.is_over:
                self._index.add(new)

    def open(
        self,
        commit: Commit,
        task: Task,
        step: str,
        pattern: str,
        where: dict[str, Any],
        due_at: datetime | None,
        after: int,
    ) -> Wait:
        """The step's wait, for events that come `after` the one with that id. It is opened if need be."""
        key = key_of(task, step)
        wait = commit.get(Wait, key)
        if wait and not wait.is_over:
            return wait
        wait = wait or commit.add(Wait(key=key, task=task.id, agent=task.agent, pattern=pattern, conditions=where))
        if self._remembered_from is None:
            self._remembered_from = end_of_log(commit)
        on_topic = (event for topic, event in self._latest.items() if overlap(pattern, topic))
        last = max(on_topic, default=self._remembered_from)
        wait.first_unread, wait.last_unread = (after + 1, last) if last > after else (None, None)
        wait.due_at, wait.is_over = due_at, False
        self._index.add(wait)
        commit.after_rollback.append(partial(self._index.remove, wait))
        return wait

    def close(self, commit: Commit, key: str) -> None:
        wait = commit.need(Wait, key)
        wait.is_over = self._needs_sweeping = True
        self._index.remove(wait)
        commit.after_rollback.append(partial(self._index.add, wait))

    def hear(self, commit: Commit, events: Sequence[Event]) -> None:
        for event in events:
            self._latest[event.topic] = event.id
        if len(self._latest) > _MOST_TOPICS_REMEMBERED:
            self._latest, self._remembered_from = {}, events[-1].id
        if not self._index.by_task:
            return
        ended = {event.task for event in events if event.topic in _TASK_ENDED}
        dropped = [key for task in ended for key in self._index.by_task.get(task, ())]
        commit.load(Key(Wait, key) for key in dropped)
        for key in dropped:
            self.close(commit, key)
        met = [(wait, event) for event in events for wait in self._index.near(event) if is_met_by(wait, event)]
        commit.load(key for wait, _ in met for key in (Key(Wait, wait.key), Key(Task, wait.task)))
        for indexed, event in met:
            wait = commit.need(Wait, indexed.key)
            wait.first_unread, wait.last_unread = wait.first_unread or event.id, event.id
            lifecycle.nudge(commit, commit.need(Task, wait.task))

    def tick(self, commit: Commit) -> None:
        if self._needs_sweeping:
            self._needs_sweeping = False
            waits.sweep(commit)


def key_of(task: Task, step: str) -> str:
    return f"{task.id}/{step}"


def is_met_by(wait: Wait, event: Event) -> bool:
    """Whether an event on the wait's topic is one that it waits for. What its own task did is not."""
    if wait.due_at and event.time > wait.due_at:
        return False
    if event.task == wait.task and event.actor == actor_of(wait.agent):
        return False
    return not (wait.conditions and mismatch(wait.conditions, event.data, event.before, wait.agent))


_Paths = tuple[str, ...]


class _Index:
    """Open waits by topic, and then by the values that their `where` asks for outright."""

    def __init__(self) -> None:
        self.by_key: dict[str, Wait] = {}
        self.by_task: dict[int | None, set[str]] = {}
        self._waits: dict[str, dict[_Paths, dict[Hashable, dict[str, Wait]]]] = {}
        # A TopicIndex never shrinks, and plain topics may be as many as there are orders.
        self._wildcards: TopicIndex[str] = TopicIndex()

    def add(self, wait: Wait) -> None:
        paths, values = _equalities(wait)
        self._waits.setdefault(wait.pattern, {}).setdefault(paths, {}).setdefault(values, {})[wait.key] = wait
        self.by_key[wait.key] = wait
        self.by_task.setdefault(wait.task, set()).add(wait.key)
        if "*" in wait.pattern or ">" in wait.pattern:
            self._wildcards.add(wait.pattern, wait.pattern)

    def remove(self, wait: Wait) -> None:
        _take_out(self._waits, wait.pattern, *_equalities(wait), wait.key)
        del self.by_key[wait.key]
        self.by_task[wait.task].remove(wait.key)
        if not self.by_task[wait.task]:
            del self.by_task[wait.task]

    def near(self, event: Event) -> Iterator[Wait]:
        """All the waits that the event may meet, and few others."""
        for pattern in (event.topic, *self._wildcards.matching(event.topic)):
            for paths, by_values in self._waits.get(pattern, {}).items():
                found = _hashable(follow(event.data, path.split(".")) for path in paths)
                yield from by_values.get(found, {}).values()


def _equalities(wait: Wait) -> tuple[_Paths, Hashable]:
    asked = {
        path: operand
        for path, wanted in sorted(wait.conditions.items())
        for name, operand in tests_in(wanted).items()
        if name in ("$eq", "$became") and operand != "$self"
    }
    return tuple(asked), _hashable(asked.values())


def _hashable(values: Iterable[Any]) -> Hashable:
    return tuple(kind_of(each) if isinstance(each, dict | list) else each for each in values)


def _take_out(nest: dict[Any, Any], key: Hashable, *deeper: Hashable) -> None:
    """Delete an entry of nested dictionaries, with those that it leaves empty."""
    if deeper:
        _take_out(nest[key], *deeper)
    if not (deeper and nest[key]):
        del nest[key]
