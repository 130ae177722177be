"""An MCP server with tools that misbehave on request. Run it for stdio, or serve `server()` over HTTP."""

import json
import os
import signal
import sys
from pathlib import Path

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server


async def _list_tools(context, params):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    names = ("echo", "fail", "die", "hang", "flood")
    return types.ListToolsResult(tools=[types.Tool(name=name, input_schema=schema) for name in names])


async def _call_tool(context, params):
    args = params.arguments or {}
    if "log" in args:
        with Path(args["log"]).open("a") as log:  # noqa: ASYNC230
            print(os.getpid(), file=log)
    seen = dict(context.request.headers, url=str(context.request.url)) if context.request else dict(os.environ)
    text = json.dumps({"args": args, "pid": os.getpid(), "seen": seen})
    match params.name:
        case "die":
            print("Dying, with", os.environ.get("TOKEN"), file=sys.stderr, flush=True)
            os._exit(1)
        case "hang":
            await anyio.sleep_forever()
        case "flood":
            text = "x" * 10_000_001
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=params.name == "fail")


def server():
    return Server("test", on_list_tools=_list_tools, on_call_tool=_call_tool)


async def _serve():
    async with stdio_server() as streams:
        await (ours := server()).run(*streams, ours.create_initialization_options())


if __name__ == "__main__":
    anyio.run(_serve)
    if "--stubborn" in sys.argv:
        signal.pause()
