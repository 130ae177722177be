"""`GET /oauth/callback`: where a provider sends a person back, once they have let a secret in."""

from html import escape

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from wakeful.engine.doors.gate import NO_STORE, page, viewer_of
from wakeful.engine.doors.web import engine_of
from wakeful.engine.outside.consents import CALLBACK, Consents
from wakeful.engine.refusals import Refusal, Unauthenticated

_SECRETS = "/connections?tab=Secrets"


def come_back(request: Request) -> Response:
    engine, said = engine_of(request), request.query_params
    try:
        if (viewer := viewer_of(engine, request.cookies)) is None:
            raise Unauthenticated(f"Sign in at {engine.settings.url} in this browser, and press Connect again.")
        if request.method == "GET":
            error = said.get("error_description") or said.get("error")
            engine.service(Consents).finish(viewer, said.get("state", ""), said.get("code"), error)
    except Refusal as refusal:
        html = f'<p>{escape(refusal.message)}</p><a href="{_SECRETS}">Back to secrets</a>'
        return page("The secret was not connected", html, refusal.status)
    return RedirectResponse(_SECRETS, 303, NO_STORE)


ROUTES = [Route(CALLBACK, come_back)]
