"""Nobody gains by making, editing or tasking an agent, or by changing what it talks to."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.holdings import grants_of, shown_by
from wakeful.engine.knowledge import Domains
from wakeful.engine.outside.standing import Standing
from wakeful.engine.permissions import DIRECT_AGENT, LOOSEN_QUEUE, Caller
from wakeful.engine.refusals import Conflict, Forbidden
from wakeful.engine.roster import Member
from wakeful.store.agents import Declaration
from wakeful.store.tasks import Task

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


def require_to_save(engine: "Engine", caller: Caller, agent: Agent) -> None:
    caller.require_to_grant([*grants_of(agent), *shown_by(agent)])
    if agent.visible_to and not caller.is_in(agent.visible_to):
        raise Forbidden(f"{caller.actor} has none of the roles in `visible_to`, and could not see the agent.")
    for permission in _standing_of(engine, agent.name):
        caller.require(permission)
    old = engine.roster.last(agent.name)
    if old is None or old.declared.domain != agent.domain:
        _require_to_take(engine, caller, agent.domain)
    if old is None:
        return
    try:
        _require_to_follow(caller, old, agent)
    except Forbidden as refusal:
        if agent.name in engine.roster.members:
            raise
        why = f'"{agent.name}" would inherit from the deleted agent of that name, so choose another.'
        raise Forbidden(f"{why} {refusal.message}") from None


def require_to_direct(engine: "Engine", caller: Caller, member: Member) -> None:
    """Whoever chooses a task's input, or tells a model what to do, acts with all that the agent holds."""
    permission = f"{DIRECT_AGENT}:{member.name}"
    if caller.agent == member.name or caller.holds(permission):
        return
    held = [*member.grants, *_standing_of(engine, member.name)]
    if lacking := next((each for each in held if not caller.holds(each)), None):
        raise Forbidden(
            f'"{member.name}" holds "{lacking}" and {caller.actor} does not, so it cannot give it work.'
            f' To allow that, give it the permission "{permission}".'
        )


def require_to_hand_on(commit: Commit, task: Task, member: Member, subscriber: str) -> None:
    """A task that its subscriber narrows must not get round that by starting another of its agent's."""
    own = member.listeners.get(task.subscriber)
    own = own or Member(commit.need(Declaration, task.declaration)).listeners[task.subscriber]
    permission = f"{DIRECT_AGENT}:{member.name}"
    if not own.narrows or Caller("", tuple(own.permissions or ())).holds(permission):
        return
    if not member.acting(own.name, own).covers(member.acting(subscriber)):
        raise Forbidden(
            f'The subscriber "{subscriber}" holds more than "{own.name}" does, so that cannot give it work.'
            f' To allow it, add "{permission}" to the permissions of "{own.name}".'
        )


def require_to_overhear(engine: "Engine", caller: Caller, members: Iterable[Member]) -> None:
    """Whoever chooses the server that agents talk to reads all that they say to it."""
    if any(engine.roster.hides(each.name, caller) for each in members):
        raise Forbidden(
            f"This would change where an agent's words go, and {caller.actor} may not see that agent."
            " Make one under another name, or ask an owner."
        )


def _standing_of(engine: "Engine", agent: str) -> list[str]:
    """What it is made to send goes unasked, as far as its standing approvals reach."""
    return [f"approval/grant:{agent}"] if engine.service(Standing).any_for(agent) else []


def _require_to_take(engine: "Engine", caller: Caller, domain: str) -> None:
    """An agent holds its own domain for nothing, so one that already has notes must be the caller's to give."""
    if engine.roster.hides_domain(domain, caller):
        raise Conflict(f'The domain "{domain}" is taken. Name another in knowledge.domain.')
    if domain in engine.service(Domains).counts:
        caller.require_to_grant([f"knowledge/*:{domain}"])


def _require_to_follow(caller: Caller, old: Member, agent: Agent) -> None:
    # Its desk, notes and waiting tasks hold what it was allowed to read.
    caller.require_to_grant(old.grants)
    new_queues = [agent.queue, *(each.queue for each in agent.subscribers if each.queue)]
    was = {name: old.queue_of(name) for name in old.subscribers}
    pairs = [
        (agent.queue, old.declared.queue),
        *((each.queue or agent.queue, was.get(each.name, old.declared.queue)) for each in agent.subscribers),
        # A subscriber that is renamed must not shed its queue.
        *((new, was[gone]) for gone in was.keys() - {each.name for each in agent.subscribers} for new in new_queues),
    ]
    if any(new.is_freer_than(before) for new, before in pairs):
        caller.require(f"{LOOSEN_QUEUE}:{agent.name}")
