"""The gate that keeps the console shut to a browser that is not signed in, and the page that it shows instead."""

import re
from collections.abc import Mapping
from html import escape
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from wakeful.engine.doors.web import bearer_of, engine_of
from wakeful.engine.permissions import Caller
from wakeful.engine.runtime import Engine
from wakeful.engine.team.people import SIGN_IN_LASTS
from wakeful.engine.team.provider import Providing

NO_STORE = {"Cache-Control": "no-store"}

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Wakeful</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,"><style>
body { font: 1.05rem/1.6 system-ui, sans-serif; max-width: 32rem; margin: 18vh auto; padding: 0 1.5rem;
  overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; line-height: 1.3; }
code { padding: .15rem .4rem; border-radius: .3rem; background: #8882; white-space: nowrap; }
a, button { display: inline-block; margin: .5rem 0; padding: .6rem 1.2rem; border: 0; border-radius: .5rem;
  background: #0f766e; color: #fff; font: inherit; font-weight: 600; text-decoration: none; cursor: pointer; }
</style>"""
_PAGE_HEADERS = NO_STORE | {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}
_WITH_NO_PROVIDER = "<p>Open the link that you were sent, or ask an owner for a new one.</p>"
_FOR_THE_OWNER = "<p>If this is your server, run <code>wakeful login</code> on its machine for a link.</p>"
_IN_THE_CONSOLE = re.compile(r"/(?!signin)[a-z-]{0,64}(\?[!-~]{0,1500})?")


def viewer_of(engine: Engine, cookies: Mapping[str, str]) -> Caller | None:
    return engine.credentials.caller(cookies.get(cookie_name(engine), ""), "session", engine.clock())


def viewer_or_bearer_of(request: Request) -> Caller:
    viewer = viewer_of(engine_of(request), request.cookies) if is_our_origin(request) else None
    return viewer or bearer_of(request)


class Gate:
    """Lets only a signed-in browser through, to pages, the websocket and media alike."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        engine = engine_of(connection)

        async def send_unframed(message: Message) -> None:
            # A page on another port could otherwise hide the console under a button of its own.
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Content-Security-Policy", "frame-ancestors 'self'")
            await send(message)

        if viewer_of(engine, connection.cookies) and is_our_origin(connection):
            await self._app(scope, receive, send_unframed)
        elif scope["type"] == "websocket":
            await WebSocketClose(1008)(scope, receive, send)
        else:
            wanted = f"{scope['path']}?{scope['query_string'].decode('latin-1')}".removesuffix("?")
            await ask_to_sign_in(engine, "Sign in to Wakeful", then=wanted)(scope, receive, send)


def ask_to_sign_in(engine: Engine, heading: str, why: str = "", *, then: str = "/") -> Response:
    way_in = _WITH_NO_PROVIDER
    if provider := engine.service(Providing).provider:
        # In full, so that the flow's cookie is set for the host that the provider sends them back to.
        url = f"{engine.settings.url}/signin/provider?{urlencode({'next': in_the_console(then)})}"
        way_in = f'<a href="{escape(url)}">Continue with {escape(provider.title)}</a>'
    return page(heading, (why and f"<p>{escape(why)}</p>") + way_in + _FOR_THE_OWNER, 401)


def ask_to_wait() -> Response:
    """Anyone may see it, so it leaves the cause to the log."""
    response = page("Wakeful cannot reach its database", "<p>This page will try again by itself.</p>", 503)
    response.headers["Refresh"] = response.headers["Retry-After"] = "5"
    return response


def page(heading: str, html: str, status: int = 200) -> Response:
    return HTMLResponse(f"{_PAGE}<h1>{escape(heading)}</h1>{html}", status, _PAGE_HEADERS)


def let_in(engine: Engine, session: str, then: str = "/") -> Response:
    response = RedirectResponse(then, 303, NO_STORE)
    set_cookie(engine, response, cookie_name(engine), session, int(SIGN_IN_LASTS.total_seconds()))
    return response


def set_cookie(engine: Engine, response: Response, name: str, value: str, seconds: int, path: str = "/") -> None:
    secure = engine.settings.url.startswith("https:")
    response.set_cookie(name, value, seconds, path=path, secure=secure, httponly=True, samesite="lax")


def in_the_console(address: str) -> str:
    """The address if it is one of the console's pages, and otherwise its first page."""
    return address if _IN_THE_CONSOLE.fullmatch(address) else "/"


def is_our_origin(connection: HTTPConnection) -> bool:
    # A page on another port of this machine is sent our cookie too, and Streamlit's own check ignores ports.
    origin, host = connection.headers.get("origin"), connection.headers.get("host")
    return origin in (None, f"http://{host}", f"https://{host}", engine_of(connection).settings.url)


def cookie_name(engine: Engine) -> str:
    # Cookies ignore ports, so two installations on one machine need two names.
    return f"wakeful_{engine.vault.installation}"
