"""A call to an MCP tool as an effect: whether it is free, whether it may be repeated, and what its result means."""

from typing import Any, assert_never

from wakeful.engine.declarations.mcp import ToolCall
from wakeful.engine.ops.shapes import View
from wakeful.engine.outside.http import NeverLeft, Unanswered
from wakeful.engine.outside.mcp.saved import OpenServer
from wakeful.engine.outside.mcp.servers import McpServers
from wakeful.engine.outside.mcp.tools import Answered, Declined, Unkept
from wakeful.engine.outside.senders.base import Ending, Sender
from wakeful.engine.refusals import NotFound, Refusal, Unavailable, did_you_mean
from wakeful.engine.work.outcomes import Failed
from wakeful.store.effects import Effect

_MOST_WORDS = 4000


class ToolResult(View):
    text: str | None = None
    """Null if a person confirmed that the call arrived."""
    data: Any = None
    """Its structured result, or else its text read as JSON, if it is JSON."""
    attachments: list[dict[str, Any]] = []
    """Images, audio and resources, as MCP writes them."""


class McpSender(Sender[ToolCall], op="mcp/call"):
    _server: OpenServer

    @property
    def summary(self) -> str:
        return f"a call to {self.request.tool} on {self.place}"

    @property
    def place(self) -> str:
        return f'the MCP server "{self.request.server}"'

    @property
    def is_idempotent(self) -> bool:
        server = self._servers.by_name.get(self.request.server)
        return bool(server and self.request.tool in server.declared.repeatable)

    async def prepare(self) -> None:
        """Start the server, and learn its tools."""
        server = self._servers.named(self.request.server)
        async with self._servers.connected(server, relist=self.request.tool not in server.tools):
            pass

    def clear(self) -> str | None:
        self._server = self._servers.named(self.request.server)
        if self._server.listed_at:
            self._check()
        if self.request.tool in self._server.declared.free:
            return None
        return f"{self.request.tool} is not among the free tools of {self.place}."

    async def send(self, effect: Effect) -> Ending:
        server, tool = self._server, self.request.tool
        try:
            async with self._servers.connected(server) as connection:
                self._check()
                called = await connection.call(tool, self.request.args)
        except Refusal as refusal:
            return Ending("not_taken", refusal.message, Failed(refusal.message, isinstance(refusal, Unavailable)))
        server.problem, answered = None, f"{server} answered the call to {tool}."
        match called:
            case Answered():
                return Ending("sent", answered, ToolResult.of(called))
            case Unkept(why):
                return Ending("sent", answered, Failed(f"{answered} {why}"))
            case Declined(words):
                outcome = f"{server} said that {tool} failed"
                return Ending("failed", f"{outcome}.", Failed(f"{outcome}: {words[:_MOST_WORDS]}"))
            case NeverLeft(why, passing):
                server.problem = f"{server} did not take the call to {tool}. {why}"
                return Ending("not_taken", server.problem, Failed(server.problem, passing))
            case Unanswered(why):
                server.problem = f"{server} did not answer the call to {tool}. {why}"
                return Ending("unknown", server.problem, Failed(server.problem, passing=True))
            case _:
                assert_never(called)

    @property
    def _servers(self) -> McpServers:
        return self.engine.service(McpServers)

    def _check(self) -> None:
        tools, name = self._server.tools, self.request.tool
        if name not in tools:
            raise NotFound(f'{self._server} has no tool "{name}".{did_you_mean(name, tools)}')
        tools[name].check(self.request.args)
