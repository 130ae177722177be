"""An MCP server of the owner's, and a call to one of its tools."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

import httpx
from pydantic import AfterValidator, Field, SecretStr, model_validator

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.request import Url
from wakeful.engine.declarations.values import Duration, Name, lasting

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,199}")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("A program cannot be given a NUL character.")
    return text


def _program_first(command: list[str]) -> list[str]:
    if not command[0].strip():
        raise ValueError('A command starts with its program, as in ["uvx", "mcp-server-time"].')
    return command


def _whole_path(path: str) -> str:
    if not Path(path).is_absolute():
        raise ValueError(f'"{path}" is not a whole path. Start it with "/".')
    return path


def _environment(env: dict[str, SecretStr | None]) -> dict[str, SecretStr | None]:
    for name, value in env.items():
        # The name is not quoted: a whole NAME=value may have been pasted into it.
        if not _VARIABLE.fullmatch(name):
            raise ValueError("A variable's name holds only letters, digits and underscores, as in GITHUB_TOKEN.")
        if value:
            _without_nul(value.get_secret_value())
    return env


Argument = Annotated[str, Field(max_length=8192), AfterValidator(_without_nul)]
Command = Annotated[list[Argument], Field(min_length=1, max_length=200), AfterValidator(_program_first)]
Value = Annotated[SecretStr, Field(max_length=8192)]
ToolName = Annotated[str, Field(min_length=1, max_length=200)]


class Server(Declared):
    """Either a `command` to run, or a `url` to reach."""

    name: Name
    command: Command | None = None
    """A program and its arguments, which speaks MCP on its standard input and output. No shell reads it."""
    cwd: Annotated[Argument, AfterValidator(_whole_path)] | None = None
    """The folder that the command runs in."""
    env: Annotated[dict[str, Value | None], Field(max_length=100), AfterValidator(_environment)] = {}
    """The command's environment. Values are encrypted and never shown again; null keeps the saved one."""
    url: Url | None = None
    """The address of a server that speaks streamable HTTP."""
    secret: Name | None = None
    """The name of a secret to attach. Its hosts must include the URL's."""
    free: list[ToolName] = Field([], max_length=1000)
    """The tools that need no sign-off."""
    repeatable: list[ToolName] = Field([], max_length=1000)
    """The tools that are safe to call again, unasked, when a call's outcome is unknown."""
    timeout: Duration = lasting("1m")
    """How long to wait for a tool's result."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("Give either a command or a url.")
        if self.url and (self.env or self.cwd):
            raise ValueError("env and cwd are for a command. A url takes a `secret`.")
        if self.command and self.secret:
            raise ValueError("A secret is for a url. Give a command its keys in `env`.")
        return self

    @property
    def address(self) -> httpx.URL:
        return httpx.URL(self.url or "")


class ToolCall(Declared):
    server: Name
    """A name from `mcp/put`."""
    tool: ToolName
    """One of those that `mcp/tools` gives."""
    args: dict[str, Any] = {}
    """The tool's arguments, as its schema asks."""
