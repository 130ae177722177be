"""Turning a commit's events into tasks: the pure verdict, and then what depends on the moment."""

from typing import NamedTuple

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.subscriber import Subscriber
from wakeful.engine.roster import Member, path_of
from wakeful.engine.routing.verdicts import Verdict, judge
from wakeful.engine.work import lifecycle
from wakeful.store.events import Event
from wakeful.store.rows import digest
from wakeful.store.tasks import Once, Task
from wakeful.store.transaction import Key

MOST_ROUNDS = 8


class _Wake(NamedTuple):
    event: Event
    member: Member
    subscriber: Subscriber
    verdict: Verdict
    once: str | None


def route(commit: Commit) -> None:
    roster = commit.engine.roster
    while events := commit.unrouted:
        commit.unrouted, wakes = [], []
        for event in events:
            event.routing = roster.version
            for member, subscriber in roster.listening(event.topic):
                verdict = judge(member.declared, subscriber, event)
                if verdict.word in ("woke", "error"):
                    once = None if verdict.once is None else digest("task", member.name, verdict.once)
                    wakes.append(_Wake(event, member, subscriber, verdict, once))
        commit.load(Key(Once, wake.once) for wake in wakes if wake.once)
        for wake in wakes:
            chain = _chain_behind(commit, wake.event)
            if held := _held_back(commit, wake, chain):
                path = path_of(wake.member.name, wake.subscriber.name)
                wake.event.verdicts = {**(wake.event.verdicts or {}), path: [held.word, held.why]}
            else:
                _make_task(commit, wake, chain)


def _chain_behind(commit: Commit, event: Event) -> list[str]:
    if event.task is None:
        return []
    cause = commit.need(Task, event.task)
    return [*(cause.chain or ()), path_of(cause.agent, cause.subscriber)]


def _held_back(commit: Commit, wake: _Wake, chain: list[str]) -> Verdict | None:
    agent, subscriber = wake.member.name, wake.subscriber.name
    if commit.engine.roster.is_paused(agent, subscriber):
        return Verdict("paused", "It was paused at the time.")
    if wake.once and (used := commit.get(Once, wake.once)):
        return Verdict("duplicate", f'Task {used.holder} already has the once key "{wake.verdict.once}".')
    path = path_of(agent, subscriber)
    # Every task tells several lifecycle events, so a loop through those would multiply at each round.
    if chain.count(path) >= (1 if wake.event.source == "engine" else MOST_ROUNDS):
        cycle = chain[len(chain) - 1 - chain[::-1].index(path) :]
        return Verdict("loop", f"The chain of causes keeps coming back: {' → '.join([*cycle, path])}.")
    return None


def _make_task(commit: Commit, wake: _Wake, chain: list[str]) -> None:
    task = Task(
        agent=wake.member.name,
        subscriber=wake.subscriber.name,
        declaration=wake.member.saved.id,
        event=wake.event.id,
        chain=chain or None,
        title=wake.verdict.title,
        created_at=commit.now,
    )
    lifecycle.create(commit, task, f"Woken by {wake.event.topic} (event {wake.event.id}).")
    if wake.once:
        commit.add(Once(key=wake.once, holder=task.id))
    if wake.verdict.word == "error":
        lifecycle.fail(commit, task, wake.verdict.why)
