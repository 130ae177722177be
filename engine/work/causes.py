"""Chains of causes, and the breaker that stops one that keeps coming back."""

from typing import NamedTuple

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.roster import path_of
from wakeful.store.events import Event
from wakeful.store.tasks import Rounds, Task

LOOP_STOPPED = "loop.stopped"
MOST_ROUNDS = 8
MOST_RETURNS = 100


class Cause(NamedTuple):
    chain: list[str] | None = None
    """The `agent/subscriber` of each task that led here, oldest first."""
    root: int | None = None
    """The event from outside that began the chain."""


def behind(commit: Commit, event: Event) -> Cause:
    # An event that is replayed may have outlasted its task.
    if event.task is None or not (task := commit.get(Task, event.task)):
        return Cause()
    return Cause([*(task.chain or ()), path_of(task.agent, task.subscriber)], task.root or task.event)


def loop_in(commit: Commit, cause: Cause, agent: str, subscriber: str, event: Event) -> str | None:
    """The cycle, if waking this subscriber would go round it once too often."""
    if not cause.chain or cause.root is None:
        return None
    path, rounds = path_of(agent, subscriber), commit.get(Rounds, cause.root)
    if path in cause.chain:
        rounds = rounds or commit.add(Rounds(root=cause.root))
        rounds.returns += 1
    # Every task tells several lifecycle events, so one round of those is already a flood.
    too_long = cause.chain.count(path) >= (1 if event.source == "engine" else MOST_ROUNDS)
    # Agents that each wake several others multiply at every round, long before any one chain is long.
    if rounds is None or not (too_long or rounds.returns > MOST_RETURNS):
        return None
    roster = commit.engine.roster
    # All who see this agent will read it.
    hidden = roster.hidden_from(roster.member(agent).caller)
    cycle = _cycle(["another agent" if each.partition("/")[0] in hidden else each for each in cause.chain], path)
    if path not in (stopped := rounds.stopped or []):
        rounds.stopped, who = [*stopped, path], {"agent": agent, "subscriber": subscriber}
        body = journal.Body.of({**who, "chain": cause.chain, "event": str(event.id)})
        journal.note(commit, LOOP_STOPPED, body, source="engine", actor="engine", detail=cycle, **who)
    return cycle


def agents_in(stop: Event) -> set[str]:
    """The agents that went round, by the note of a stopped loop."""
    path = path_of(stop.data["agent"], stop.data["subscriber"])
    return {each.partition("/")[0] for each in _last_round(stop.data["chain"], path)}


def _last_round(chain: list[str], path: str) -> list[str]:
    return chain[len(chain) - 1 - chain[::-1].index(path) :] if path in chain else []


def _cycle(chain: list[str], path: str) -> str:
    return f"The chain of causes keeps coming back: {' → '.join([*(_last_round(chain, path) or chain), path])}."
