"""Every address that the server answers."""

from functools import partial

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.status import WS_1013_TRY_AGAIN_LATER
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from wakeful.engine.doors import oauth
from wakeful.engine.doors.api import call_op
from wakeful.engine.doors.export import Export, export_activity, export_backup
from wakeful.engine.doors.gate import Gate, ask_to_wait
from wakeful.engine.doors.hooks import consent_to_hooks, count_lost_hook, receive_hook
from wakeful.engine.doors.links import accept_invitation, sign_in
from wakeful.engine.doors.mcp import serve_mcp
from wakeful.engine.doors.metrics import serve_metrics
from wakeful.engine.doors.oidc import come_back, go_to_provider
from wakeful.engine.doors.openapi import serve_openapi
from wakeful.engine.doors.shares import read_share
from wakeful.engine.doors.web import engine_of, json_response, only_post
from wakeful.engine.refusals import Unavailable
from wakeful.store.errors import StoreUnavailable

_NOT_POST = ["GET", "PUT", "PATCH", "DELETE", "OPTIONS"]


def routes(console: ASGIApp) -> list[BaseRoute]:
    doors: list[Route | Mount] = [
        Route("/hooks/{address:path}", receive_hook, methods=["POST"]),
        Route("/hooks/{name}", consent_to_hooks, methods=["OPTIONS"]),
        Route("/api/{op:path}", call_op, methods=["POST"]),
        Route("/api/openapi.json", serve_openapi),
        Route("/shares/{name}/{verb}", read_share, methods=["POST"]),
        Route("/mcp", serve_mcp, methods=["POST", *_NOT_POST]),
        Route("/signin", sign_in),
        Route("/signin/invitation", accept_invitation, methods=["GET", "POST"]),
        Route("/signin/provider", go_to_provider),
        Route("/signin/callback", come_back),
        *oauth.ROUTES,
        Route("/export/activity.csv", Export(export_activity), methods=["GET"]),
        Route("/export/backups/{name}", Export(export_backup), methods=["GET"]),
        *(Route(f"/{door}/{{rest:path}}", only_post, methods=_NOT_POST) for door in ("hooks", "api")),
        # Last, so that hooks and the API pass through none of Streamlit's middleware.
        Mount("/", Gate(console)),
    ]
    for door in doors:
        door.app = partial(_once_up_to_date, door.app)
    # These two must answer while the database is away.
    return [Route("/healthz", _healthz), Route("/metrics", serve_metrics), *doors]


async def _once_up_to_date(door: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Behind a load balancer, a key or an ingress may be used here the moment that another node has made it."""
    connection = HTTPConnection(scope)
    try:
        await engine_of(connection).hear_from_peers()
    except StoreUnavailable as error:
        if scope["type"] == "websocket":
            door = WebSocketClose(WS_1013_TRY_AGAIN_LATER)
        elif scope["endpoint"] is receive_hook:
            await count_lost_hook(Request(scope, receive), error)
            raise
        elif "text/html" in connection.headers.get("accept", ""):
            door = ask_to_wait()
        else:
            raise
    await door(scope, receive, send)


async def _healthz(request: Request) -> Response:
    if problem := engine_of(request).problem():
        raise Unavailable(problem)
    return json_response({"status": "ok"})
