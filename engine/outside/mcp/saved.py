"""One MCP server as the engine holds it: its declaration, its secrets, and what was last learned of it."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import httpx

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.mcp import Server
from wakeful.engine.outside.mcp.tools import Tool
from wakeful.engine.outside.secrets import OpenSecret, Secrets
from wakeful.engine.refusals import Refusal
from wakeful.store.secrets import Secret

# Masking a setting such as "1" or "false" would spoil every result that holds the word.
SHORTEST_MASKED = 6


@dataclass(eq=False)
class OpenServer:
    declared: Server
    """Without the values of `env`."""
    env: dict[str, str] = field(repr=False)
    secrets: Secrets
    updated_at: datetime
    tools: dict[str, Tool] = field(default_factory=dict)
    listed_at: datetime | None = None
    problem: str | None = None
    """What went wrong when it was last tried."""

    def __str__(self) -> str:
        return f'The MCP server "{self.declared.name}"'

    @property
    def as_saved(self) -> tuple[object, ...]:
        return self.declared.document(), self.env, self.updated_at

    def secret_for(self, url: httpx.URL) -> OpenSecret | None:
        """As it is stored now. It is the server's own, so no agent needs to hold it."""
        name = self.declared.secret
        return self.secrets.lend(name, Agent(name="mcp", secrets=[name]), url).require_a_key() if name else None

    def mask(self, document: Any) -> Any:
        for value in self._hidden_env:
            document = value.mask(document)
        with suppress(Refusal):
            if secret := self.secret_for(self.declared.address):
                return secret.mask(document)
        return document

    @cached_property
    def _hidden_env(self) -> list[OpenSecret]:
        """Longest first, since one value may hold another."""
        values = sorted(((value.strip(), name) for name, value in self.env.items()), key=lambda each: -len(each[0]))
        return [OpenSecret(Secret(name=name), value) for value, name in values if len(value) >= SHORTEST_MASKED]
