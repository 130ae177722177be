"""Signing a browser in with a one-time link: the caller's own, or an invitation."""

from html import escape
from typing import Literal

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from wakeful.engine.doors.gate import NO_STORE, ask_to_sign_in, is_our_origin, let_in, page, viewer_of
from wakeful.engine.doors.web import engine_of
from wakeful.engine.team.signins import SignIns


def sign_in(request: Request) -> Response:
    """A link that goes straight from a terminal to a browser, so one GET uses it up."""
    return _use(request, "link") if request.method == "GET" else _ask(request)


def accept_invitation(request: Request) -> Response:
    """An invitation travels by mail or chat, where scanners open links. So only the button on its page uses it up."""
    engine = engine_of(request)
    invited = engine.credentials.caller(request.query_params.get("code", ""), "invitation", engine.clock())
    if not invited or (request.method == "POST" and is_our_origin(request)):
        return _use(request, "invitation")
    who = escape(invited.actor.partition(":")[2])
    button = '<form method="post"><button>Sign in</button></form>'
    return page("You are invited to Wakeful", f"<p>This link signs one browser in, as <b>{who}</b>.</p>{button}")


def _use(request: Request, way: Literal["link", "invitation"]) -> Response:
    engine, code = engine_of(request), request.query_params.get("code")
    if not code:
        return _ask(request)
    sign_ins, browser = engine.service(SignIns), request.headers.get("user-agent", "")
    # Only a live link may give the writer work.
    live = engine.credentials.caller(code, way, engine.clock())
    if live and (session := engine.submit(lambda commit: sign_ins.by_code(commit, way, code, browser)).result()):
        return let_in(engine, session)
    refusal = "This link has been used, or is too old"
    sign_ins.refuse_a_stranger(way, f"{refusal}.")
    return _ask(request, refusal)


def _ask(request: Request, heading: str = "Sign in to Wakeful") -> Response:
    engine = engine_of(request)
    return (
        RedirectResponse("/", 303, NO_STORE) if viewer_of(engine, request.cookies) else ask_to_sign_in(engine, heading)
    )
