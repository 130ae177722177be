"""Ops on tasks."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from pydantic import Field

from wakeful.engine import backlogs, gains
from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.declarations.values import Name, Prose, When
from wakeful.engine.insight import drafts, timeline
from wakeful.engine.insight.timeline import StepOutline
from wakeful.engine.ops.record import RecordName, existing
from wakeful.engine.ops.registry import Reading, Writing, op
from wakeful.engine.ops.shapes import ById, Id, Listing, Page, View, page_of_rows
from wakeful.engine.refusals import Conflict, Invalid, Problem, no_such
from wakeful.engine.roster import DESK, Member
from wakeful.engine.routing.verdicts import LONGEST_TITLE, Verdict, Word, scope_of
from wakeful.engine.work import lifecycle, requests
from wakeful.store import paging, stories, tasks
from wakeful.store.agents import Declaration
from wakeful.store.events import Event
from wakeful.store.skimming import Skimmer
from wakeful.store.tasks import Task, TaskStatus, WaitingFor


class TaskView(View):
    id: Id
    agent: str
    subscriber: str
    title: str
    status: TaskStatus
    thread: str | None
    waiting_for: WaitingFor | None
    """While it is blocked."""
    wake_at: datetime | None
    event: Id
    """The event that woke it."""
    batch: int | None
    """How many events it was given, if they were batched."""
    records: list[dict[str, str]] | None
    run: int
    """How many runs have started."""
    result: Any
    error: str | None
    tokens: int | None
    cost: float | None
    """In US dollars, of the model calls whose price is known."""
    created_at: datetime
    finished_at: datetime | None


class StepView(StepOutline):
    input: Any
    result: Any
    log: list[str] | None


class TaskDetail(TaskView):
    reaction: dict[str, Any]
    """The `do` that it runs."""
    steps: list[StepView]


class Steps(View):
    items: list[StepView]


class Timeline(View):
    task: TaskView
    """Without its result."""
    reaction: dict[str, Any]
    progress: dict[str, timeline.Progress]
    """For a pipeline, the status of each step that has begun."""
    conversations: list[str]
    """The steps that a model took. The parts of each are steps named after it, as `NAME.1`."""
    counts: dict[str, int]
    """How many steps have each status."""
    runs: list[timeline.RunView]
    """Those on this page."""
    steps: list[timeline.StepOutline]
    next: str | None


class Drafted(View):
    agent: str
    subscriber: str
    pipeline: dict[str, dict[str, Any]]
    notes: list[str]
    """What to check before saving it."""


class TaskListing(Listing):
    agent: Name | None = None
    """Only this agent's. Inside a task, the default is the task's own."""
    results: bool = True
    """False leaves out each `result`, which may be large."""


class NamedSteps(ById):
    names: list[str] = Field(max_length=100)
    """As `task/timeline` gives them."""


class TimelinePage(ById):
    status: timeline.Progress | None = None
    """Only the steps with this status."""
    within: str | None = None
    """Only this step and its parts."""
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = None
    """The `next` of the page before."""


class NewTask(Declared):
    agent: Name
    """Inside a task, the default is the task's own."""
    subscriber: Name | None = None
    """Whose reaction to run. It may be left out if the agent has only one, or has a model to give it to."""
    input: dict[str, Any] = {}
    """The task's `event.data`."""
    title: str | None = Field(None, min_length=1, max_length=LONGEST_TITLE)
    """In place of the subscriber's."""
    thread: str | None = Field(None, min_length=1, max_length=LONGEST_TITLE)
    """The desk thread that it reports in."""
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
    """Why, for the record."""


@op("task/create", scope="agent", for_agents=True, audited=False)
def create(call: Writing, args: NewTask) -> Requested:
    """Give an agent a task, now or for later. With no input, this is "run now"."""
    member = call.engine.roster.member(args.agent)
    gains.require_to_direct(call.engine, call.caller, member)
    for each in args.records:
        call.caller.require(f"record/get:{each.collection}")
        existing(call.commit, each)
    when = call.commit.now + args.when if isinstance(args.when, timedelta) else args.when
    subscriber = _subscriber(member, args.subscriber)
    if subscriber.batch and (args.when or args.records or args.title or args.thread):
        raise Invalid(f'"{subscriber.name}" gathers batches, so it takes only an input.')
    if not call.task:
        backlogs.require_one_with_room(call.commit, {member.name})
    elif call.task.agent == member.name:
        gains.require_to_hand_on(call.commit, call.task, member, subscriber.name)
    asked = requests.Asked(args.input, args.title, args.thread, when, [each.document() for each in args.records])
    made = requests.create(call.commit, member, subscriber, asked, call.caller.actor, call.task)
    if isinstance(made, Verdict):
        return Requested(id=None, verdict=made.word, why=made.why)
    return Requested(id=str(made.id), verdict="error" if made.error else "woke", why=made.error or "It was asked for.")


