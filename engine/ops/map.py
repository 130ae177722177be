"""The op that gives the map."""

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name
from wakeful.engine.insight.map import Map, chart
from wakeful.engine.ops.registry import Reading, op
from wakeful.engine.refusals import no_such


class Around(Declared):
    agent: Name | None = None
    """Only this agent, what it touches, and the agents on the other side of that."""


@op("map/get")
def get(call: Reading, args: Around) -> Map:
    """Sources, the agents that they wake, and the agents, hosts, outboxes, servers and channels that those reach."""
    members = call.engine.roster.seen_by(call.caller)
    if args.agent and args.agent not in (names := [member.name for member in members]):
        raise no_such("agent", args.agent, names)
    return chart(members, args.agent)
