"""What a caller may see: not the agents that are limited to other roles, nor events that hold what it may not read."""

from typing import TYPE_CHECKING

from wakeful.engine.permissions import Caller
from wakeful.engine.records import Collections
from wakeful.engine.routing.verdicts import READ_WITH
from wakeful.store.sight import Sight

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


def sight_of(engine: "Engine", caller: Caller, op_by_agent: str | None = None) -> Sight | None:
    """None if it sees everything. `op_by_agent` is an op that it may hold for some agents only."""
    if caller.holds_everything:
        return None
    agents = list(engine.roster.members)
    names = {"record": engine.service(Collections).names, "desk": agents}

    def held(op: str, scopes: list[str]) -> list[str]:
        return [each for each in scopes if caller.holds(f"{op}:{each}")]

    topics = {noun: held(op, names[noun]) for noun, op in READ_WITH.items() if not caller.holds(op)}
    if not caller.holds("audit/list"):
        topics["audit"] = []  # Its notes are in the one log, and so in the activity list and the export.
    only = held(op_by_agent, agents) if op_by_agent and not caller.holds(op_by_agent) else None
    hidden = engine.roster.hidden_from(caller)
    return Sight(hidden, only, topics) if hidden or topics or only is not None else None
