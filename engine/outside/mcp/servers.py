"""The owner's MCP servers: what is saved, and a connection to each for as long as it is in use."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING

from wakeful.engine import documents
from wakeful.engine.commit import Commit
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.mcp import Server
from wakeful.engine.outside.mcp.saved import OpenServer
from wakeful.engine.outside.mcp.tools import Tool
from wakeful.engine.refusals import Invalid, Problem, Refusal, did_you_mean, no_such
from wakeful.engine.routing import templates
from wakeful.engine.service import Service
from wakeful.store.mcp import McpServer

if TYPE_CHECKING:
    from wakeful.engine.outside.mcp.connection import Connection

IDLE = timedelta(minutes=10)
LISTING_LASTS = timedelta(hours=1)

_NAMES_A_KEY = re.compile("key|token|secret|pass|credential|auth", re.IGNORECASE)


@dataclass(eq=False)
class _Shared:
    connection: "Connection"
    used_at: datetime
    users: int = 0
    has_listed: bool = False


class McpServers(Service):
    """Its coroutines are awaited on the engine's loop."""

    mirrors = (McpServer,)

    def __init__(self, commit: Commit) -> None:
        super().__init__(commit)
        self.by_name: dict[str, OpenServer] = {}
        self._shared: list[_Shared] = []
        self._is_stopping = False

    def load(self, commit: Commit) -> None:
        saved = {row.name: self._opened(row) for row in commit.rows(McpServer)}
        for name in self.by_name.keys() - saved.keys():
            self._keep(commit, name, None)
        for name, server in saved.items():
            # One that has not changed keeps its connection and its tools.
            if name not in self.by_name or self.by_name[name].as_saved != server.as_saved:
                self._keep(commit, name, server)

    def named(self, name: str) -> OpenServer:
        if server := self.by_name.get(name):
            return server
        raise no_such("MCP server", name, self.by_name.copy())

    def drafted(self, declared: Server) -> OpenServer:
        """As it would be if it were saved."""
        kept = old.env if (old := self.by_name.get(declared.name)) else {}
        if unknown := [name for name, value in declared.env.items() if value is None and name not in kept]:
            raise Invalid.of(*(Problem(f"env.{name}", f"{name} has no saved value. Give it one.") for name in unknown))
        env = {name: kept[name] if value is None else value.get_secret_value() for name, value in declared.env.items()}
        shown = declared.model_copy(update={"env": dict.fromkeys(env)}) if env else declared
        server = OpenServer(shown, env, self.engine.secrets, self.engine.clock())
        try:
            server.secret_for(declared.address)
        except Refusal as refusal:
            raise Invalid.of(Problem("secret", refusal.message)) from None
        return server

    def put(self, commit: Commit, declared: Server) -> OpenServer:
        server, name = self.drafted(declared), declared.name
        if old := commit.get(McpServer, name):
            commit.delete(old)
        sealed = self.engine.vault.seal(documents.dump(server.env).decode(), _label(name))
        document = server.declared.document()
        commit.add(McpServer(name=name, declaration=document, sealed_env=sealed, updated_at=server.updated_at))
        self._keep(commit, name, server)
        return server

    def delete(self, commit: Commit, name: str) -> None:
        commit.delete(commit.need(McpServer, self.named(name).declared.name))
        self._keep(commit, name, None)

    async def tools(self, server: str) -> list[Tool]:
        """As last listed, if that was lately. A refusal names the server, and is `Unavailable` if it may pass."""
        found = self.named(server)
        if not self._is_listed(found):
            await self.list_afresh(found)
        return list(found.tools.values())

    async def list_afresh(self, server: OpenServer) -> None:
        async with self.connected(server, relist=True):
            pass

    @asynccontextmanager
    async def connected(self, server: OpenServer, *, relist: bool = False) -> AsyncIterator["Connection"]:
        """A connection that has started, with the server's tools listed. Raises a refusal if there can be none."""
        shared = await self._share(server)
        try:
            if relist or not (shared.has_listed and self._is_listed(server)):
                await self._list(shared)
            yield shared.connection
        finally:
            shared.users, shared.used_at = shared.users - 1, self.engine.clock()
            if self._is_stopping:
                await self._sweep()
            elif self._is_spent(shared):
                self._sweep_soon()

    def review(self, agent: Agent) -> Iterator[str]:
        calls = (call for each in agent.subscribers for call in each.calls.values() if call.op == "mcp/call")
        known = self.by_name.copy()
        for name in dict.fromkeys([*agent.mcp, *(str(call.args.get("server", "")) for call in calls)]):
            if name and name not in known and not templates.is_template(name):
                yield f'There is no MCP server "{name}" yet, so its tools cannot be called.{did_you_mean(name, known)}'

    def tick(self, commit: Commit) -> None:
        commit.after_commit.append(self._sweep_soon)

    async def run(self) -> None:
        try:
            await asyncio.Event().wait()
        finally:
            # Runs have a little longer to finish, and the last to use a connection closes it.
            self._is_stopping = True
            await self._sweep()

    def _keep(self, commit: Commit, name: str, server: OpenServer | None) -> None:
        commit.keep(self.by_name, name, server)
        commit.after_commit.append(self._sweep_soon)
        env = server.env if server else {}
        # A path or an address in the environment is ordinary text elsewhere, and must not be spoilt there.
        keys = (value for variable, value in env.items() if _NAMES_A_KEY.search(variable))
        self.engine.masks.keep(commit, f"key of MCP server {name}", keys)

    def _opened(self, row: McpServer) -> OpenServer:
        env = documents.parse(self.engine.vault.open(row.sealed_env, _label(row.name)).encode())
        return OpenServer(Server.parse(row.declaration), env, self.engine.secrets, row.updated_at)

    def _is_listed(self, server: OpenServer) -> bool:
        return server.listed_at is not None and self.engine.clock() - server.listed_at < LISTING_LASTS

    async def _share(self, server: OpenServer) -> _Shared:
        def sound() -> _Shared | None:
            return next((s for s in self._shared if s.connection.server is server and s.connection.is_sound), None)

        if not (shared := sound()):
            connect = await asyncio.to_thread(_connection_class)
            if not (shared := sound()):  # Another call may have made one meanwhile.
                self._shared.append(shared := _Shared(connect(server), self.engine.clock()))
        shared.users += 1
        return shared

    async def _list(self, shared: _Shared) -> None:
        server = shared.connection.server
        try:
            server.tools = {tool.name: tool for tool in await shared.connection.tools()}
        except Refusal as refusal:
            server.problem = refusal.message
            raise
        server.listed_at, server.problem, shared.has_listed = self.engine.clock(), None, True

    def _is_spent(self, shared: _Shared) -> bool:
        server = shared.connection.server
        is_wanted = shared.connection.is_sound and self.by_name.get(server.declared.name) is server
        return not shared.users and (self._is_stopping or not is_wanted or self.engine.clock() - shared.used_at >= IDLE)

    def _sweep_soon(self) -> None:
        if self._shared:
            self.engine.spawn([self._sweep])

    async def _sweep(self) -> None:
        spent = [each for each in self._shared if self._is_spent(each)]
        self._shared = [each for each in self._shared if each not in spent]
        await asyncio.gather(*(each.connection.close() for each in spent))


@cache
def _connection_class() -> type["Connection"]:
    """The SDK takes a second to import, which a server with no use for it should not pay."""
    from wakeful.engine.outside.mcp.connection import Connection

    return Connection


def _label(name: str) -> str:
    return f"mcp/{name}"
