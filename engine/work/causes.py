"""Chains of causes, and the breaker that stops one that keeps coming back."""

from typing import NamedTuple

from wakeful.engine.commit import Commit
from wakeful.engine.roster import path_of
from wakeful.store.events import Event
from wakeful.store.tasks import Rounds, Task

MOST_ROUNDS = 8
MOST_RETURNS = 100


class Cause(NamedTuple):
    chain: list[str] | None = None
    """The `agent/subscriber` of each task that led here, oldest first."""
    root: int | None = None
    """The event from outside that began the chain."""


def behind(commit: Commit, event: Event) -> Cause:
    if event.task is None:
        return Cause()
    task = commit.need(Task, event.task)
    return Cause([*(task.chain or ()), path_of(task.agent, task.subscriber)], task.root or task.event)


def loop_in(commit: Commit, cause: Cause, path: str, event: Event) -> str | None:
    """The cycle, if waking this subscriber would go round it once too often. Otherwise this counts as a round."""
    if not cause.chain or cause.root is None:
        return None
    chain, rounds = cause.chain, commit.get(Rounds, cause.root)
    # Agents that each wake several others multiply at every round, long before any one chain is long.
    if rounds and rounds.returns >= MOST_RETURNS:
        return _cycle(chain, path)
    if path not in chain:
        return None
    # Every task tells several lifecycle events, so one round of those is already a flood.
    if chain.count(path) >= (1 if event.source == "engine" else MOST_ROUNDS):
        return _cycle(chain, path)
    (rounds or commit.add(Rounds(root=cause.root))).returns += 1
    return None


def _cycle(chain: list[str], path: str) -> str:
    start = len(chain) - 1 - chain[::-1].index(path) if path in chain else 0
    return f"The chain of causes keeps coming back: {' → '.join([*chain[start:], path])}."
