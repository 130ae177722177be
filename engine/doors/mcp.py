"""`POST /mcp`: the ops as MCP tools, for a client with a key."""

import asyncio
from collections.abc import Callable
from functools import cache

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from wakeful.engine import documents
from wakeful.engine.doors.web import admitted, bearer_of, engine_of, only_post
from wakeful.engine.permissions import Caller
from wakeful.engine.runtime import Engine


async def serve_mcp(request: Request) -> ASGIApp:
    # Only a key counts, never a cookie, so a page in a browser gains nothing by any Host or Origin.
    caller = bearer_of(request)
    if request.method != "POST":
        return await only_post(request)

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async with admitted(request, caller.actor) as body:
            _, json = documents.read(body, "The body")
            exchange = await asyncio.to_thread(_exchange_class)
            await exchange(engine_of(request), caller, json)(scope, receive, send)

    return answer


@cache
def _exchange_class() -> Callable[[Engine, Caller, bytes], ASGIApp]:
    """The SDK takes a second to import, which a server with no MCP client should not pay."""
    from wakeful.engine.doors.mcp_exchange import Exchange

    return Exchange
