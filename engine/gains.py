"""Nobody gains by making, editing or tasking an agent."""

from typing import TYPE_CHECKING

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.holdings import grants_of, shown_by
from wakeful.engine.outside.standing import Standing
from wakeful.engine.permissions import DIRECT_AGENT, LOOSEN_QUEUE, Caller
from wakeful.engine.refusals import Forbidden
from wakeful.engine.roster import Member

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


def require_to_save(engine: "Engine", caller: Caller, agent: Agent) -> None:
    caller.require_to_grant([*grants_of(agent), *shown_by(agent)])
    if agent.visible_to and not caller.is_in(agent.visible_to):
        raise Forbidden(f"{caller.actor} has none of the roles in `visible_to`, and could not see the agent.")
    if engine.service(Standing).any_for(agent.name):
        # What it is then made to send would go unasked, as far as the rules reach.
        caller.require(f"approval/grant:{agent.name}")
    if old := engine.roster.members.get(agent.name):
        # Its desk, notes and waiting tasks hold what it was allowed to read.
        caller.require_to_grant(grants_of(old.declared))
        new_queues = [agent.queue, *(each.queue for each in agent.subscribers if each.queue)]
        was = {name: old.queue_of(name) for name in old.subscribers}
        pairs = [
            (agent.queue, old.declared.queue),
            *((each.queue or agent.queue, was.get(each.name, old.declared.queue)) for each in agent.subscribers),
            # A subscriber that is renamed must not shed its queue.
            *(
                (new, was[gone])
                for gone in was.keys() - {each.name for each in agent.subscribers}
                for new in new_queues
            ),
        ]
        if any(new.is_freer_than(before) for new, before in pairs):
            caller.require(f"{LOOSEN_QUEUE}:{agent.name}")


def require_to_direct(caller: Caller, member: Member) -> None:
    """Whoever chooses a task's input, or tells a model what to do, acts with all that the agent holds."""
    permission = f"{DIRECT_AGENT}:{member.name}"
    if caller.agent == member.name or caller.holds(permission):
        return
    if lacking := next((each for each in grants_of(member.declared) if not caller.holds(each)), None):
        raise Forbidden(
            f'"{member.name}" holds "{lacking}" and {caller.actor} does not, so it cannot give it work.'
            f' To allow that, give it the permission "{permission}".'
        )
