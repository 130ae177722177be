"""A task's changes of state. Each one writes its line of the task's story."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.store import effects
from wakeful.store.effects import Effect
from wakeful.store.tasks import Task, TaskStatus


def create(commit: Commit, task: Task, why: str) -> Task:
    commit.waiting.append(commit.add(task))
    journal.tell(commit, task, "task.created", why)
    return task


def start_run(commit: Commit, task: Task) -> None:
    _move(task, "running")
    task.run += 1
    task.active_at = commit.now
    if task.run == 1:
        journal.tell(commit, task, "task.started")
    journal.tell(commit, task, "run.started")


def block(commit: Commit, task: Task, waiting_for: str, why: str, until: datetime | None = None) -> None:
    _move(task, "blocked", waiting_for, until)
    commit.waiting.append(task)
    journal.tell(commit, task, "task.blocked", why)


def make_ready(commit: Commit, task: Task) -> None:
    _move(task, "ready")
    commit.waiting.append(task)


def complete(commit: Commit, task: Task, result: Any) -> None:
    _move(task, "done")
    task.result, task.error, task.finished_at = result, None, commit.now
    journal.tell(commit, task, "task.completed")


def fail(commit: Commit, task: Task, why: str, its_effects: Sequence[Effect] = ()) -> None:
    _move(task, "failed")
    task.error, task.finished_at = why, commit.now
    _call_off(its_effects)
    journal.tell(commit, task, "task.failed", why)


def cancel(commit: Commit, tasks: Sequence[Task], why: str, actor: str) -> None:
    """End unfinished tasks and withdraw their cards. A run under way finds out at its next write."""
    ids = [task.id for task in tasks]
    _call_off(effects.effects_of(commit, ids))
    for card in effects.open_signoffs(commit, ids):
        card.status, card.reason, card.decided_at, card.decided_by = "cancelled", why, commit.now, actor
    for task in tasks:
        _move(task, "cancelled")
        task.error, task.finished_at = why, commit.now
        journal.tell(commit, task, "task.cancelled", why).actor = actor


def _move(task: Task, status: TaskStatus, waiting_for: str | None = None, until: datetime | None = None) -> None:
    task.status, task.waiting_for, task.wake_at = status, waiting_for, until


def _call_off(its_effects: Sequence[Effect]) -> None:
    for effect in its_effects:
        if effect.status in ("waiting", "ready"):
            effect.status = "cancelled"
