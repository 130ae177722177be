"""Ops on the servers themselves."""

from wakeful.engine.doctor.examination import of_a_running_server
from wakeful.engine.doctor.findings import Finding
from wakeful.engine.insight import nodes
from wakeful.engine.insight.nodes import NodeView
from wakeful.engine.insight.system import SystemView, system
from wakeful.engine.insight.tally import Tally  # noqa: F401  (importing a service gives every engine one)
from wakeful.engine.ops.registry import Reading, Working, op
from wakeful.engine.ops.shapes import Listing, Nothing, Page, View, page_of_views


class Findings(View):
    items: list[Finding]


@op("node/list")
def list_nodes(call: Reading, listing: Listing) -> Page[NodeView]:
    """The live nodes, each with its roles, its runs, its free disk and any problem."""
    return page_of_views(call.reader, nodes.live(call.engine), NodeView, listing)


@op("system/get")
def get(call: Reading, args: Nothing) -> SystemView:
    """Backlog, delay, the roles that no node holds, and the store's size. Every node gives the same."""
    return system(call.engine, call.reader, call.caller)


@op("system/check")
def check(call: Working, args: Nothing) -> Findings:
    """The checks of `wakeful doctor`, made by the node that answers."""
    call.caller.require_everything("check the server")
    return Findings(items=list(of_a_running_server(call.engine)))
