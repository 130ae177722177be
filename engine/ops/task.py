"""Ops on tasks."""

from datetime import datetime
from typing import Any

from wakeful.engine.ops.registry import Reading, op
from wakeful.engine.ops.shapes import ById, Id, Listing, Page, View, page_of_rows
from wakeful.store import tasks
from wakeful.store.tasks import Task, TaskStatus


class TaskView(View):
    id: Id
    agent: str
    subscriber: str
    title: str
    status: TaskStatus
    waiting_for: str | None
    """While blocked: `signoff` or `retry`."""
    wake_at: datetime | None
    event: Id
    """The event that woke it."""
    run: int
    """How many runs have started."""
    result: Any
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class StepView(View):
    name: str
    op: str
    run: int
    time: datetime
    result: Any


class TaskDetail(TaskView):
    steps: list[StepView]


@op("task/list", for_agents=True)
def list_tasks(call: Reading, listing: Listing) -> Page[TaskView]:
    """Tasks."""
    return page_of_rows(call.reader, Task, TaskView, listing)


@op("task/get", for_agents=True)
def get(call: Reading, args: ById) -> TaskDetail:
    """One task, with its saved steps."""
    task = args.row(call.reader, Task, "task")
    steps = [StepView.of(step) for step in tasks.steps_of(call.reader, [task.id])]
    return TaskDetail(**dict(TaskView.of(task)), steps=steps)
