"""Tasks that are asked for: made by hand or by an agent, tried again, or run after a pause."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.outside import ledger
from wakeful.engine.refusals import Conflict
from wakeful.engine.roster import Member
from wakeful.engine.routing.topics import overlap
from wakeful.engine.routing.verdicts import WANTED, Verdict, fill, judge
from wakeful.engine.work import lifecycle, wakes
from wakeful.engine.work.wakes import Wake
from wakeful.store import effects, held, tasks
from wakeful.store.agents import Declaration
from wakeful.store.events import Event
from wakeful.store.tasks import Task
from wakeful.store.transaction import Key

REPLAYED_AT_ONCE = 2000

# An agent that sets itself a task for later is keeping a schedule, not going round a loop.
_A_FRESH_START = timedelta(minutes=1)


class Asked(NamedTuple):
    input: dict[str, Any]
    title: str | None
    thread: str | None
    when: datetime | None
    records: list[dict[str, str]]


def create(
    commit: Commit, member: Member, subscriber: Subscriber, asked: Asked, actor: str, by_task: Task | None
) -> Task | Verdict:
    """Give a subscriber an event of the caller's making. No filter applies, but `once` and the loop breaker do."""
    data, when = asked.input, max(asked.when or commit.now, commit.now)
    if subscriber.trigger.on_the_clock:
        data = {**subscriber.trigger.input, "slot": when.isoformat(), **data}
    cause = journal.caused_by(by_task if when - commit.now < _A_FRESH_START else None)
    event = journal.publish(commit, "task.requested", journal.Body.of(data), source="op", actor=actor, **cause)
    event.agent, event.subscriber = member.name, subscriber.name
    verdict = fill(subscriber.model_copy(update={"title": None}) if asked.title else subscriber, event)
    wake = Wake(
        event,
        member,
        subscriber,
        verdict._replace(title=asked.title or verdict.title, thread=asked.thread or verdict.thread),
    )
    made = wakes.offer(commit, wake, f"Asked for by {actor}.")
    if isinstance(made, Task):
        made.records = asked.records or None
        if made.status == "ready" and when > commit.now:
            lifecycle.block(commit, made, "time", f"Waiting until {when.isoformat()}.", when)
    return made


def retry(commit: Commit, task: Task, actor: str) -> None:
    """Run a failed or cancelled task again, with its subscriber as it is now. Its saved steps stay."""
    if task.status not in ("failed", "cancelled"):
        raise Conflict(f"Task {task.id} is {task.status}. Only a failed or cancelled task can be tried again.")
    member, steps = commit.engine.roster.member(task.agent), tasks.steps_of(commit, [task.id])
    if subscriber := member.subscriber_for(task):
        _require_same_lists(commit, task, subscriber, steps)
        task.declaration = member.saved.id
        if task.status == "failed" and task.run == 0 and not task.batch:
            event = commit.need(Event, task.event)
            _finish_routing(commit, task, Wake(event, member, subscriber, fill(subscriber, event)))
    for effect in effects.effects_of(commit, [task.id]):
        # One that may have been acted on stays the step's, so that it is not simply sent again.
        if effect.status != "sent" and not ledger.in_doubt(effect):
            effect.superseded = True
        effect.abandoned = effect.abandoned and effect.by_model
    for step in steps:
        if step.status == "failed":
            step.failures, step.due_at = 0, None
    task.failures, task.error, task.finished_at = 0, None, None
    lifecycle.make_ready(commit, task)
    journal.tell(commit, task, "task.retried").actor = actor


def replay(commit: Commit, whose: held.Whose, actor: str) -> int:
    """Offer the oldest events that went by in a pause to their subscribers as they are now. Gives the tasks made."""
    roster, gone_by = commit.engine.roster, held.missed(commit, whose, REPLAYED_AT_ONCE)
    commit.load(Key(Event, each.event) for each in gone_by)
    wanted = []
    for each in gone_by:
        member, event = roster.member(each.agent), commit.need(Event, each.event)
        now = member.listeners.get(each.subscriber)
        if now and overlap(now.trigger.topic or "", event.topic):
            verdict = judge(member.declared, member.caller, now, event)
            wanted += [Wake(event, member, now, verdict)] if verdict.word in WANTED else []
    if gone_by:
        held.forget_missed(commit, whose, up_to=gone_by[-1].id)
    wakes.look_ahead(commit, wanted)
    made = [
        wakes.offer(commit, wake, f"Event {wake.event.id} went by in a pause, and {actor} ran it.") for wake in wanted
    ]
    return sum(isinstance(each, Task) for each in made)


def _require_same_lists(commit: Commit, task: Task, now: Subscriber, steps: Sequence[tasks.Step]) -> None:
    """An item's step is known by its index, so with another list some items would be done twice, and others never."""
    begun = {step.name.partition("[")[0] for step in steps if "[" in step.name and step.is_over}
    if not (unfinished := begun - {step.name for step in steps if step.is_over}):
        return
    before = Member(commit.need(Declaration, task.declaration)).listeners[task.subscriber].do.pipeline or {}
    for name, node in (now.do.pipeline or {}).items():
        if name in unfinished and name in before and node.for_each != before[name].for_each:
            raise Conflict(
                f'Task {task.id} cannot be tried again. The for_each of "{name}" has changed, and some of its items'
                " are done. Put it back, and give the step an `if` to leave an item out; or start a new task."
            )


def _finish_routing(commit: Commit, task: Task, wake: Wake) -> None:
    """A task whose `title` or `once` could not be filled has never used its key."""
    if refused := wake.verdict if wake.verdict.word == "error" else wakes.duplicate_of(commit, wake):
        raise Conflict(f"Task {task.id} cannot be tried again. {refused.why}")
    wakes.use_once_key(commit, wake)
    task.title, task.thread = wake.verdict.title, wake.verdict.thread or None
