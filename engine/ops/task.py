"""Ops on tasks."""

from datetime import datetime, timedelta
from typing import Any

from pydantic import Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.declarations.values import Name, Prose, When
from wakeful.engine.ops.record import RecordName, existing
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ById, Id, Listing, Page, View, page_of_rows
from wakeful.engine.refusals import Conflict, Invalid, Problem, no_such
from wakeful.engine.roster import Member
from wakeful.engine.routing.verdicts import Verdict, Word
from wakeful.engine.work import lifecycle, requests
from wakeful.store import tasks
from wakeful.store.tasks import Task, TaskStatus


class TaskView(View):
    id: Id
    agent: str
    subscriber: str
    title: str
    status: TaskStatus
    waiting_for: str | None
    """While blocked: `signoff`, `retry` or `time`."""
    wake_at: datetime | None
    event: Id
    """The event that woke it."""
    batch: int | None
    """How many events it was given, if they were batched."""
    records: list[dict[str, str]] | None
    chain: list[str] | None
    """The `agent/subscriber` of each task that led to it, oldest first."""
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


class TaskListing(Listing):
    agent: Name | None = None
    """Only this agent's. Inside a task, the default is the task's own."""


class NewTask(Declared):
    agent: Name
    """Inside a task, the default is the task's own."""
    subscriber: Name | None = None
    """Whose reaction to run. It may be left out if the agent has only one."""
    input: dict[str, Any] = {}
    """The task's `event.data`."""
    title: str | None = Field(None, min_length=1, max_length=300)
    when: When | None = None
    """A time, or a duration from now. Default: now."""
    records: list[RecordName] = Field([], max_length=100)
    """Records to hand over. The reaction gets them as `records`, as they are when it runs."""


class Requested(View):
    id: Id | None
    """Null if no task was made."""
    verdict: Word
    why: str


class Cancellation(ById):
    reason: Prose | None = None


@op("task/create", scope="agent", for_agents=True, audited=False)
def create(call: Writing, args: NewTask) -> Requested:
    """Give an agent a task, now or for later. With no input, this is "run now"."""
    member = call.engine.roster.member(args.agent)
    for each in args.records:
        call.caller.require(f"record/get:{each.collection}")
        existing(call.commit, each)
    when = call.commit.now + args.when if isinstance(args.when, timedelta) else args.when
    subscriber = _subscriber(member, args.subscriber)
    if subscriber.batch and (args.when or args.records or args.title):
        raise Invalid(f'"{subscriber.name}" gathers batches, so it takes only an input.')
    asked = requests.Asked(args.input, args.title, when, [each.document() for each in args.records])
    made = requests.create(call.commit, member, subscriber, asked, call.caller.actor, call.task)
    if isinstance(made, Verdict):
        return Requested(id=None, verdict=made.word, why=made.why)
    return Requested(id=str(made.id), verdict="error" if made.error else "woke", why=made.error or "It was asked for.")


@op("task/cancel", for_agents=True, audited=False)
def cancel(call: Writing, args: Cancellation) -> TaskView:
    """End an unfinished task and withdraw its cards. A request that has already left cannot be called back."""
    task, actor = args.row(call.commit, Task, "task"), call.caller.actor
    if task.status not in tasks.UNFINISHED:
        raise Conflict(f"Task {task.id} is already {task.status}.")
    lifecycle.cancel(call.commit, [task], f"Cancelled by {actor}{f': {args.reason}' if args.reason else '.'}", actor)
    return TaskView.of(task)


@op("task/retry", audited=False)
def retry(call: Writing, args: ById) -> TaskView:
    """Run a failed or cancelled task again, with its subscriber as it is now. No finished step is repeated."""
    task = args.row(call.commit, Task, "task")
    requests.retry(call.commit, task, call.caller.actor)
    return TaskView.of(task)


@op("task/list", scope="agent", for_agents=True)
def list_tasks(call: Reading, listing: TaskListing) -> Page[TaskView]:
    """Tasks."""
    return page_of_rows(call.reader, Task, TaskView, listing, **({"agent": listing.agent} if listing.agent else {}))


@op("task/get", for_agents=True)
def get(call: Reading, args: ById) -> TaskDetail:
    """One task, with its saved steps."""
    task = args.row(call.reader, Task, "task")
    steps = [StepView.of(step) for step in tasks.steps_of(call.reader, [task.id])]
    return TaskDetail(**dict(TaskView.of(task)), steps=steps)


def _subscriber(member: Member, name: str | None) -> Subscriber:
    if name is None and len(member.subscribers) != 1:
        names = ", ".join(member.subscribers) or "none, so give it one first"
        raise Invalid.of(Problem("subscriber", f'Say which to run. "{member.name}" has: {names}.'))
    if found := member.subscribers.get(name or next(iter(member.subscribers))):
        return found
    raise no_such("subscriber", str(name), member.subscribers)
