"""Ops on the owner's MCP servers, and the call to one of their tools. None gives a value of `env` back."""

from concurrent.futures import Future
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from wakeful.engine.declarations.mcp import Server, ToolCall
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, View, page_of_views
from wakeful.engine.outside import door
from wakeful.engine.outside.mcp.saved import OpenServer
from wakeful.engine.outside.mcp.servers import McpServers
from wakeful.engine.outside.senders.mcp import McpSender, ToolResult
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Forbidden, Refusal
from wakeful.engine.work.steps import Step


class ServerView(View):
    name: str
    state: Literal["untried", "healthy", "failing"]
    """As of its last use since Wakeful started, or since it was saved."""
    why: str
    """The state, in words."""
    free: list[str]
    repeatable: list[str]
    declaration: dict[str, Any]
    """As it was saved, with null for each value of `env`."""
    updated_at: datetime


class ToolView(View):
    name: str
    description: str
    input_schema: dict[str, Any] = Field(validation_alias="schema")
    claims_read_only: bool
    """Only the server's word. What needs no sign-off is the owner's, in `free`."""


class Listed(View):
    ok: bool
    why: str
    tools: list[ToolView] = []


@op("mcp/put", scope="name")
def put(call: Writing, args: Server) -> ServerView:
    """Save an MCP server, or replace the one of that name. It runs a command, so the caller must hold `*`."""
    _require_everything(call.caller)
    return _view(call.engine.service(McpServers).put(call.commit, args))


@op("mcp/test", scope="name")
def test(call: Working, args: Server) -> Listed:
    """Start or reach a server as `mcp/put` with the same input would, and list its tools. Nothing is saved."""
    _require_everything(call.caller)
    server = call.engine.service(McpServers).drafted(args)
    call.write(lambda writing: None)  # The audit trail has the command before it runs.
    return _listed(call, server)


@op("mcp/tools", scope="name")
def tools(call: Working, args: ByName) -> Listed:
    """Ask a saved server for its tools and their schemas, starting it if need be."""
    return _listed(call, call.engine.service(McpServers).named(args.name))


@op("mcp/list")
def list_servers(call: Reading, listing: Listing) -> Page[ServerView]:
    """Every MCP server, and how its last use went."""
    views = [_view(each) for each in call.engine.service(McpServers).by_name.copy().values()]
    return page_of_views(call.reader, sorted(views, key=lambda each: each.updated_at)[::-1], ServerView, listing)


@op("mcp/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete an MCP server, and stop it. A call to it fails."""
    call.engine.service(McpServers).delete(call.commit, args.name)
    return Empty()


@op("mcp/call", scope="server", for_agents=True, gives=ToolResult)
async def call_tool(step: Step, request: ToolCall) -> None:
    """Call a tool of an MCP server, after a sign-off unless the owner has marked it free. Only inside a task."""
    earlier = step.run.effects.get(step.name)
    # Before the door: nobody is asked about arguments that cannot pass, and a crash in a slow start leaves no doubt.
    if earlier is None or earlier.status == "ready":
        on_record = ToolCall.parse(earlier.request) if earlier else request
        await McpSender(step.run.engine, step.run.agent, on_record).prepare()
    await door.send(step, request)


def _require_everything(caller: Caller) -> None:
    if not caller.holds("*"):
        raise Forbidden(f'An MCP server can run any command, so setting one up needs "*", which {caller.actor} lacks.')


def _listed(call: Working, server: OpenServer) -> Listed:
    listing: Future[None] = Future()

    async def ask() -> None:
        try:
            await call.engine.service(McpServers).list_afresh(server)
            listing.set_result(None)
        except Exception as error:
            listing.set_exception(error)
        finally:
            listing.cancel()  # If the engine stops first, the caller must not wait for ever.

    call.engine.spawn([ask])
    try:
        listing.result()
    except Refusal as refusal:
        return Listed(ok=False, why=refusal.message)
    why = f"It answered. Tools: {len(server.tools):,}."
    return Listed(ok=True, why=why, tools=[ToolView.of(each) for each in server.tools.values()])


def _view(server: OpenServer) -> ServerView:
    state, why = "untried", "It has not been used since it was saved, or since Wakeful started."
    if server.problem:
        state, why = "failing", server.problem
    elif server.listed_at:
        state, why = "healthy", "It answered when it was last used."
    described = {"state": state, "why": why, "declaration": server.declared.document(), "updated_at": server.updated_at}
    return ServerView.of(dict(server.declared) | described)
