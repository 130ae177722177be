"""One session with one server, shared by the calls that are under way. It tells what became of each."""

import asyncio
import logging
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import anyio
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from wakeful.engine import documents
from wakeful.engine.declarations.values import spell
from wakeful.engine.outside.http import LARGEST_REPLY, NeverLeft, Unanswered
from wakeful.engine.outside.mcp import remote
from wakeful.engine.outside.mcp.saved import OpenServer
from wakeful.engine.outside.mcp.stdio import Child
from wakeful.engine.outside.mcp.tools import Answered, Declined, Tool, Unkept
from wakeful.engine.refusals import Conflict, Refusal, Unavailable

START_SECONDS = 60
MOST_TOOLS = 1000

_US = types.Implementation(name="wakeful", version=version("wakeful"))

# The SDK logs whatever a server writes that it cannot read, with no secret masked.
for _logger in ("mcp.client", "client"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL)


class Connection:
    """Making one starts it. The SDK must be entered and left by one task, so it has a task of its own."""

    def __init__(self, server: OpenServer) -> None:
        self.server = server
        self.is_sound = True
        """False once it has ended, or should be trusted with no new call."""
        self._child = Child(server, self._spoil) if server.declared.command else None
        self._life = anyio.CancelScope()
        self._settled = asyncio.Event()
        self._client: Client | None = None
        self._fault: BaseException = ConnectionAbortedError()
        self._task = asyncio.create_task(self._live())

    async def tools(self) -> list[Tool]:
        """Ask it, once it has started. Raises a refusal if it cannot be."""
        try:
            async with asyncio.timeout(START_SECONDS):
                await self._settled.wait()
                if self._client is None:
                    raise self._fault
                return await self._list(self._client)
        except Exception as error:
            self._spoil()
            raise self._unreachable(error) from None

    async def call(self, tool: str, args: dict[str, Any]) -> Answered | Declined | Unkept | NeverLeft | Unanswered:
        timeout = self.server.declared.timeout
        if not (self._client and self.is_sound):
            return NeverLeft(self._explained("It stopped before the call."), passing=True)
        try:
            async with asyncio.timeout(timeout.total_seconds()):
                result = await self._client.call_tool(tool, args)
        except TimeoutError:
            self._spoil()
            return Unanswered(self._explained(f"It gave no result within {spell(timeout)}."))
        except Exception as error:
            ending = self._ending_of(error)
            # A child may hold state that is worth keeping. A remote server may have forgotten the session.
            if not (self._child and isinstance(ending, Declined)):
                self._spoil()
            return ending
        return self._read(result)

    async def close(self) -> None:
        self._life.cancel()
        await asyncio.wait([self._task])

    async def _live(self) -> None:
        transport = self._child.transport() if self._child else remote.transport(self.server)
        try:
            with self._life:
                async with Client(transport, client_info=_US, cache=None, validate_tool_results=False) as self._client:
                    self._settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            self._fault = error
        finally:
            self._spoil()
            self._settled.set()

    def _spoil(self) -> None:
        self.is_sound = False

    async def _list(self, client: Client) -> list[Tool]:
        page = await client.list_tools()
        found = list(page.tools)
        while page.next_cursor and len(found) <= MOST_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor)
            found += page.tools
        if len(found) > MOST_TOOLS:
            raise Conflict(f"It has more than {MOST_TOOLS:,} tools.")
        mask = self.server.mask
        return [
            Tool(
                each.name,
                mask(each.description or ""),
                mask(each.input_schema),
                bool(each.annotations and each.annotations.read_only_hint),
            )
            for each in found
        ]

    def _read(self, result: types.CallToolResult) -> Answered | Declined | Unkept:
        json = result.model_dump_json(by_alias=True, exclude_none=True).encode()
        if len(json) > LARGEST_REPLY:
            return Unkept(remote.TOO_LARGE)
        try:
            whole = documents.parse(json, "Its result")
        except Refusal as refusal:
            return Unkept(refusal.message)
        mask, blocks, data = self.server.mask, whole["content"], whole.get("structuredContent")
        text = "\n".join(each["text"] for each in blocks if each["type"] == "text")
        if result.is_error:
            return Declined(mask(text))
        if data is None:
            with suppress(Refusal):
                data = documents.parse(text.encode())
        return Answered(mask(text), mask(data), mask([each for each in blocks if each["type"] != "text"]))

    def _ending_of(self, error: BaseException) -> Declined | Unkept | NeverLeft | Unanswered:
        match error:
            case BaseExceptionGroup(exceptions=[first, *_]) | MCPError(__cause__=remote.Setback() as first):
                return self._ending_of(first)
            case remote.Setback(ending=ending):
                return ending
            case SessionNotFoundError():
                return NeverLeft("It had forgotten the session.", passing=True)
            case ConnectionClosedError():
                return Unanswered(self._explained("It exited." if self._child else "The connection broke."))
            case MCPError() | Refusal() if error.code != types.PARSE_ERROR:
                return Declined(self.server.mask(error.message))
            case OSError(strerror=str(why)):
                return NeverLeft(f"{why}. Check its cwd.", passing=True)
        # The SDK's own words may quote a secret, cut short where no mask would find it.
        return Unanswered(self._explained(f"Its answer could not be understood ({type(error).__name__})."))

    def _unreachable(self, error: Exception) -> Refusal:
        start = f"{self.server} could not be {'started' if self._child else 'reached'}."
        if isinstance(error, TimeoutError):
            return Unavailable(self._explained(f"{start} It did not answer within {START_SECONDS} s."))
        match ending := self._ending_of(error):
            case Declined(words):
                return Unavailable(self._explained(f"{start} {words[:300]}"))
            case NeverLeft(why, passing=False):
                return Conflict(f"{start} {why}")
            case _:
                return Unavailable(f"{start} {ending.why}")

    def _explained(self, why: str) -> str:
        words = self._child and self._child.last_words
        return f"{why} Its last words were:\n{words}" if words else why
