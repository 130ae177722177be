"""Starting tasks: each agent's oldest first, within its concurrency, and fairly between agents.

It acts at the end of every commit, so a task starts in the very commit that makes room for it.
"""

from collections import defaultdict
from datetime import datetime
from functools import partial
from heapq import heapify, heappop, heappush
from typing import TYPE_CHECKING

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.work import lifecycle, runner
from wakeful.engine.work.runs import prepare
from wakeful.store import tasks
from wakeful.store.events import BYTES_AT_ONCE
from wakeful.store.tasks import Pending, Task
from wakeful.store.transaction import Key

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine

MOST_RUNS = 1000
LARGE = 100_000
"""The bytes of events from which a task counts towards `BYTES_AT_ONCE`."""


class Dispatcher:
    """Its queues mirror the store, and belong to the writer's thread. An entry is a hint: the row decides."""

    def __init__(self, engine: "Engine") -> None:
        self.open = False
        self._engine = engine
        self._stale = True
        self._ready: defaultdict[str, defaultdict[str, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
        """The id and size of each ready task, by agent and subscriber."""
        self._large: dict[int, int] = {}
        """The size of each large task that is running."""
        self._running: defaultdict[str, set[int]] = defaultdict(set)
        self._busy: set[str] = set()
        self._timers: list[tuple[datetime, int]] = []
        self._alarm: datetime | None = None
        self._never_spawned: set[int] = set()

    def dispatch(self, commit: Commit) -> bool:
        """Start what can start. True if that changed anything."""
        commit.after_rollback.append(self._forget)
        ended = commit.ended
        self._catch_up(commit)
        if self.open:
            self._wake_due(commit)
            self._catch_up(commit)
        picked = self._pick() if self.open else []
        self._start(commit, picked)
        self._tell_of_idle_agents(commit, ended)
        return bool(picked or commit.unrouted)

    def _start(self, commit: Commit, picked: list[int]) -> None:
        if not picked:
            return
        commit.load(Key(Task, task) for task in picked)
        starting = []
        for task in (commit.need(Task, each) for each in picked):
            if task.status == "ready":
                if task.agent not in self._busy:
                    self._busy.add(task.agent)
                    journal.tell(commit, task, "agent.started")
                lifecycle.start_run(commit, task)
                starting.append(task)
            elif task.status != "running":
                self._release(task)
        work = [partial(runner.carry_out, run) for run in prepare(commit, starting)]
        commit.after_commit.append(lambda: self._engine.spawn(work))
        commit.after_rollback.append(lambda: self._never_spawned.update(task.id for task in starting))

    def _tell_of_idle_agents(self, commit: Commit, ended: list[Task]) -> None:
        for agent, last in {task.agent: task.id for task in ended}.items():
            if agent in self._busy and not self._running[agent]:
                self._busy.remove(agent)
                task = commit.need(Task, last)
                journal.tell(commit, task, "agent.failed" if task.status == "failed" else "agent.completed", task.error)

    def _forget(self) -> None:
        self._stale = True

    def _catch_up(self, commit: Commit) -> None:
        for task in commit.ended:
            self._release(task)
        news: list[Task] | list[Pending] = commit.waiting
        commit.waiting, commit.ended = [], []
        if self._stale:
            self._take_back(commit)
            news = tasks.pending(commit)
            self._ready.clear()
            self._running.clear()
            self._large.clear()
            self._timers.clear()
            self._busy = {each.agent for each in news if each.status == "running"}
            self._stale = False
        for each in news:
            if each.status == "ready":
                heappush(self._ready[each.agent][each.subscriber], (each.id, each.size))
            elif each.status == "running":
                self._hold(each.agent, each.id, each.size)
            elif each.wake_at:
                heappush(self._timers, (each.wake_at, each.id))

    def _take_back(self, commit: Commit) -> None:
        """A commit that seemed to fail may have happened, and left tasks running with no run to end them."""
        commit.load(Key(Task, task) for task in self._never_spawned)
        for task in (commit.get(Task, each) for each in self._never_spawned):
            if task and task.status == "running":
                lifecycle.make_ready(commit, task)
        commit.waiting = []  # `pending` lists them.
        commit.after_commit.append(self._never_spawned.clear)

    def _wake_due(self, commit: Commit) -> None:
        due = []
        while self._timers and self._timers[0][0] <= commit.now:
            due.append(heappop(self._timers)[1])
        commit.load(Key(Task, task) for task in due)
        for task in (commit.need(Task, each) for each in due):
            if task.wake_at and task.wake_at <= commit.now:
                lifecycle.make_ready(commit, task)
        if self._timers and self._timers[0][0] != self._alarm:
            self._alarm = self._timers[0][0]
            self._engine.alarms.ring_at("tasks", self._alarm)

    def _pick(self) -> list[int]:
        """Give each free place to the agent that has the fewest runs."""
        room = MOST_RUNS - sum(map(len, self._running.values()))
        turns = [(len(self._running[agent]), agent) for agent in self._ready]
        heapify(turns)
        picked: list[int] = []
        while turns:
            busy, agent = heappop(turns)
            # An agent may always have one run, so that others' slow tasks cannot starve it.
            if busy and len(picked) >= room:
                break
            member = self._engine.roster.members.get(agent)
            if member and busy < member.declared.concurrency and (task := self._oldest(agent)):
                picked.append(task[0])
                self._hold(agent, *task)
                heappush(turns, (len(self._running[agent]), agent))
        return picked

    def _oldest(self, agent: str) -> tuple[int, int] | None:
        queues = self._ready[agent]
        for subscriber in [name for name, queue in queues.items() if not queue]:
            del queues[subscriber]
        if not queues:
            del self._ready[agent]
        free = [queue for name, queue in queues.items() if not self._engine.roster.is_paused(agent, name)]
        if not free:
            return None
        queue = min(free, key=lambda queue: queue[0])
        _, size = queue[0]
        must_wait = size >= LARGE and self._large and size + sum(self._large.values()) > BYTES_AT_ONCE
        return None if must_wait else heappop(queue)

    def _hold(self, agent: str, task: int, size: int) -> None:
        self._running[agent].add(task)
        if size >= LARGE:
            self._large[task] = size

    def _release(self, task: Task) -> None:
        self._running[task.agent].discard(task.id)
        self._large.pop(task.id, None)
