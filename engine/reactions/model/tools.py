"""A model's tools: the ops that its agent may call and the tools of its MCP servers, or some of those."""

import asyncio
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic.json_schema import GenerateJsonSchema

from wakeful.engine import documents
from wakeful.engine.declarations.agent import Agent
from wakeful.engine.ops.registry import Op, named, ops_for_agents
from wakeful.engine.outside.mcp.servers import McpServers
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Invalid, Problem, did_you_mean
from wakeful.store.rows import digest

if TYPE_CHECKING:
    from wakeful.engine.work.runs import Run

MCP_CALL = "mcp/call"
MOST_CALLS = 50
"""In one reply."""

_VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    route: dict[str, Any]
    """The `op` that it calls and, for an MCP tool, its `server` and `tool` as `mcp`."""


async def offered(run: "Run", only: Collection[str] | None) -> dict[str, Tool]:
    tools = await asyncio.to_thread(_of_ops, run, only)
    for server in run.agent.mcp:
        if only is not None and not any(name.startswith(f"{server}__") for name in only):
            continue
        for each in await run.engine.service(McpServers).tools(server):
            name = f"{server}__{each.name}"
            if only is not None and name not in only:
                continue
            if name in tools or not _VALID_NAME.fullmatch(name):
                name = f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:55]}_{digest(server, each.name)[:8]}"
            route = {"op": MCP_CALL, "mcp": {"server": server, "tool": each.name}}
            tools[name] = Tool(name, each.description or "", each.schema, route)
    return tools


def require_known(agent: Agent, where: str, only: Collection[str]) -> None:
    """A server's own tools are known only by asking it."""
    for name in only:
        if name not in op_names() and not name.startswith(tuple(f"{server}__" for server in agent.mcp)):
            hint = did_you_mean(name, op_names()) or " Name an op, or SERVER__TOOL for a server in `mcp`."
            raise Invalid.of(Problem(where, f'"{name}" is not a tool.{hint}'))


def routed(call: dict[str, Any], position: int, tools: dict[str, Tool]) -> dict[str, Any]:
    """A call as it is saved: with where it goes, so that no later run must look that up, or else its `fault`."""
    tool = tools.get(name := call["tool"])
    if tool is None:
        hint = did_you_mean(name, tools) or " Use only those that you were offered."
        return call | {"op": "tool", "fault": f'You have no tool "{name:.100}".{hint}'}
    if position > MOST_CALLS:
        return call | tool.route | {"fault": f"Only {MOST_CALLS} calls of one reply are made. Ask for it again."}
    if isinstance(call["args"], str):
        why = f"The arguments are not one JSON object, nested at most {documents.DEEPEST} deep."
        return call | tool.route | {"fault": why}
    return call | tool.route


def arguments_of(call: dict[str, Any]) -> dict[str, Any]:
    """For the call's op. Models often spell "not given" as null."""
    if "mcp" in call:
        return {**call["mcp"], "args": call["args"]}
    return {name: value for name, value in call["args"].items() if value is not None}


async def refuse(call: dict[str, Any]) -> None:
    raise Invalid(call["fault"])


def op_names() -> list[str]:
    return [name for name in ops_for_agents() if name != MCP_CALL]


def _of_ops(run: "Run", only: Collection[str] | None) -> dict[str, Tool]:
    held = (named(name) for name in op_names() if (only is None or name in only) and run.caller.may_call(name))
    tools = (
        Tool(op.tool_name, " ".join([op.doc, *_bounds(run, op)]), _schema(op.name), {"op": op.name}) for op in held
    )
    return {tool.name: tool for tool in tools}


def _bounds(run: "Run", op: Op) -> Iterator[str]:
    """What this agent may do with an op, so that the model need not find out by being refused."""
    agent, held = run.agent, (each for each in run.caller.permissions if Caller("", (each,)).may_call(op.name))
    scopes = dict.fromkeys(each.partition(":")[2] or "*" for each in held)
    if op.scope and "*" not in scopes:
        yield f"Your `{op.scope}` must match: {', '.join(scopes)}."
    if op.name == "http/send":
        for rule in agent.outside:
            covered = " ".join([*(rule.methods or ()), rule.host, *(rule.paths or ())])
            yield f"{covered}: {'free to use' if rule.signoff == 'never' else 'a person approves each request'}."
        yield "A person approves any other request to a public HTTPS host, and the rest are refused."
        for secret in filter(None, map(run.engine.secrets.by_name.get, agent.secrets)):
            yield f'You may name the secret "{secret.saved.name}" for {", ".join(secret.saved.hosts)}.'


class _Untitled(GenerateJsonSchema):
    """A title only repeats a field's name, and is paid for at every call."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def _schema(name: str) -> dict[str, Any]:
    op = named(name)
    schema = op.input.model_json_schema(schema_generator=_Untitled)
    defaulted = op.scope if op.scope in ("agent", "domain") else None
    required = [each for each in schema.get("required", ()) if each != defaulted]
    return {key: value for key, value in schema.items() if key not in ("title", "description")} | {"required": required}
