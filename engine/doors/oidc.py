"""Signing a browser in at the provider. What the way back must match travels in a sealed cookie, so none is stored."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from datetime import datetime, timedelta
from hashlib import sha256

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from wakeful.engine.doors.gate import NO_STORE, ask_to_sign_in, cookie_name, in_the_console, let_in, set_cookie
from wakeful.engine.doors.web import engine_of
from wakeful.engine.refusals import CannotStart
from wakeful.engine.runtime import Engine
from wakeful.engine.team.provider import CALLBACK, Identity, ProviderFailed, Providing
from wakeful.engine.team.signins import SignIns
from wakeful.store.people import Provider

_FLOW_LASTS = timedelta(minutes=15)
_REFUSED = "You are not signed in"


class _Flow(BaseModel):
    nonce: str
    code_verifier: str
    then: str
    until: datetime


def go_to_provider(request: Request) -> Response:
    engine, then = engine_of(request), in_the_console(request.query_params.get("next", "/"))
    providing = engine.service(Providing)
    if not (provider := providing.provider):
        return ask_to_sign_in(engine, "Sign in to Wakeful")
    from wakeful.engine.team import openid

    try:
        begun = openid.begin(provider, providing.callback)
    except ProviderFailed as failure:
        return _failed(engine, failure.message, then)
    flow = _Flow(nonce=begun.nonce, code_verifier=begun.code_verifier, then=then, until=engine.clock() + _FLOW_LASTS)
    sealed = urlsafe_b64encode(engine.vault.seal(flow.model_dump_json(), _label(provider, begun.state))).decode()
    response = RedirectResponse(begun.url, 303, NO_STORE)
    set_cookie(engine, response, _cookie(engine, begun.state), sealed, int(_FLOW_LASTS.total_seconds()), CALLBACK)
    return response


def come_back(request: Request) -> Response:
    engine, state = engine_of(request), request.query_params.get("state", "")
    provider = engine.service(Providing).provider
    if not provider or not (flow := _flow(request, provider, state)):
        return _failed(engine, "This sign-in took too long, or began in another browser. Try again.")
    try:
        response = _admit(request, _identity(request, provider, flow), flow.then)
    except ProviderFailed as failure:
        response = _failed(engine, failure.message, flow.then)
    response.delete_cookie(_cookie(engine, state), CALLBACK)
    return response


def _flow(request: Request, provider: Provider, state: str) -> _Flow | None:
    """The flow that this browser began with this state, at this provider."""
    engine = engine_of(request)
    with suppress(ValueError, CannotStart):
        sealed = urlsafe_b64decode(request.cookies.get(_cookie(engine, state), ""))
        flow = _Flow.model_validate_json(engine.vault.open(sealed, _label(provider, state)))
        return flow if engine.clock() < flow.until else None
    return None


def _identity(request: Request, provider: Provider, flow: _Flow) -> Identity:
    from wakeful.engine.team import openid

    providing, told = engine_of(request).service(Providing), request.query_params
    if "code" not in told:
        raise ProviderFailed(f"The provider did not sign you in: {told.get('error', 'it gave no reason')[:100]}.")
    secret = providing.secret_of(provider)
    return openid.finish(provider, secret, providing.callback, told["code"], flow.code_verifier, flow.nonce)


def _admit(request: Request, who: Identity, then: str) -> Response:
    engine, browser = engine_of(request), request.headers.get("user-agent", "")
    session, why = engine.submit(lambda commit: engine.service(SignIns).by_provider(commit, who, browser)).result()
    return let_in(engine, session, then) if session else ask_to_sign_in(engine, _REFUSED, str(why), then=then)


def _failed(engine: Engine, why: str, then: str = "/") -> Response:
    engine.service(SignIns).refuse_a_stranger("provider", why)
    return ask_to_sign_in(engine, _REFUSED, why, then=then)


def _cookie(engine: Engine, state: str) -> str:
    """One for each flow, so that two tabs can sign in at once."""
    return f"{cookie_name(engine)}_{sha256(state.encode()).hexdigest()[:8]}"


def _label(provider: Provider, state: str) -> str:
    return f"sign-in/{provider.issuer} {state}"
