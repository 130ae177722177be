"""Offering a past event again, to one subscriber as it is now."""

from datetime import timedelta

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.refusals import Conflict, Forbidden
from wakeful.engine.roster import Member, pattern_of
from wakeful.engine.routing.topics import overlap
from wakeful.engine.routing.verdicts import WANTED, Verdict, judge, permission_to_hear
from wakeful.engine.work import wakes
from wakeful.engine.work.wakes import Wake
from wakeful.store import causes
from wakeful.store.events import Event
from wakeful.store.rows import digest
from wakeful.store.tasks import Once, Task

REPLAYED = "event.replayed"

_A_DOUBLE_CLICK = timedelta(seconds=10)


def replay(commit: Commit, event: Event, member: Member, subscriber: Subscriber, actor: str) -> Task | Verdict:
    """The new task; or why there is none. The filter, `once` and the loop breaker all hold."""
    _require_to_hear(commit, event, member, subscriber)
    wake = Wake(event, member, subscriber, judge(member.declared, member.caller, subscriber, event))
    if wake.verdict.word not in WANTED:
        return wake.verdict
    key = digest("replay", str(event.id), wake.path, str(member.saved.id))
    last = commit.get(Once, key)
    if last and (told := commit.get(Event, last.holder)) and commit.now - told.time < _A_DOUBLE_CLICK:
        return Verdict("duplicate", f"{told.actor} replayed it a moment ago. To do so again, wait ten seconds.")
    # A batch is known by its first event, so one that came twice could join two batches into one.
    if subscriber.batch and wake.path in causes.batches_joined(commit, event.id):
        return Verdict("duplicate", "It has already joined one of this subscriber's batches.")
    made = wakes.offer(commit, wake, f"Event {event.id} was replayed by {actor}.")
    if isinstance(made, Task) or made.word == "batched":
        note = _tell(commit, wake, made, actor)
        (last or commit.add(Once(key=key, holder=note.id))).holder = note.id
        # Or it would run once more, with the rest of what went by in a pause.
        for missed in causes.missed_by(commit, event.id, member.name, subscriber.name):
            commit.delete(missed)
    return made


def _require_to_hear(commit: Commit, event: Event, member: Member, subscriber: Subscriber) -> None:
    if not overlap(pattern_of(member.name, subscriber), event.topic):
        raise Conflict(f'"{subscriber.name}" does not listen to {event.topic}. Change its trigger, or use task/create.')
    if commit.engine.roster.keeps_from(event, member.caller):
        raise Forbidden(f'The event is of an agent that "{member.name}" may not see.')
    if needed := permission_to_hear(event.topic):
        member.caller.require(needed)


def _tell(commit: Commit, wake: Wake, made: Task | Verdict, actor: str) -> Event:
    whose = {"agent": wake.member.name, "subscriber": wake.subscriber.name}
    return journal.note(
        commit,
        REPLAYED,
        journal.Body.of({"event": str(wake.event.id), **whose}),
        source="op",
        actor=actor,
        task=made.id if isinstance(made, Task) else None,
        detail=f"Event {wake.event.id}, on {wake.event.topic}.",
        **whose,
    )