@op("task/cancel", scope="agent", narrows=True, for_agents=True, audited=False)
def cancel(call: Writing, args: Cancellation) -> TaskView:
    """End an unfinished task and withdraw its cards. A request that has already left cannot be called back."""
    task, actor = call.of_an_agent(Task, args.id, "task", "task/cancel"), call.caller.actor
    if task.status not in tasks.UNFINISHED:
        raise Conflict(f"Task {task.id} is already {task.status}.")
    lifecycle.cancel(call.commit, [task], f"Cancelled by {actor}{f': {args.reason}' if args.reason else '.'}", actor)
    return TaskView.of(task)


@op("task/retry", scope="agent", narrows=True, audited=False)
def retry(call: Writing, args: ById) -> TaskView:
    """Run a failed or cancelled task again, with its subscriber as it is now. No finished step is repeated."""
    task = call.of_an_agent(Task, args.id, "task", "task/retry")
    requests.retry(call.commit, task, call.caller.actor)
    return TaskView.of(task)


@op("task/list", scope="agent", for_agents=True)
def list_tasks(call: Reading, listing: TaskListing) -> Page[TaskView]:
    """Tasks."""
    reader = call.reader if listing.results else Skimmer(call.reader)
    return page_of_rows(reader, Task, TaskView, listing, **({"agent": listing.agent} if listing.agent else {}))


@op("task/get", scope="agent", narrows=True, for_agents=True)
def get(call: Reading, args: ById) -> TaskDetail:
    """One task, with all its saved steps whole."""
    task = args.row(call.reader, Task, "task")
    steps = [StepView.of(step) for step in stories.steps(call.reader, task)]
    return TaskDetail(**dict(TaskView.of(task)), reaction=_reaction(call, task), steps=steps)


@op("task/steps", scope="agent", narrows=True)
def get_steps(call: Reading, args: NamedSteps) -> Steps:
    """Some of a task's saved steps, whole."""
    task = args.row(Skimmer(call.reader), Task, "task")
    return Steps(items=[StepView.of(step) for step in stories.steps(call.reader, task, args.names)])


@op("task/timeline", scope="agent", narrows=True)
def get_timeline(call: Reading, args: TimelinePage) -> Timeline:
    """A task's runs and steps, oldest first and a page at a time, with those under way. It holds no input or result."""
    task = args.row(Skimmer(call.reader), Task, "task")
    reaction, steps = _reaction(call, task), timeline.steps_now(call.reader, task)
    wanted = [
        step
        for step in steps
        if args.status in (None, step.status) and (not args.within or f"{step.name}.".startswith(f"{args.within}."))
    ]
    entries = timeline.entries(wanted, range(0) if args.status or args.within else range(1, task.run + 1))
    page = paging.page_of(call.reader, entries, {}, paging.Asked(None, args.limit, args.cursor))
    return Timeline.of(
        {
            "task": task,
            "reaction": reaction,
            "progress": timeline.progress(task, steps, reaction.get("pipeline") or ()),
            "conversations": [step.name.removesuffix(".brief") for step in steps if step.op == "brief"],
            "counts": Counter(step.status for step in steps),
            "runs": timeline.runs(call.reader, task, sorted({entry.run for entry in page.items})),
            "steps": [entry.step for entry in page.items if entry.step],
            "next": page.next,
        }
    )


@op("task/draft", scope="agent", narrows=True)
def draft(call: Reading, args: ById) -> Drafted:
    """A pipeline that makes the calls that a model made in this task, for any event. Nothing is saved."""
    task = args.row(call.reader, Task, "task")
    if task.status != "done" or not _reaction(call, task).get("model"):
        raise Conflict(
            f"Task {task.id} is not one that a model has finished. Choose one that is done, with `do.model`."
        )
    event = call.reader.get(Event, task.event)
    assert event is not None
    made = drafts.draft(stories.steps(call.reader, task), scope_of(event)["event"], batched=bool(task.batch))
    return Drafted(agent=task.agent, subscriber=task.subscriber, **made._asdict())


def _reaction(call: Reading, task: Task) -> dict[str, Any]:
    """The `do` that it runs. Of an older version only that is read: checking thousands of subscribers takes seconds."""
    member = call.engine.roster.members.get(task.agent)
    if not member or member.saved.id != task.declaration:
        saved = call.reader.get(Declaration, task.declaration)
        assert saved is not None
        for subscriber in (saved.document or {}).get("subscribers", ()):
            if subscriber["name"] == task.subscriber:
                return dict(subscriber["do"])
        member = Member(saved)
    return member.listeners[task.subscriber].do.document()


def _subscriber(member: Member, name: str | None) -> Subscriber:
    if name is None and len(member.subscribers) == 1:
        (name,) = member.subscribers
    if found := member.listeners.get(name or DESK):
        return found
    if name:
        raise no_such("subscriber", name, member.listeners)
    names = ", ".join(member.subscribers) or "none, so give it one first"
    raise Invalid.of(Problem("subscriber", f'Say which to run. "{member.name}" has: {names}.'))
