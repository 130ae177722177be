"""Signing a browser in, and the gate that keeps every other request out of the console."""

from collections.abc import Mapping
from functools import partial
from hashlib import sha256

from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from wakeful.engine import journal
from wakeful.engine.commit import Commit
from wakeful.engine.credentials import LIFETIMES
from wakeful.engine.doors.web import bearer_of, engine_of
from wakeful.engine.permissions import Caller
from wakeful.engine.runtime import Engine

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Sign in · Wakeful</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<body style="font: 1.05rem/1.6 system-ui, sans-serif; max-width: 32rem; margin: 18vh auto; padding: 0 1.5rem">
<h1 style="font-size: 1.5rem">{}</h1>
<p>Open the link that the server printed when it started. For a new one, run this on the server's machine:</p>
<pre style="padding: .75rem 1rem; border-radius: .5rem; background: #8882">wakeful login</pre>"""


def viewer_of(engine: Engine, cookies: Mapping[str, str]) -> Caller | None:
    return engine.credentials.caller(cookies.get(_cookie_name(engine), ""), "session", engine.clock())


def viewer_or_bearer_of(request: Request) -> Caller:
    return viewer_of(engine_of(request), request.cookies) or bearer_of(request)


async def sign_in(request: Request) -> Response:
    engine, code = engine_of(request), request.query_params.get("code", "")
    # Only a GET uses the link up, and only a live link may give the writer work.
    live = request.method == "GET" and engine.credentials.caller(code, "link", engine.clock())
    session = await engine.write(partial(_open_session, code)) if live else None
    if session is None and viewer_of(engine, request.cookies) is None:
        return _ask_to_sign_in("This link has been used, or is too old")
    response = RedirectResponse("/", 303, {"Cache-Control": "no-store"})
    if session:
        lifetime = int(LIFETIMES["session"].total_seconds())
        secure = engine.settings.url.startswith("https:")
        response.set_cookie(_cookie_name(engine), session, lifetime, secure=secure, httponly=True, samesite="lax")
    return response


class Gate:
    """Lets only a signed-in browser through, to pages, the websocket and media alike."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        answer = self._app
        if not (viewer_of(engine_of(connection), connection.cookies) and _is_our_origin(connection)):
            answer = WebSocketClose(1008) if scope["type"] == "websocket" else _ask_to_sign_in("Sign in to Wakeful")
        await answer(scope, receive, send)


def _open_session(code: str, commit: Commit) -> str | None:
    credentials = commit.engine.credentials
    if not (caller := credentials.redeem(commit, code, "link")):
        return None
    journal.note(commit, "audit.login.use", journal.Body.of({}), source="op", actor=caller.actor)
    return credentials.issue(commit, "session", caller)


def _is_our_origin(connection: HTTPConnection) -> bool:
    # A page on another port of this machine is sent our cookie too, and Streamlit's own check ignores ports.
    origin, host = connection.headers.get("origin"), connection.headers.get("host")
    return origin in (None, f"http://{host}", f"https://{host}", engine_of(connection).settings.url)


def _cookie_name(engine: Engine) -> str:
    # Cookies ignore ports, so two servers on one machine need two names.
    return "wakeful_" + sha256(bytes(engine.home.path)).hexdigest()[:8]


def _ask_to_sign_in(heading: str) -> Response:
    return HTMLResponse(_PAGE.format(heading), 401, {"Cache-Control": "no-store"})
