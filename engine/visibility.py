"""What a caller may see: not the agents that are limited to other roles, nor events that hold what it may not read."""

from typing import TYPE_CHECKING

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.permissions import Caller
from wakeful.engine.records import Collections
from wakeful.engine.routing.verdicts import READ_WITH
from wakeful.store.events import Event
from wakeful.store.sight import Sight

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


class Visibility:
    """Who sees each agent. Its dictionaries are replaced, never changed: other threads walk them."""

    def __init__(self) -> None:
        self.limited: dict[str, frozenset[str]] = {}
        """The roles of each agent that not everyone sees. A deleted one stays, as its history does."""
        self.domains: dict[str, frozenset[str]] = {}
        """The domains that each agent has had while it was limited. Its notes stay in one that it leaves."""

    def limit(self, agent: Agent) -> None:
        """Take in an agent's next version."""
        name = agent.name
        if agent.visible_to:
            self.limited = self.limited | {name: frozenset(agent.visible_to)}
            self.domains = self.domains | {name: self.domains.get(name, frozenset()) | {agent.domain}}
        elif name in self.limited:
            self.limited = {other: roles for other, roles in self.limited.items() if other != name}

    def hides(self, name: str | None, caller: Caller) -> bool:
        if not (roles := self.limited.get(name or "")) or caller.is_in(roles):
            return False
        # An agent sees another if all who see it may see that one too.
        own = self.limited.get(caller.agent or "")
        return not (own and own <= roles)

    def keeps_from(self, event: Event, caller: Caller) -> bool:
        """What a limited agent publishes or writes is meant for others to act on. The rest is its own story."""
        return self.hides(event.agent, caller) and not event.topic.startswith(("app.", "record."))

    def hidden_from(self, caller: Caller) -> set[str]:
        return {name for name in self.limited if self.hides(name, caller)}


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
