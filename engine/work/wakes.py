"""An event that a subscriber wants becomes a task, or joins a batch, unless `once` or a loop forbids it."""

from collections.abc import Sequence
from typing import NamedTuple

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.roster import Member, path_of
from wakeful.engine.routing.verdicts import Verdict
from wakeful.engine.work import causes, lifecycle
from wakeful.engine.work.batches import Batches
from wakeful.store.events import Event
from wakeful.store.rows import digest
from wakeful.store.tasks import Once, Task
from wakeful.store.transaction import Key


class Wake(NamedTuple):
    event: Event
    member: Member
    subscriber: Subscriber
    verdict: Verdict

    @property
    def path(self) -> str:
        return path_of(self.member.name, self.subscriber.name)

    @property
    def once_key(self) -> str | None:
        return None if self.verdict.once is None else digest("task", self.member.name, self.verdict.once)


def look_ahead(commit: Commit, wakes: Sequence[Wake]) -> None:
    """Fetch in one go what offering these will ask for."""
    commit.load(Key(Once, key) for wake in wakes if (key := wake.once_key))


def offer(commit: Commit, wake: Wake, why: str | None = None) -> Task | Verdict:
    """The new task; or why there is none."""
    event, cause = wake.event, causes.behind(commit, wake.event)
    if duplicate := duplicate_of(commit, wake):
        return duplicate
    if cycle := causes.loop_in(commit, cause, wake.member.name, wake.subscriber.name, event):
        return Verdict("loop", cycle)
    use_once_key(commit, wake)
    if wake.verdict.word == "batched":
        commit.engine.service(Batches).gather(commit, wake.member, wake.subscriber, event, cause)
        return wake.verdict
    task = Task(
        agent=wake.member.name,
        subscriber=wake.subscriber.name,
        declaration=wake.member.saved.id,
        event=event.id,
        size=event.size,
        chain=cause.chain,
        root=cause.root,
        title=wake.verdict.title,
        thread=wake.verdict.thread or None,
        created_at=commit.now,
    )
    lifecycle.create(commit, task, why or f"Woken by {event.topic} (event {event.id}).")
    if wake.verdict.word == "error":
        lifecycle.fail(commit, task, wake.verdict.why)
    return task


def duplicate_of(commit: Commit, wake: Wake) -> Verdict | None:
    if (key := wake.once_key) and (used := commit.get(Once, key)):
        return Verdict("duplicate", f'Event {used.holder} has already used the once key "{wake.verdict.once!s:.200}".')
    return None


def use_once_key(commit: Commit, wake: Wake) -> None:
    if key := wake.once_key:
        commit.add(Once(key=key, holder=wake.event.id))
